//! Trained models as plain values, and the format in which they are stored.

mod checkpoint;
mod format_1;
mod links;
mod ranker;
mod stored;
mod substitutes;
mod trained;

pub use checkpoint::*;
pub use links::*;
pub use ranker::*;
pub use stored::{FormatError, Stored};
pub use substitutes::*;
pub use trained::*;
