//! How alike two products are by what the catalog says of them.

mod build;
mod comparison;
mod description;
mod kind_weights;
mod kinds;
pub mod shingles;
mod terms;
mod word_index;

pub use build::build;
pub use comparison::{Comparison, neighbour_weight};
pub use description::Description;
pub use kind_weights::KindWeights;
pub use word_index::WordIndex;
