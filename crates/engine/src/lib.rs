//! Turns a model and the live state of a shop into answers. No I/O and no torch.
//!
//! The trainer computes its features and its figures through this crate, so what is measured is what is served.

pub mod content;
pub mod index;
pub mod links;
pub mod math;
pub mod prefetch;
mod shop;
pub mod substitutes;
mod tally;

pub use shop::*;
pub use tally::Tally;
