//! The HTTP service. It answers from memory, and follows the database in the background.

mod access;
mod error;
mod extract;
mod follower;
mod guard;
mod listen;
mod metrics;
mod options;
mod replica;
mod routes;
mod service;
mod workers;

pub use listen::{Server, StartError};
pub use options::ServeOptions;
pub use workers::connection_runtime;
