//! Every route, with the access that it needs and the layers that it passes. A handler's annotation gives its path
//! and method, to the router and to the OpenAPI document alike.

use std::{sync::Arc, time::Duration};

use axum::{
    BoxError, Router,
    error_handling::HandleErrorLayer,
    extract::{Request, State},
    http::{HeaderValue, Method, header},
    middleware::{Next, from_fn_with_state},
    routing::{MethodRouter, any, get},
};
use tower::{ServiceBuilder, limit::GlobalConcurrencyLimitLayer};
use tower_http::cors::CorsLayer;
use utoipa::openapi::OpenApi;
use utoipa_axum::{router::UtoipaMethodRouter, routes};

use super::{ApiResult, Shared, browse, explorer, openapi, scores, status, substitutes, writes};
use crate::{
    access::Access::{self, Open, Public, Read, Write},
    error::ApiError,
    extract::json_response,
    guard::{Guard, REQUEST_ID},
    replica::Replica,
};

#[derive(Clone, Copy, PartialEq)]
enum RunsOn {
    /// The handler must hand any real work to the workers.
    Connection,
    Worker,
}

pub fn router(replica: &Arc<Replica>, widget_origins: &[HeaderValue]) -> Router {
    use RunsOn::{Connection, Worker};
    let mut table = RouteTable { router: Router::new(), document: openapi::without_routes(), replica, widget_origins };
    table.document(routes!(substitutes::one), Public, Connection);
    table.document(routes!(substitutes::batch), Public, Worker);
    table.document(routes!(scores::one), Read, Connection);
    table.document(routes!(scores::batch), Read, Worker);
    table.document(routes!(scores::recommendations), Read, Connection);
    table.document(routes!(browse::products), Read, Worker);
    table.document(routes!(browse::stores), Read, Worker);
    table.document(routes!(browse::rules), Read, Worker);
    table.document(routes!(writes::post_products), Write, Worker);
    table.document(routes!(writes::post_events), Write, Worker);
    table.document(routes!(writes::post_stock), Write, Worker);
    table.document(routes!(writes::post_feedback), Write, Worker);
    table.document(routes!(writes::post_rules), Write, Worker);
    table.document(routes!(writes::delete_product), Write, Worker);
    table.document(routes!(writes::erase_user), Write, Worker);
    table.document(routes!(status::models), Read, Worker);
    table.document(routes!(status::metrics), Read, Worker);
    table.document(routes!(status::healthz), Open, Connection);
    table.document(routes!(status::readyz), Open, Connection);

    let document = openapi::finished(&table.document);
    table.add("/openapi.json", get(async move || json_response(document)), Read, Connection);
    table.add("/", get(explorer::page), Open, Connection);
    table.add("/explorer/{name}", get(explorer::file), Open, Connection);
    let unknown = any(async || ApiError::NoRoute).layer(Guard::new(replica, "unknown", Open).into_layer());
    table
        .router
        .method_not_allowed_fallback(async || ApiError::WrongMethod)
        .fallback(unknown)
        .with_state(replica.clone())
}

struct RouteTable<'a> {
    router: Router<Arc<Replica>>,
    document: OpenApi,
    replica: &'a Arc<Replica>,
    widget_origins: &'a [HeaderValue],
}

impl RouteTable<'_> {
    fn document(&mut self, (schemas, paths, handler): UtoipaMethodRouter<Arc<Replica>>, needs: Access, on: RunsOn) {
        for path in paths.paths.keys() {
            // An id is the rest of the path, so that it may hold slashes.
            self.add(&path.replace('{', "{*"), handler.clone(), needs, on);
        }
        self.document.paths.merge(paths);
        self.document.components.get_or_insert_default().schemas.extend(schemas);
    }

    fn add(&mut self, route: &str, mut handler: MethodRouter<Arc<Replica>>, needs: Access, on: RunsOn) {
        if on == RunsOn::Worker {
            // The limit lies inside the hand-over: a burst of short requests that wait for a core is no overload.
            let on_a_worker = ServiceBuilder::new()
                .layer(from_fn_with_state(self.replica.clone(), hand_to_worker))
                .layer(HandleErrorLayer::new(async |_: BoxError| ApiError::Overloaded))
                .load_shed()
                .layer(GlobalConcurrencyLimitLayer::with_semaphore(self.replica.in_flight.clone()));
            handler = handler.route_layer(on_a_worker);
        }
        handler = handler.route_layer(Guard::new(self.replica, route, needs).into_layer());
        if needs == Public && !self.widget_origins.is_empty() {
            // With a fallback of its own, the route also gets the browser's preflight, which the layer answers.
            handler = handler.fallback(async || ApiError::WrongMethod).layer(cors(self.widget_origins));
        }
        self.router = std::mem::take(&mut self.router).route(route, handler);
    }
}

async fn hand_to_worker(State(replica): Shared, request: Request, next: Next) -> ApiResult {
    replica.workers.run(next.run(request)).await
}

fn cors(origins: &[HeaderValue]) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(origins.to_vec())
        .allow_methods([Method::GET, Method::POST])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, REQUEST_ID])
        .max_age(Duration::from_secs(3600))
}
