//! Events as sets of products that one shopper saw or bought together.

use itertools::Itertools;
use rayon::prelude::*;
use standin_core::{
    Activity, History, Rows,
    input::EventKind::{Cart, Purchase, View},
};

/// A session or order with more products than this is a crawler's or a wholesaler's, and says nothing.
const MAX_GROUP_SIZE: usize = 300;

/// Sets of products that were seen together, such as orders. One owner's groups follow each other.
#[derive(Default)]
pub struct Groups {
    /// Owners are numbered from one.
    pub owners: Vec<u32>,
    /// A pair is a product of a group's `from` and another of its `to`, or without that, of its `from`.
    pub from: Rows<u32>,
    pub to: Option<Rows<u32>>,
}

/// What a group's events share: their owner, and a hash of their session or order.
type GroupKey = (u64, u64);

impl Groups {
    /// Every two products of a group are a pair.
    pub fn undirected<'a>(
        events: impl ParallelIterator<Item = &'a Activity>,
        occasion: impl Fn(&Activity) -> u64 + Sync + Send,
    ) -> Self {
        let mut lines: Vec<_> = events.map(|event| ((owner(event), occasion(event)), event.product)).collect();
        let mut groups = Self::default();
        for (owner, members) in by_group(&mut lines) {
            groups.push(owner, &distinct(members.iter().map(|line| line.1)), None);
        }
        groups
    }

    /// From what was viewed to what was then bought.
    pub fn views_to_purchases(activity: &[Activity], visit: impl Fn(&Activity) -> u64 + Sync + Send) -> Self {
        let mut lines: Vec<_> = activity.par_iter().map(|event| ((owner(event), visit(event)), event)).collect();
        let mut groups = Self::default();
        for (owner, members) in by_group(&mut lines) {
            let only = |kind| {
                let events = members.iter().map(|line| line.1).filter(move |event| event.kind == kind);
                events.map(|event| (event.product, event.occasion.sequence()))
            };
            let last_purchase = only(Purchase).map(|(_, when)| when).max();
            let first_view = only(View).map(|(_, when)| when).min();
            let viewed = only(View).filter(|&(_, when)| last_purchase.is_none_or(|last| when <= last));
            let bought = only(Purchase).filter(|&(_, when)| first_view.is_none_or(|first| when >= first));
            groups.push(owner, &distinct(viewed.map(|line| line.0)), Some(&distinct(bought.map(|line| line.0))));
        }
        groups
    }

    /// From what was put in a cart but not bought, to what was bought.
    pub fn carts_to_purchases(activity: &[Activity], visit: impl Fn(&Activity) -> u64 + Sync + Send) -> Self {
        let events = activity.par_iter().filter(|event| event.kind != View);
        let mut lines: Vec<_> = events.map(|event| ((owner(event), visit(event)), event)).collect();
        let mut groups = Self::default();
        for (owner, members) in by_group(&mut lines) {
            let only = |kind| distinct(members.iter().filter(|line| line.1.kind == kind).map(|line| line.1.product));
            let bought = only(Purchase);
            groups.push(owner, &without(&only(Cart), &bought), Some(&bought));
        }
        groups
    }

    /// From what one order had and the next lacked, to what the next added.
    pub fn switches(histories: &[History]) -> Self {
        let mut groups = Self::default();
        for (owner, history) in (1..).zip(histories) {
            for (before, after) in history.orders.iter().tuple_windows() {
                groups.push(owner, &without(before, after), Some(&without(after, before)));
            }
        }
        groups
    }

    fn push(&mut self, owner: u32, from: &[u32], to: Option<&[u32]>) {
        if from.len().max(to.map_or(0, <[u32]>::len)) <= MAX_GROUP_SIZE {
            self.owners.push(owner);
            self.from.push(from.iter().copied());
            if let Some(to) = to {
                self.to.get_or_insert_default().push(to.iter().copied());
            }
        }
    }
}

/// A guest's session or order is its own shopper.
fn owner(event: &Activity) -> u64 {
    let guest = || event.occasion.session.or(event.occasion.order).map_or(0, u64::from);
    event.shopper.map_or_else(guest, u64::from)
}

/// Each group's lines, with its owner's number.
fn by_group<T: Send>(lines: &mut [(GroupKey, T)]) -> impl Iterator<Item = (u32, &[(GroupKey, T)])> {
    lines.par_sort_unstable_by_key(|&((owner, occasion), _)| u128::from(owner) << 64 | u128::from(occasion));
    let by_owner = (1..).zip(lines.chunk_by(|a, b| a.0.0 == b.0.0));
    by_owner.flat_map(|(owner, lines)| lines.chunk_by(|a, b| a.0 == b.0).map(move |members| (owner, members)))
}

/// `others` must ascend.
fn without(products: &[u32], others: &[u32]) -> Vec<u32> {
    products.iter().copied().filter(|product| others.binary_search(product).is_err()).collect()
}

fn distinct(products: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut products: Vec<_> = products.collect();
    products.sort_unstable();
    products.dedup();
    products
}
