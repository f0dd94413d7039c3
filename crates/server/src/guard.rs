//! What every routed request passes: its span, the check of its key, the time limit and the metrics.

use std::{convert::Infallible, sync::Arc, time::Instant};

use axum::{
    extract::{FromRequestParts, Request},
    http::{HeaderMap, HeaderName, request::Parts},
    response::{IntoResponse, Response},
    routing::Route,
};
use tower::{Layer, Service, ServiceExt, layer::layer_fn, service_fn, timeout::Timeout};
use tracing::Instrument;

use crate::{
    access::Access,
    error::{ApiError, Failure},
    metrics::RouteMetrics,
    replica::Replica,
};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub struct Guard {
    replica: Arc<Replica>,
    /// The route's pattern. Unlike a request's path, it holds no shopper's id, so it may be logged.
    route: String,
    needs: Access,
    metrics: RouteMetrics,
}

impl Guard {
    pub fn new(replica: &Arc<Replica>, route: &str, needs: Access) -> Self {
        Self { replica: replica.clone(), route: route.into(), needs, metrics: replica.metrics.route(route) }
    }

    /// One layer for all four: a `TraceLayer` and a middleware function would slow `/score` by a seventh.
    pub fn into_layer(
        self,
    ) -> impl Layer<
        Route,
        Service: Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync,
    > + Clone {
        let guard = Arc::new(self);
        layer_fn(move |route: Route| {
            let (guard, route) = (guard.clone(), Arc::new(route));
            service_fn(move |request: Request| {
                let id = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok());
                let span = tracing::info_span!("request", id, method = request.method().as_str(), route = guard.route);
                guard.clone().pass(request, Route::clone(&route)).instrument(span)
            })
        })
    }

    async fn pass(self: Arc<Self>, request: Request, route: Route) -> Result<Response, Infallible> {
        let started = Instant::now();
        let outcome = match self.admit(request.headers()) {
            Ok(()) => Timeout::new(route, self.replica.timeout).oneshot(request).await.map_err(|_| ApiError::TimedOut),
            Err(refusal) => Err(refusal),
        };
        let response = outcome.into_response();
        self.count(&response, started);
        tracing::debug!(status = response.status().as_u16(), seconds = started.elapsed().as_secs_f64(), "answered");
        Ok(response)
    }

    pub fn admit(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        // Probes are answered under any load: a restart would not help.
        if self.needs == Access::Open {
            return Ok(());
        }
        self.replica.gate.access(headers)?.require(self.needs)?;
        if self.replica.in_flight.available_permits() == 0 { Err(ApiError::Overloaded) } else { Ok(()) }
    }

    pub fn count(&self, response: &Response, started: Instant) {
        self.metrics.observe(response.status(), started.elapsed());
        if let Some(failure) = response.extensions().get::<Failure>() {
            self.replica.metrics.count_error(failure.code);
            if let Some(cause) = &failure.cause {
                tracing::error!(cause, "a request failed");
            }
        }
    }
}

impl FromRequestParts<Arc<Replica>> for Access {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, replica: &Arc<Replica>) -> Result<Self, ApiError> {
        replica.gate.access(&request.headers)
    }
}
