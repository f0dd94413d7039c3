//! The typed product graph.

use crate::Adjacency;

pub const CO_VIEW: &str = "co_view";
pub const CO_PURCHASE: &str = "co_purchase";
pub const VIEW_TO_PURCHASE: &str = "view_to_purchase";
pub const PURCHASE_FROM_VIEW: &str = "purchase_from_view";
/// From what a shopper dropped between two orders to what they took up.
pub const SWITCH: &str = "switch";
/// From what was left in a cart to what was bought.
pub const CART_TO_PURCHASE: &str = "cart_to_purchase";

#[derive(Clone, Debug, Default)]
pub struct ProductGraph {
    pub types: Vec<EdgeType>,
}

#[derive(Clone, Debug)]
pub struct EdgeType {
    pub name: String,
    pub edges: Adjacency,
}

impl ProductGraph {
    pub fn edges(&self, name: &str) -> Option<&Adjacency> {
        self.types.iter().find(|edge_type| edge_type.name == name).map(|edge_type| &edge_type.edges)
    }

    pub fn filtered(&self, keep: impl Fn(u32, u32) -> bool) -> Self {
        let filtered = |of: &EdgeType| EdgeType { name: of.name.clone(), edges: of.edges.filtered(&keep) };
        Self { types: self.types.iter().map(filtered).collect() }
    }
}
