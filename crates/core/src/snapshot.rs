//! Everything that training reads, at one revision.

use serde::{Deserialize, Serialize};

use crate::{Activity, History, Product, Revision, Rows, ShopperKey, input::EventKind};

/// Products are named by their position in `products`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub revision: Revision,
    /// Ascending by id, so that a tie broken by position is broken by id.
    pub products: Vec<Product>,
    pub shoppers: Vec<ShopperKey>,
    /// Without returns and cancellations.
    pub activity: Vec<Activity>,
    pub edges: Vec<ImportedEdges>,
    /// The imported ones.
    pub substitutes: Vec<(u32, u32)>,
    /// On offering the second product for the first.
    pub votes: Vec<(u32, u32, Votes)>,
}

/// How many shoppers took an offer, and how many turned it down. One who did both counts as a part of each.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Votes {
    pub accepted: f32,
    pub rejected: f32,
}

/// How much of a shop a snapshot holds.
#[derive(Clone, Copy, Default)]
pub struct SnapshotScope {
    /// Leaves out the events that are older than this, counted from the newest.
    pub history_days: Option<u32>,
    /// Leaves out views, carts and edges, which are most of a shop's rows and which the link model does not read.
    pub only_purchases: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ImportedEdges {
    pub edge_type: String,
    /// Source, target and weight.
    pub edges: Vec<(u32, u32, f32)>,
}

impl Snapshot {
    /// The shoppers who bought something, with their orders. They are sorted by those, so that a seed gives the same
    /// model in any database.
    pub fn histories(&self) -> (Vec<ShopperKey>, Vec<History>) {
        let purchases = self.activity.iter().zip(0u32..).filter(|(event, _)| event.kind == EventKind::Purchase);
        let by_shopper = purchases.filter_map(|(event, position)| Some((event.shopper?, position)));
        let history = |positions: &[u32]| {
            let events = positions.iter().map(|&position| &self.activity[position as usize]);
            History::from_purchases(events.map(|event| (event.occasion, event.product)))
        };
        let histories = Rows::grouped(self.shoppers.len(), by_shopper);
        let mut buyers: Vec<_> = self
            .shoppers
            .iter()
            .copied()
            .zip(histories.iter().map(history))
            .filter(|(_, history)| !history.is_empty())
            .collect();
        buyers.sort_by(|(_, a), (_, b)| (a.orders.values(), &a.times).cmp(&(b.orders.values(), &b.times)));
        buyers.into_iter().unzip()
    }
}
