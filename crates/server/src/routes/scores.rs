//! How likely a shopper is to buy a product in their next order.

use std::slice;

use axum::extract::State;
use serde::{Deserialize, Serialize};
use standin_core::{ModelVersion, model::Task};
use standin_engine::{CachePolicy, Forecast, Prediction, RecommendationQuery, Shop};
use utoipa::{IntoParams, ToSchema};

use super::{ApiResult, ProductView, Shared};
use crate::{
    error::ApiError,
    extract::{Body, NoParams, Params, PathId, json},
    replica::Replica,
};

const MAX_PRODUCT_IDS: usize = 50_000;
/// A larger batch gets a thread of its own.
const QUICK_PRODUCT_IDS: usize = 2000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PairQuery {
    user_id: String,
    product_id: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScoresRequest {
    user_id: String,
    #[schema(max_items = 50000)]
    product_ids: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct ShopperView<'a> {
    user_id: &'a str,
    model: ModelVersion,
    /// False for a shopper without purchases, who gets a new shopper's probabilities
    known_user: bool,
}

#[derive(Serialize, ToSchema)]
struct ScoreView<'a> {
    product_id: &'a str,
    /// The chance that the product is in the shopper's next order
    probability: f32,
    bought_before: bool,
}

#[derive(Serialize, ToSchema)]
struct ScoreReply<'a> {
    #[serde(flatten)]
    shopper: ShopperView<'a>,
    #[serde(flatten)]
    score: ScoreView<'a>,
}

#[derive(Serialize, ToSchema)]
struct ScoresReply<'a> {
    #[serde(flatten)]
    shopper: ShopperView<'a>,
    scores: Vec<ScoreView<'a>>,
}

#[derive(Serialize, ToSchema)]
struct RecommendationView<'a> {
    #[serde(flatten)]
    product: ProductView<'a>,
    probability: f32,
    bought_before: bool,
}

#[derive(Serialize, ToSchema)]
struct RecommendationsReply<'a> {
    #[serde(flatten)]
    shopper: ShopperView<'a>,
    products: Vec<RecommendationView<'a>>,
}

/// The chance that a product is in a shopper's next order
#[utoipa::path(get, path = "/score", operation_id = "score", params(PairQuery),
    responses((status = OK, description = "The probability", body = ScoreReply)))]
pub async fn one(State(replica): Shared, Params(query): Params<PairQuery>) -> ApiResult {
    let answer = move |_: &Replica, shop: &Shop, policy| {
        let forecast = shop.score(&query.user_id, slice::from_ref(&query.product_id), policy)?;
        let score = score_view((&query.product_id, &forecast.predictions[0]));
        Ok(json(&ScoreReply { shopper: shopper_view(shop, &query.user_id, &forecast)?, score }))
    };
    replica.look_up_or_compute(answer).await
}

/// The same for many products
#[utoipa::path(post, path = "/score", operation_id = "score_batch", request_body = ScoresRequest,
    responses((status = OK, description = "The probabilities, in the order asked", body = ScoresReply)))]
pub async fn batch(State(replica): Shared, _: Params<NoParams>, Body(request): Body<ScoresRequest>) -> ApiResult {
    let count = request.product_ids.len();
    let answer = move |replica: &Replica| {
        let shop = replica.shop.read();
        let forecast = shop.score(&request.user_id, &request.product_ids, CachePolicy::Compute)?;
        let scores = request.product_ids.iter().zip(&forecast.predictions).map(score_view).collect();
        Ok(json(&ScoresReply { shopper: shopper_view(&shop, &request.user_id, &forecast)?, scores }))
    };
    if count > MAX_PRODUCT_IDS {
        return Err(ApiError::BadRequest(format!("{count} product ids are too many; the limit is {MAX_PRODUCT_IDS}")));
    }
    if count <= QUICK_PRODUCT_IDS { answer(&replica) } else { replica.compute_at_length(answer).await }
}

/// The products likeliest to be in a shopper's next order
#[utoipa::path(get, path = "/recommendations/{user_id}", params(("user_id" = String, Path), RecommendationQuery),
    responses((status = OK, description = "min(k, eligible) products", body = RecommendationsReply)))]
pub async fn recommendations(
    State(replica): Shared,
    PathId(user_id): PathId,
    Params(query): Params<RecommendationQuery>,
) -> ApiResult {
    let answer = move |_: &Replica, shop: &Shop, policy| {
        let forecast = shop.recommendations(&user_id, &query, policy)?;
        let products = forecast.predictions.iter().map(|prediction| RecommendationView {
            product: ProductView::new(prediction.product, prediction.price),
            probability: prediction.probability,
            bought_before: prediction.bought_before,
        });
        Ok(json(&RecommendationsReply {
            shopper: shopper_view(shop, &user_id, &forecast)?,
            products: products.collect(),
        }))
    };
    replica.look_up_or_compute(answer).await
}

fn shopper_view<'a>(shop: &Shop, user_id: &'a str, forecast: &Forecast) -> Result<ShopperView<'a>, ApiError> {
    Ok(ShopperView { user_id, model: shop.version(Task::Links)?, known_user: forecast.known_user })
}

fn score_view<'a>((product_id, prediction): (&'a String, &Prediction)) -> ScoreView<'a> {
    ScoreView { product_id, probability: prediction.probability, bought_before: prediction.bought_before }
}
