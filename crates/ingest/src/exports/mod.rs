//! The exports whose rows need more than their columns named.

mod export;
mod ga4;
mod joined;
mod known_products;
mod magento;
mod plain;
mod plan;
mod shopify_orders;
mod shopify_products;
mod woocommerce;

pub use export::{Export, Skip};
use export::{Recognised, apply_sale, flag};
pub use known_products::KnownProducts;
pub use plan::{Plan, plan};
