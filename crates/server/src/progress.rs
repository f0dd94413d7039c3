//! What the follower tells the rest of the replica.

use standin_core::Revision;
use standin_store::ModelInfo;

/// How far the follower has got.
#[derive(Default)]
pub struct Progress {
    pub revision: Revision,
    pub database_up: bool,
    pub models: Vec<ModelInfo>,
    pub stock_updated_at: Option<i64>,
}
