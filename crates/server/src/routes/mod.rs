//! Every route, with the access that it needs.

mod browse;
mod explorer;
mod openapi;
mod scores;
mod status;
mod substitutes;
mod writes;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::State,
    http::{HeaderValue, Method, header},
    middleware::from_fn_with_state,
    response::Response,
    routing::{MethodRouter, any, delete, get, post},
};
use serde::Serialize;
use standin_core::Product;
use tower_http::cors::CorsLayer;
use utoipa::ToSchema;

use crate::{
    access::Access::{self, Open, Public, Read, Write},
    error::ApiError,
    guard::{Guard, REQUEST_ID, guard},
    replica::Replica,
};

type Shared = State<Arc<Replica>>;
type Reply = Result<Response, ApiError>;

pub fn router(replica: &Arc<Replica>, widget_origins: &[HeaderValue]) -> Router {
    let routes: Vec<(&str, Access, MethodRouter<Arc<Replica>>)> = vec![
        ("/substitutes/{*id}", Public, get(substitutes::one)),
        ("/substitutes", Public, post(substitutes::batch)),
        ("/score", Read, get(scores::one).post(scores::batch)),
        ("/recommendations/{*user_id}", Read, get(scores::recommendations)),
        ("/products", Read, get(browse::products)),
        ("/stores", Read, get(browse::stores)),
        ("/rules", Read, get(browse::rules)),
        ("/products", Write, post(writes::post_products)),
        ("/events", Write, post(writes::post_events)),
        ("/stock", Write, post(writes::post_stock)),
        ("/feedback", Write, post(writes::post_feedback)),
        ("/rules", Write, post(writes::post_rules)),
        ("/products/{*id}", Write, delete(writes::delete_product)),
        ("/users/{*id}", Write, delete(writes::erase_user)),
        ("/models", Read, get(status::models)),
        ("/metrics", Read, get(status::metrics)),
        ("/openapi.json", Read, get(openapi::document)),
        ("/", Open, get(explorer::page)),
        ("/explorer/{name}", Open, get(explorer::file)),
        ("/healthz", Open, get(status::healthz)),
        ("/readyz", Open, get(status::readyz)),
    ];
    let guarded = |route, needs| from_fn_with_state(Guard::new(replica, route, needs), guard);
    let mut router = Router::new();
    for (route, needs, handlers) in routes {
        let mut handlers = handlers.route_layer(guarded(route, needs));
        if needs == Public && !widget_origins.is_empty() {
            // With a fallback of its own, the route also gets the browser's preflight, which the layer answers.
            handlers = handlers.fallback(async || ApiError::WrongMethod).layer(cors(widget_origins));
        }
        router = router.route(route, handlers);
    }
    router
        .method_not_allowed_fallback(async || ApiError::WrongMethod)
        .fallback(any(async || ApiError::NoRoute).layer(guarded("unknown", Open)))
        .with_state(replica.clone())
}

fn cors(origins: &[HeaderValue]) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(origins.to_vec())
        .allow_methods([Method::GET, Method::POST])
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, REQUEST_ID])
        .max_age(Duration::from_secs(3600))
}

/// What any entry of a list says of its product, as far as that is known.
#[derive(Serialize, ToSchema)]
struct ProductView<'a> {
    product_id: &'a str,
    title: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    price: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_id: Option<&'a str>,
}

impl<'a> ProductView<'a> {
    fn new(product: &'a Product, price: Option<f64>) -> Self {
        Self {
            product_id: &product.id,
            title: product.title.as_deref(),
            price,
            image: product.image.as_deref(),
            url: product.url.as_deref(),
            group_id: product.group_id.as_deref(),
        }
    }
}
