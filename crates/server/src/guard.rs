//! What Standin itself does for every request: it checks the key, and counts the outcome.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{FromRequestParts, Request, State},
    http::{HeaderMap, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::{
    access::Access,
    error::{ApiError, Failure},
    metrics::RouteMetrics,
    replica::Replica,
};

pub struct Guard {
    replica: Arc<Replica>,
    needs: Access,
    metrics: RouteMetrics,
}

impl Guard {
    pub fn new(replica: &Arc<Replica>, route: &str, needs: Access) -> Self {
        Self { replica: replica.clone(), needs, metrics: replica.metrics.route(route) }
    }

    pub async fn middleware(State(guard): State<Arc<Self>>, request: Request, next: Next) -> Response {
        let started = Instant::now();
        let response = match guard.admit(request.headers()) {
            Ok(()) => next.run(request).await,
            Err(refusal) => refusal.into_response(),
        };
        guard.count(&response, started);
        response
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
