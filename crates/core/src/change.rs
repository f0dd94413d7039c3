//! What a replica is told as the shop changes. Applying a change twice does no harm.

use crate::{Occasion, Product, ProductId, ShopperKey, StoreId, input::Pair, input::Rule};

#[derive(Debug)]
pub enum Change {
    Product(Box<Product>),
    Stock {
        store_id: StoreId,
        product_id: ProductId,
        in_stock: bool,
        price: Option<f64>,
    },
    Rule(Pair, Rule),
    /// All that a shopper has bought; nothing, once they are erased.
    Purchases(ShopperKey, Vec<(Occasion, ProductId)>),
}
