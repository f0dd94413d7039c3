//! The shop's state as this replica holds it: products, stores and rules.

use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{ApiResult, ProductView, Shared};
use crate::extract::{NoParams, Params, json};

const SEARCH_RESULTS: usize = 30;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SearchQuery {
    /// An id, or words of a title
    #[serde(default)]
    q: String,
    /// The store whose price and stock to give
    store_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ProductsReply<'a> {
    products: Vec<ListingView<'a>>,
}

#[derive(Serialize, ToSchema)]
struct ListingView<'a> {
    #[serde(flatten)]
    product: ProductView<'a>,
    /// Listed and in stock
    available: bool,
}

#[derive(Serialize, ToSchema)]
struct StoresReply<'a> {
    stores: Vec<&'a str>,
}

#[derive(Serialize, ToSchema)]
struct RulesReply<'a> {
    rules: Vec<RuleView<'a>>,
}

#[derive(Serialize, ToSchema)]
struct RuleView<'a> {
    product_id: &'a str,
    substitute_id: &'a str,
    /// `pin` or `block`
    rule: &'a str,
}

/// Find up to 30 products by id or title
#[utoipa::path(get, path = "/products", params(SearchQuery),
    responses((status = OK, description = "The products found", body = ProductsReply)))]
pub async fn products(State(replica): Shared, Params(query): Params<SearchQuery>) -> ApiResult {
    let search = replica.compute_at_length(move |replica| {
        let shop = replica.shop.read();
        let found = shop.search(&query.q, query.store_id.as_deref(), SEARCH_RESULTS)?.into_iter();
        let products = found
            .map(|one| ListingView { product: ProductView::new(one.product, one.price), available: one.available });
        Ok(json(&ProductsReply { products: products.collect() }))
    });
    search.await
}

/// The stores that have a stock feed
#[utoipa::path(get, path = "/stores", responses((status = OK, description = "Their ids", body = StoresReply)))]
pub async fn stores(State(replica): Shared, _: Params<NoParams>) -> ApiResult {
    Ok(json(&StoresReply { stores: replica.shop.read().store_ids().into_iter().map(|id| &**id).collect() }))
}

/// Every pin and block
#[utoipa::path(get, path = "/rules", responses((status = OK, description = "The rules", body = RulesReply)))]
pub async fn rules(State(replica): Shared, _: Params<NoParams>) -> ApiResult {
    let shop = replica.shop.read();
    let rules = shop.rules().into_iter().map(|(product_id, substitute_id, rule)| RuleView {
        product_id,
        substitute_id,
        rule: rule.into(),
    });
    Ok(json(&RulesReply { rules: rules.collect() }))
}
