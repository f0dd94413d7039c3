//! Reads a request's path, query and body, with errors that name the field at fault.

use std::fmt::Display;

use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Request},
    http::{StatusCode, header, request::Parts},
    response::Response,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::error::ApiError;

const MAX_BODY_BYTES: usize = 16 << 20;

/// The rest of the path, so that an id may hold slashes.
pub struct PathId(pub String);

impl<S: Send + Sync> FromRequestParts<S> for PathId {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let id = Path::<String>::from_request_parts(request, state).await.ok().filter(|id| !id.contains('\0'));
        id.map(|Path(id)| Self(id)).ok_or_else(|| ApiError::BadRequest("the id in the path is not UTF-8 text".into()))
    }
}

pub struct Params<T>(pub T);

/// For the routes that take no parameter, so that they refuse any.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParams {}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let form = serde_html_form::Deserializer::from_bytes(request.uri.query().unwrap_or_default().as_bytes());
        serde_path_to_error::deserialize(form).map(Self).map_err(|cause| bad_request("query", cause))
    }
}

/// JSON, whatever the content type says: `curl -d` sends another.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(mut request: Request, state: &S) -> Result<Self, ApiError> {
        DefaultBodyLimit::max(MAX_BODY_BYTES).apply(&mut request);
        let bytes = Bytes::from_request(request, state).await.map_err(|cause| match cause.status() {
            StatusCode::PAYLOAD_TOO_LARGE => ApiError::BodyTooLarge,
            _ => bad_request("body", cause),
        })?;
        let mut json = serde_json::Deserializer::from_slice(&bytes);
        let value = serde_path_to_error::deserialize(&mut json).map_err(|cause| bad_request("body", cause))?;
        json.end().map_err(|cause| bad_request("body", cause))?;
        Ok(Self(value))
    }
}

fn bad_request(part: &str, cause: impl Display) -> ApiError {
    ApiError::BadRequest(format!("bad {part}: {cause}"))
}

/// Like axum's `Json`, for replies that borrow from the shop.
pub fn json(reply: &impl Serialize) -> Response {
    json_response(json_bytes(reply).into())
}

/// It starts with room for a usual list.
pub fn json_bytes(reply: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(4096);
    serde_json::to_writer(&mut bytes, reply).expect("replies are plain values");
    bytes
}

pub fn json_response(body: Bytes) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    response
}

#[cfg(test)]
mod tests {
    use standin_engine::{RecommendationQuery, SubstituteQuery};

    use super::*;

    async fn params<T: DeserializeOwned>(query: &str) -> Result<T, String> {
        let (mut request, ()) = Request::builder().uri(format!("/?{query}")).body(()).unwrap().into_parts();
        Params::from_request_parts(&mut request, &())
            .await
            .map(|Params(query)| query)
            .map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn a_query_string_and_a_batch_entry_read_alike() {
        let from_url: SubstituteQuery = params("k=3&exclude=a%2Fb&exclude=17&max_price=2.5&same=brand").await.unwrap();
        let entry = r#"{"k": 3, "exclude": ["a/b", "17"], "max_price": 2.5, "same": "brand"}"#;
        assert_eq!(format!("{from_url:?}"), format!("{:?}", serde_json::from_str::<SubstituteQuery>(entry).unwrap()));
    }

    #[tokio::test]
    async fn both_lists_refuse_a_bad_filter_by_its_name() {
        for query in ["k=0", "k=1001", "max_price=-1", "min_score=NaN", "variants=maybe", "colour=red"] {
            let refusals =
                [params::<SubstituteQuery>(query).await.err(), params::<RecommendationQuery>(query).await.err()];
            let name = query.split('=').next().unwrap();
            assert!(
                refusals.iter().all(|refusal| refusal.as_ref().is_some_and(|text| text.contains(name))),
                "{refusals:?}"
            );
        }
    }
}
