//! Trains the link model, which says how likely a shopper is to buy a product.

mod catalog;
mod compare;
mod evaluate;
mod factors;
mod fitted;
mod graphsage;
mod item_features;
mod neighbours;
mod order_log;
mod published;
mod purchases;
mod ranker;
mod tables;
mod train;

pub use compare::compare;
pub use train::train;
