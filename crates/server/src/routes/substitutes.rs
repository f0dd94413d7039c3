//! What to offer in place of a product.

use axum::{body::Bytes, extract::State, http::Uri, response::Response};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use standin_core::{ModelVersion, model::Task};
use standin_engine::{CachePolicy, QueryError, Shop, SubstituteList, SubstituteQuery, substitutes::Reason};
use utoipa::ToSchema;

use super::{ApiResult, ProductView, Shared};
use crate::{
    access::Access,
    error::{ApiError, ErrorDetail},
    extract::{Body, NoParams, Params, PathId, json, json_bytes, json_response},
    metrics::AnswerStats,
    replica::Replica,
    response_cache::CachedResponse,
};

pub const ROUTE: &str = "/substitutes/{*id}";
const MAX_QUERIES: usize = 1000;
/// A larger batch gets a thread of its own, and gives the follower a turn after each so many queries.
const QUERIES_PER_LOCK: usize = 8;

#[derive(Serialize, ToSchema)]
struct SubstituteView<'a> {
    #[serde(flatten)]
    product: ProductView<'a>,
    /// From 0 to 1, and comparable between products
    score: f32,
    reason: Reason,
    /// Whether it is good enough to offer unseen
    confident: bool,
    /// How many packs replace the wanted ones, where both sizes are known or the request names a quantity
    #[serde(skip_serializing_if = "Option::is_none")]
    quantity: Option<u32>,
    /// What those packs cost
    #[serde(skip_serializing_if = "Option::is_none")]
    total_price: Option<f64>,
    /// The needs that it breaks, if it is pinned or they are relaxed
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>, required = false)]
    breaks: Vec<CompactString>,
    /// What else counts against it: `adds:NAME`, `unconfirmed:NEED`, `pack_size` or `low_stock`
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>, required = false)]
    warnings: Vec<CompactString>,
}

#[derive(Serialize, ToSchema)]
struct ListView<'a> {
    /// What the query product's substitutes must keep, such as `gluten-free` and `size=4`
    #[schema(value_type = Vec<String>)]
    needs: Vec<CompactString>,
    substitutes: Vec<SubstituteView<'a>>,
}

#[derive(Serialize, ToSchema)]
struct SubstitutesReply<'a> {
    product_id: &'a str,
    model: ModelVersion,
    #[serde(flatten)]
    list: ListView<'a>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchRequest {
    #[schema(max_items = 1000)]
    queries: Vec<SubstituteQuery>,
}

#[derive(Serialize, ToSchema)]
struct BatchReply {
    model: ModelVersion,
    #[schema(value_type = Vec<BatchResult>)]
    results: Vec<Box<RawValue>>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum BatchResult<'a> {
    Found {
        product_id: &'a str,
        #[serde(flatten)]
        list: ListView<'a>,
    },
    Failed {
        product_id: &'a str,
        error: ErrorDetail,
    },
}

/// A product's substitutes, best first
#[utoipa::path(get, path = "/substitutes/{id}", operation_id = "substitutes",
    params(("id" = String, Path, description = "A product, or a group of variants"), SubstituteQuery),
    responses((status = OK, description = "min(k, eligible) substitutes", body = SubstitutesReply)))]
pub async fn one(
    State(replica): Shared,
    access: Access,
    uri: Uri,
    PathId(id): PathId,
    Params(query): Params<SubstituteQuery>,
) -> ApiResult {
    if let Some(response) = cached(&replica, &uri) {
        return Ok(respond(&replica, response));
    }
    if query.product_id.is_some() {
        return Err(ApiError::BadRequest("bad query: product_id belongs in the path".into()));
    }
    permit(access, &query)?;
    let answer = move |replica: &Replica, shop: &Shop, policy| {
        let (list, stats) = find(shop, &id, &query, policy)?;
        let body = json_bytes(&SubstitutesReply { product_id: &id, model: shop.version(Task::Substitutes)?, list });
        // A copy, so that the cache holds no spare room.
        let response = CachedResponse { body: Bytes::copy_from_slice(&body), stats };
        if let Some(request) = request_text(&uri) {
            let stats = AnswerStats { was_cached: true, ..stats };
            replica.responses.insert(shop, request, &query, CachedResponse { stats, ..response.clone() });
        }
        Ok(respond(replica, response))
    };
    replica.look_up_or_compute(answer).await
}

