//! The chance that a product is in a shopper's next order, by a model and the shopper's history.
//!
//! Products are numbered as in the model. Any higher number is a product that is newer than it.

mod features;
mod predictor;
mod retrieval;
mod user;

pub use features::{feature_names, feature_rows};
pub use predictor::{Predictor, UserState};
pub use retrieval::{DEPTHS, Depth};
pub use user::{CONTEXT_SHRINKAGE, LONG_TERM_DECAY, UserProfile};
