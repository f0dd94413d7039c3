//! The values that every other crate shares. No I/O.

mod activity;
mod change;
pub mod graph;
mod ids;
pub mod input;
pub mod model;
mod pack_size;
mod product;
mod rows;
mod snapshot;

pub use activity::{Activity, Basket, History, Occasion, SECONDS_PER_DAY};
pub use change::Change;
pub use ids::{Digest, ModelVersion, ProductId, Revision, ShopperKey, ShopperSecret, StoreId, digest, short_digest};
pub use pack_size::{PackContents, PackSize};
pub use product::{Product, Status};
pub use rows::{Adjacency, Matrix, Rows};
pub use snapshot::{ImportedEdges, Snapshot, SnapshotScope, Votes};
