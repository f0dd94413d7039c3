//! Every route, with the access that it needs.

mod browse;
mod explorer;
mod openapi;
mod scores;
mod status;
pub mod substitutes;
mod writes;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Request, State},
    handler::Handler,
    http::{HeaderValue, Method, header},
    response::Response,
    routing::{MethodFilter, on},
};
use serde::Serialize;
use standin_core::Product;
use tower_http::cors::CorsLayer;
use utoipa::ToSchema;

use crate::{
    access::Access::{self, Open, Public, Read, Write},
    error::ApiError,
    guard::{Guard, REQUEST_ID},
    replica::Replica,
};

type Shared = State<Arc<Replica>>;
type Reply = Result<Response, ApiError>;

pub fn router(replica: &Arc<Replica>, widget_origins: &[HeaderValue]) -> Router {
    let [get, post, delete] = [MethodFilter::GET, MethodFilter::POST, MethodFilter::DELETE];
    let routes = Routes { router: Router::new(), replica, widget_origins }
        .add_quick(get, substitutes::ROUTE, Public, substitutes::one)
        .add(post, "/substitutes", Public, substitutes::batch)
        .add_quick(get, "/score", Read, scores::one)
        .add(post, "/score", Read, scores::batch)
        .add_quick(get, "/recommendations/{*user_id}", Read, scores::recommendations)
        .add(get, "/products", Read, browse::products)
        .add(get, "/stores", Read, browse::stores)
        .add(get, "/rules", Read, browse::rules)
        .add(post, "/products", Write, writes::post_products)
        .add(post, "/events", Write, writes::post_events)
        .add(post, "/stock", Write, writes::post_stock)
        .add(post, "/feedback", Write, writes::post_feedback)
        .add(post, "/rules", Write, writes::post_rules)
        .add(delete, "/products/{*id}", Write, writes::delete_product)
        .add(delete, "/users/{*id}", Write, writes::erase_user)
        .add(get, "/models", Read, status::models)
        .add(get, "/metrics", Read, status::metrics)
        .add(get, "/openapi.json", Read, openapi::document)
        .add_quick(get, "/", Open, explorer::page)
        .add_quick(get, "/explorer/{name}", Open, explorer::file)
        .add_quick(get, "/healthz", Open, status::healthz)
        .add_quick(get, "/readyz", Open, status::readyz);
    let unknown = Guard::new(replica, "unknown", Open);
    routes
        .router
        .method_not_allowed_fallback(async || ApiError::WrongMethod)
        .fallback(move |request: Request| unknown.call(async || ApiError::NoRoute, request))
        // Builds each route once, and not for each request.
        .with_state(())
}

struct Routes<'a> {
    router: Router,
    replica: &'a Arc<Replica>,
    widget_origins: &'a [HeaderValue],
}

impl Routes<'_> {
    fn add<T: 'static>(
        self,
        method: MethodFilter,
        route: &'static str,
        needs: Access,
        handler: impl Handler<T, Arc<Replica>>,
    ) -> Self {
        let on_a_worker = move |State(replica): Shared, request: Request| async move {
            let shared = replica.clone();
            let answer = async move {
                // Taken only now: a burst of short requests that wait for a core is no overload.
                let _place = shared.in_flight.try_acquire().map_err(|_| ApiError::Overloaded)?;
                Reply::Ok(handler.call(request, shared.clone()).await)
            };
            replica.workers.run(answer).await?
        };
        self.add_quick(method, route, needs, on_a_worker)
    }

    /// The handler runs on the connection's thread, so it must hand any real work to the workers.
    fn add_quick<T: 'static>(
        self,
        method: MethodFilter,
        route: &'static str,
        needs: Access,
        handler: impl Handler<T, Arc<Replica>>,
    ) -> Self {
        // As a layer, the guard would cost each request several more allocations.
        let guard = Guard::new(self.replica, route, needs);
        let mut guarded = on(method, move |request: Request| guard.call(handler, request));
        if needs == Public && !self.widget_origins.is_empty() {
            // With a fallback of its own, the route also gets the browser's preflight, which the layer answers.
            guarded = guarded.fallback(async || ApiError::WrongMethod).layer(cors(self.widget_origins));
        }
        Self { router: self.router.route(route, guarded), ..self }
    }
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
