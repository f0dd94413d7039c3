//! What every request passes through: its key, the limits on load and time, its id, and the metrics.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use axum::{
    extract::Request,
    handler::Handler,
    http::{HeaderName, HeaderValue},
    response::{IntoResponse, Response},
};
use tokio::time::{Instant, timeout_at};

use crate::{
    access::Access,
    error::{ApiError, Failure},
    metrics::RouteMetrics,
    replica::Replica,
};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_REQUEST_ID_BYTES: usize = 128;

/// Starts at a random number, so that replicas give different ids.
static NEXT_REQUEST: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(rand::random()));

pub struct Guard {
    replica: Arc<Replica>,
    /// The route's pattern. Unlike a request's path, it holds no shopper's id, so it may be logged.
    route: &'static str,
    needs: Access,
    metrics: RouteMetrics,
}

impl Guard {
    pub fn new(replica: &Arc<Replica>, route: &'static str, needs: Access) -> Arc<Self> {
        Arc::new(Self { replica: replica.clone(), route, needs, metrics: replica.metrics.route(route) })
    }

    async fn admit<F: Future<Output = Response>>(
        &self,
        request: Request,
        started: Instant,
        handle: impl FnOnce(Request) -> F,
    ) -> Result<Response, ApiError> {
        // Probes are answered under any load: a restart would not help.
        if self.needs == Access::Open {
            return Ok(handle(request).await);
        }
        self.replica.gate.access(request.headers())?.require(self.needs)?;
        if self.replica.in_flight.available_permits() == 0 {
            return Err(ApiError::Overloaded);
        }
        timeout_at(started + self.replica.timeout, handle(request)).await.map_err(|_| ApiError::TimedOut)
    }

    pub async fn call<T>(self: Arc<Self>, handler: impl Handler<T, Arc<Replica>>, request: Request) -> Response {
        self.answer(request, |request| handler.call(request, self.replica.clone())).await
    }

    pub async fn answer<F>(&self, request: Request, handle: impl FnOnce(Request) -> F) -> Response
    where
        F: Future<Output = Response>,
    {
        let started = Instant::now();
        let given_id = request.headers().get(REQUEST_ID).filter(|id| id.len() <= MAX_REQUEST_ID_BYTES).cloned();
        let request_id = given_id.unwrap_or_else(|| HeaderValue::from(NEXT_REQUEST.fetch_add(1, Relaxed)));
        let mut response = self.admit(request, started, handle).await.into_response();

        let status = response.status();
        self.metrics.observe(status, started.elapsed());
        if let Some(failure) = response.extensions().get::<Failure>() {
            self.replica.metrics.count_error(failure.code);
            if let Some(cause) = &failure.cause {
                tracing::error!(?request_id, route = self.route, cause, "a request failed");
            }
        }
        tracing::debug!(?request_id, route = self.route, status = status.as_u16(), "answered");
        response.headers_mut().insert(REQUEST_ID, request_id);
        response
    }
}
