//! How the service is doing: probes, metrics and models.

use axum::{extract::State, http::header, response::IntoResponse};
use serde::Serialize;
use standin_core::{ModelVersion, Revision, model::Task};
use standin_engine::Shop;
use standin_store::ModelInfo;
use utoipa::ToSchema;

use super::{ApiResult, Shared};
use crate::{
    extract::{NoParams, Params, json},
    replica::Replica,
};

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

#[derive(Serialize, ToSchema)]
struct Readiness {
    status: &'static str,
    revision: Revision,
    /// Reads go on without the database; writes do not
    database_up: bool,
    substitutes: Option<ModelVersion>,
    links: Option<ModelVersion>,
}

#[derive(Serialize, ToSchema)]
struct ModelsReply<'a> {
    /// Newest first, each with its `version`, `task`, `active`, `held`, `created_at` and training `report`
    #[schema(value_type = Vec<Object>)]
    models: &'a [ModelInfo],
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, description = "Alive", body = Health)))]
pub async fn healthz() -> ApiResult {
    Ok(json(&Health { status: "ok" }))
}

/// Whether a model is loaded, and which revision the answers show
#[utoipa::path(get, path = "/readyz", security(()), responses((status = OK, description = "Ready", body = Readiness)))]
pub async fn readyz(State(replica): Shared) -> ApiResult {
    let versions = |_: &Replica, shop: &Shop, _| Ok(Task::ALL.map(|task| shop.version(task)));
    let [substitutes, links] = replica.clone().look_up_or_compute(versions).await?;
    let (substitutes, links) = match (substitutes, links) {
        (Err(why), Err(_)) => return Err(why.into()),
        (substitutes, links) => (substitutes.ok(), links.ok()),
    };
    let progress = replica.progress.borrow();
    Ok(json(&Readiness {
        status: "ready",
        revision: progress.revision,
        database_up: progress.database_up,
        substitutes,
        links,
    }))
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = OK, description = "The metrics", body = String)))]
pub async fn metrics(State(replica): Shared) -> ApiResult {
    let text = replica.metrics.render(&replica.shop.read(), &replica.progress.borrow());
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response())
}

/// The stored model versions, with their held-out figures
#[utoipa::path(get, path = "/models", responses((status = OK, description = "The versions", body = ModelsReply)))]
pub async fn models(State(replica): Shared, _: Params<NoParams>) -> ApiResult {
    Ok(json(&ModelsReply { models: &replica.progress.borrow().models }))
}
