//! The HTTP service. It answers from memory, and follows the database in the background.

mod access;
mod error;
mod extract;
mod follower;
mod guard;
mod listen;
mod metrics;
mod options;
mod progress;
mod replica;
mod response_cache;
mod routes;
mod service;
mod start_error;
mod workers;

pub use listen::Server;
pub use options::ServeOptions;
pub use start_error::StartError;
pub use workers::connection_runtime;
