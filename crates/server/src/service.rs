//! The first stop of a request. It gets its id, and a cached response or the router's.

use std::{
    convert::Infallible,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use axum::{
    Router,
    http::{HeaderValue, Method, Request},
    response::Response,
};
use hyper::body::Incoming;
use tower::{ServiceBuilder, ServiceExt};
use tower_http::request_id::{MakeRequestId, PropagateRequestIdLayer, RequestId, SetRequestIdLayer};

use crate::{
    access::Access,
    guard::{Guard, REQUEST_ID},
    replica::Replica,
    routes::{router, substitutes},
};

const MAX_REQUEST_ID_BYTES: usize = 128;

/// Starts at a random number, so that replicas give different ids.
static NEXT_REQUEST: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(rand::random()));

#[derive(Clone)]
struct SerialIds;

impl MakeRequestId for SerialIds {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        Some(HeaderValue::from(NEXT_REQUEST.fetch_add(1, Relaxed)).into())
    }
}

pub struct Dispatcher {
    router: Router,
    replica: Arc<Replica>,
    /// Lets cached responses skip the router, which costs more than finding them.
    shortcut: Option<Guard>,
}

impl Dispatcher {
    pub fn new(replica: &Arc<Replica>, widget_origins: &[HeaderValue]) -> Self {
        // Widgets need the router's CORS layer, and a log of every request needs its spans.
        let needs_router = !widget_origins.is_empty() || tracing::enabled!(tracing::Level::DEBUG);
        Self {
            router: router(replica, widget_origins),
            replica: replica.clone(),
            shortcut: (!needs_router).then(|| Guard::new(replica, substitutes::ROUTE, Access::Public)),
        }
    }

    pub async fn answer(&self, mut request: Request<Incoming>) -> Result<Response, Infallible> {
        if request.headers().get(REQUEST_ID).is_some_and(|id| id.len() > MAX_REQUEST_ID_BYTES) {
            request.headers_mut().remove(REQUEST_ID);
        }
        let service = ServiceBuilder::new()
            .layer(SetRequestIdLayer::new(REQUEST_ID, SerialIds))
            .layer(PropagateRequestIdLayer::new(REQUEST_ID))
            .service_fn(|request| self.dispatch(request));
        service.oneshot(request).await
    }

    async fn dispatch(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let started = Instant::now();
        if let Some(guard) = &self.shortcut
            && request.method() == Method::GET
            && let Some(cached) = substitutes::cached(&self.replica, request.uri())
            && guard.admit(request.headers()).is_ok()
        {
            let response = substitutes::respond(&self.replica, cached);
            guard.count(&response, started);
            return Ok(response);
        }
        self.router.clone().oneshot(request).await
    }
}
