//! The first stop of a request. Most go on to the router.

use std::{convert::Infallible, future::ready, sync::Arc};

use axum::{
    Router,
    body::Body,
    http::{HeaderValue, Method, Request},
    response::Response,
};
use hyper::{body::Incoming, service::Service as _};
use hyper_util::service::TowerToHyperService;

use crate::{
    access::Access,
    guard::Guard,
    replica::Replica,
    routes::{router, substitutes},
};

pub struct Service {
    router: TowerToHyperService<Router>,
    replica: Arc<Replica>,
    /// Lets kept replies skip the router, which costs more than finding them. Those for widgets need its CORS layer.
    shortcut: Option<Arc<Guard>>,
}

impl Service {
    pub fn new(replica: &Arc<Replica>, widget_origins: &[HeaderValue]) -> Self {
        Self {
            router: TowerToHyperService::new(router(replica, widget_origins)),
            replica: replica.clone(),
            shortcut: widget_origins.is_empty().then(|| Guard::new(replica, substitutes::ROUTE, Access::Public)),
        }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        if let Some(guard) = self.shortcut.as_ref().filter(|_| request.method() == Method::GET)
            && let Some(reply) = substitutes::kept(&self.replica, request.uri())
        {
            let give = |_| ready(substitutes::give(&self.replica, reply));
            return Ok(guard.answer(request.map(|_| Body::empty()), give).await);
        }
        self.router.call(request).await
    }
}
