//! The routes: `table` lists them, and the other files hold their handlers.

mod browse;
mod common;
mod explorer;
mod openapi;
mod scores;
mod status;
pub mod substitutes;
mod table;
mod writes;

use common::{ApiResult, ProductView, Shared};
pub use table::router;
