//! What a replica is told as the shop changes. Applying a change twice does no harm.

use crate::{
    Occasion, Product, ProductId, ShopperKey, StoreId,
    input::{NeedRule, Pair, Rule},
};

#[derive(Debug)]
pub enum Change {
    Product(Box<Product>),
    Stock {
        store_id: StoreId,
        product_id: ProductId,
        in_stock: bool,
        packs: Option<i32>,
        price: Option<f64>,
    },
    Rule(Pair, Rule),
    /// All of the shop's own rules for needs.
    Needs(Vec<NeedRule>),
    /// All that a shopper has bought; nothing, once they are erased.
    Purchases(ShopperKey, Vec<(Occasion, ProductId)>),
}
