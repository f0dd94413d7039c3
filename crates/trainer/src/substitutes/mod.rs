//! Trains the substitute model.

mod compare;
mod dataset;
mod embedder;
mod evaluate;
mod groups;
mod interactions;
mod losses;
mod masked;
mod ranker;
mod served;
pub mod signal_table;
mod split;
mod train;

pub use compare::compare;
use dataset::SubstituteDataset;
pub(crate) use embedder::Embedder;
pub(crate) use interactions::Interactions;
pub use train::{PreviousModel, refresh, train};
