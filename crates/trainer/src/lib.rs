//! From a snapshot to a model: edge mining, encoders, networks and evaluation. The only crate that links libtorch.

pub mod bench;
pub mod device;
pub mod encoders;
mod figures;
mod fit;
mod gnn;
mod job;
pub mod links;
mod mining;
mod mlp;
mod options;
mod pca;
mod report;
pub mod substitutes;
mod tensors;

pub use figures::Figures;
pub use job::Job;
pub use options::TrainOptions;
pub use report::{Report, TrainingOutcome};
use standin_core::model::Preset;
