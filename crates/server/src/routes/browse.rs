//! The shop's state as this replica holds it: products, stores and rules.

use axum::extract::State;
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use standin_engine::Listing;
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
    /// What its substitutes must keep
    needs: Vec<String>,
    /// The alcohol, pork and allergens that its title names
    cautions: Vec<&'a str>,
    /// Null if unknown, as for the next two
    tags: Option<Vec<&'a str>>,
    allergens: Option<Vec<&'a str>>,
    attributes: Option<Vec<&'a str>>,
}

impl<'a> From<Listing<'a>> for ListingView<'a> {
    fn from(Listing { product, price, available, needs }: Listing<'a>) -> Self {
        let texts =
            |list: &'a Option<Box<[CompactString]>>| Some(list.as_ref()?.iter().map(CompactString::as_str).collect());
        Self {
            product: ProductView::new(product, price),
            available,
            needs: needs.labels().map(Into::into).collect(),
            cautions: needs.cautions().map(CompactString::as_str).collect(),
            tags: texts(&product.tags),
            allergens: texts(&product.allergens),
            attributes: texts(&product.attributes),
        }
    }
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
        Ok(json(&ProductsReply { products: found.map(ListingView::from).collect() }))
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
