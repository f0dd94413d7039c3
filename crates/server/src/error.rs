//! Every way in which a request can fail, with its status and code.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use standin_engine::QueryError;
use standin_store::StoreError;
use utoipa::ToSchema;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error("{0}")]
    BadRequest(String),
    #[error("the body is larger than 16 MiB. Send it in parts, or use `standin import`")]
    BodyTooLarge,
    #[error("this needs a key, sent as the header `Authorization: Bearer KEY`")]
    NoKey,
    #[error("this key does not open {0}")]
    WrongKey(&'static str),
    #[error("without keys, only this machine's programs and Standin's own page may call. Set keys to allow others")]
    ForeignPage,
    #[error("there is no such route. /openapi.json lists them")]
    NoRoute,
    #[error("the route does not take this method. /openapi.json lists its methods")]
    WrongMethod,
    #[error("too many requests are in progress. Try again shortly")]
    Overloaded,
    #[error("the request took too long. A write may still be stored, and sending it again does no harm")]
    TimedOut,
    #[error("the database cannot be reached, so the write is not confirmed. Try again shortly")]
    DatabaseAway,
    #[error("something went wrong. The service's log has the cause, under this reply's x-request-id")]
    Internal(String),
}

impl From<StoreError> for ApiError {
    fn from(cause: StoreError) -> Self {
        match cause {
            StoreError::Unreachable(_) => Self::DatabaseAway,
            _ if cause.is_deadlock() => Self::Overloaded,
            _ => Self::Internal(cause.to_string()),
        }
    }
}

impl From<tokio::task::JoinError> for ApiError {
    fn from(cause: tokio::task::JoinError) -> Self {
        Self::Internal(cause.to_string())
    }
}

#[derive(Serialize, ToSchema)]
pub struct ErrorReply {
    error: ErrorDetail,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ErrorDetail {
    pub code: &'static str,
    message: String,
}

/// Travels with a reply, for the guard to count and to log.
#[derive(Clone)]
pub struct Failure {
    pub code: &'static str,
    pub cause: Option<String>,
}

impl ApiError {
    pub fn detail(&self) -> ErrorDetail {
        ErrorDetail { code: self.status_and_code().1, message: self.to_string() }
    }

    fn status_and_code(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Query(QueryError::UnknownProduct(_)) => (StatusCode::NOT_FOUND, "unknown_product"),
            Self::Query(QueryError::UnknownStore(_)) => (StatusCode::NOT_FOUND, "unknown_store"),
            Self::Query(QueryError::UnknownTag(_)) => (StatusCode::BAD_REQUEST, "unknown_tag"),
            Self::Query(QueryError::UnknownNeed(_)) => (StatusCode::BAD_REQUEST, "unknown_need"),
            Self::Query(QueryError::UnknownAllergen(_)) => (StatusCode::BAD_REQUEST, "unknown_allergen"),
            Self::Query(QueryError::NoModel(_) | QueryError::NoPurchases) => {
                (StatusCode::SERVICE_UNAVAILABLE, "no_model")
            }
            Self::BadRequest(_) => (StatusCode::BAD_REQUEST, "bad_request"),
            Self::BodyTooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "body_too_large"),
            Self::NoKey => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Self::WrongKey(_) | Self::ForeignPage => (StatusCode::FORBIDDEN, "forbidden"),
            Self::NoRoute => (StatusCode::NOT_FOUND, "unknown_route"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "wrong_method"),
            Self::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
            Self::TimedOut => (StatusCode::SERVICE_UNAVAILABLE, "timeout"),
            Self::DatabaseAway => (StatusCode::SERVICE_UNAVAILABLE, "database_unavailable"),
            Self::Internal(_) | Self::Query(QueryError::CacheMiss) => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (status, code) = self.status_and_code();
        let mut response = (status, Json(ErrorReply { error: self.detail() })).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        } else if status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        let cause = if let Self::Internal(cause) = self { Some(cause) } else { None };
        response.extensions_mut().insert(Failure { code, cause });
        response
    }
}