fn request_text(uri: &Uri) -> Option<&str> {
    uri.path_and_query()?.as_str().strip_prefix("/substitutes/")
}

/// It never shows anything about a shopper, so the public key opens it.
pub fn cached(replica: &Replica, uri: &Uri) -> Option<CachedResponse> {
    replica.responses.get(&*replica.shop.try_read()?, request_text(uri)?)
}

pub fn respond(replica: &Replica, response: CachedResponse) -> Response {
    replica.metrics.count_answer(response.stats);
    json_response(response.body)
}

/// Substitutes for many products, all from one model
#[utoipa::path(post, path = "/substitutes", operation_id = "substitutes_batch", request_body = BatchRequest,
    responses((status = OK, description = "One result for each query; a failed one has `error`", body = BatchReply)))]
pub async fn batch(
    State(replica): Shared,
    access: Access,
    _: Params<NoParams>,
    Body(request): Body<BatchRequest>,
) -> ApiResult {
    let queries = request.queries;
    if queries.len() > MAX_QUERIES {
        return Err(ApiError::BadRequest(format!(
            "{} queries are too many; the limit is {MAX_QUERIES}",
            queries.len()
        )));
    }
    if let Some(position) = queries.iter().position(|query| query.product_id.is_none()) {
        return Err(ApiError::BadRequest(format!("bad body: queries[{position}]: missing field `product_id`")));
    }
    queries.iter().try_for_each(|query| permit(access, query))?;
    if queries.len() <= QUERIES_PER_LOCK {
        return answer_all(&replica, &queries);
    }
    replica.compute_at_length(move |replica| answer_all(replica, &queries)).await
}

/// A list that is reordered for a shopper shows what they buy.
fn permit(access: Access, query: &SubstituteQuery) -> Result<(), ApiError> {
    access.require(if query.user_id.is_some() { Access::Read } else { Access::Public })
}

fn answer_all(replica: &Replica, queries: &[SubstituteQuery]) -> ApiResult {
    let mut reply = BatchReply { model: 0, results: Vec::with_capacity(queries.len()) };
    loop {
        let shop = replica.shop.read();
        let model = shop.version(Task::Substitutes)?;
        // After a swap, start again: a reply never mixes versions.
        if std::mem::replace(&mut reply.model, model) != model {
            reply.results.clear();
        }
        for query in queries[reply.results.len()..].iter().take(QUERIES_PER_LOCK) {
            let product_id = query.product_id.as_deref().unwrap_or_default();
            let result = match find(&shop, product_id, query, CachePolicy::Compute) {
                Ok((list, stats)) => {
                    replica.metrics.count_answer(stats);
                    BatchResult::Found { product_id, list }
                }
                Err(cause) => {
                    let error = ApiError::from(cause).detail();
                    replica.metrics.count_error(error.code);
                    BatchResult::Failed { product_id, error }
                }
            };
            reply.results.push(to_raw_value(&result).expect("replies are plain values"));
        }
        if reply.results.len() == queries.len() {
            drop(shop);
            return Ok(json(&reply));
        }
    }
}

fn find<'a>(
    shop: &'a Shop,
    id: &str,
    query: &SubstituteQuery,
    policy: CachePolicy,
) -> Result<(ListView<'a>, AnswerStats), QueryError> {
    let SubstituteList { needs, entries, was_cached } = shop.substitutes(id, query, policy)?;
    let top_score = entries.first().map(|first| first.score);
    let stats = AnswerStats { is_short: entries.len() < query.k.0, top_score, was_cached };
    let views = entries.into_iter().map(|found| SubstituteView {
        product: ProductView::new(found.product, found.price),
        score: found.score,
        reason: found.reason,
        confident: found.confident,
        quantity: found.quantity,
        total_price: found.total_price,
        breaks: found.breaks,
        warnings: found.warnings,
    });
    Ok((ListView { needs, substitutes: views.collect() }, stats))
}
