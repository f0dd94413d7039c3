//! Turns a model and the live state of a shop into answers. No I/O and no torch.
//!
//! The trainer computes its features and its figures through this crate, so what is measured is what is served.

mod accumulator;
pub mod content;
pub mod features;
pub mod index;
pub mod links;
pub mod math;
pub mod mlp;
mod model_row;
mod prefetch;
mod shop;
pub mod substitutes;

pub use accumulator::SparseAccumulator;
pub use model_row::ModelRow;
pub use shop::*;
