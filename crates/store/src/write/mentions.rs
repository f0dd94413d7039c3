//! What a write's records name. Noting it while they pass spares Postgres several scans and a sort of them all.

use foldhash::HashSet;
use standin_core::{Digest, ProductId, ShopperKey};

use super::repeats::Repeats;

#[derive(Default)]
pub(super) struct Mentions {
    /// Those of events, edges and substitutes, which exist even if no catalog lists them.
    products: HashSet<ProductId>,
    shoppers: HashSet<ShopperKey>,
    pub repeats: Repeats,
}

impl Mentions {
    pub fn product<'a>(&mut self, id: &'a ProductId) -> &'a str {
        if !self.products.contains(id) {
            self.products.insert(id.clone());
        }
        id
    }

    pub fn shopper(&mut self, key: Option<ShopperKey>) -> Option<Digest> {
        self.shoppers.extend(key);
        key.map(|key| key.0)
    }

    pub fn products(&self) -> Vec<&str> {
        self.products.iter().map(|id| &**id).collect()
    }

    pub fn shoppers(&self) -> Vec<Digest> {
        self.shoppers.iter().map(|key| key.0).collect()
    }
}
