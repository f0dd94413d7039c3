//! All of Standin's SQL, its migrations, and the private Postgres.

mod changes;
mod connect;
mod encodings;
mod erase;
mod error;
mod models;
mod private;
mod revision;
mod rows;
mod snapshot;
mod write;

pub use changes::{ActiveModel, Head, ModelChoice};
pub use connect::{DatabaseOptions, Store};
pub use encodings::Encoding;
pub use error::StoreError;
pub use models::{Activation, ModelInfo, Publication};
pub use private::PrivatePostgres;
pub use write::{Replace, Write, Written};
