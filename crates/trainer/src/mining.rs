//! Product-to-product edges from events: pairs rank by the cosine of their sets of shoppers.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use rayon::prelude::*;
use standin_core::{
    Activity, Rows,
    input::EventKind::{Cart, Purchase, View},
};
use standin_engine::{
    Tally,
    math::{collect_where, keep_best},
};

/// How many different shoppers must have had a pair.
const MIN_SUPPORT: u32 = 2;
const NEIGHBOURS: usize = 30;
/// A session or order with more products than this is a crawler's or a wholesaler's, and says nothing.
const MAX_GROUP_SIZE: usize = 300;

/// Each product's neighbours with their cosines, best first.
pub type Neighbours = Rows<(u32, f32)>;

pub struct Mined {
    pub co_view: Neighbours,
    pub co_purchase: Neighbours,
    pub view_to_purchase: Neighbours,
}

/// Sets of products that were seen together, such as orders. One owner's groups follow each other.
#[derive(Default)]
struct Groups {
    /// Owners are numbered from one.
    owners: Vec<u32>,
    /// A pair is a product of a group's `from` and another of its `to`, or without that, of its `from`.
    from: Rows<u32>,
    to: Option<Rows<u32>>,
}

/// What a group's events share: their owner, and a hash of their session or order.
type GroupKey = (u64, u64);

impl Groups {
    /// Every two products of a group are a pair.
    fn undirected<'a>(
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
    fn views_to_purchases(activity: &[Activity], visit: impl Fn(&Activity) -> u64 + Sync + Send) -> Self {
        let mut lines: Vec<_> = activity.par_iter().map(|event| ((owner(event), visit(event)), event)).collect();
        let mut groups = Self::default();
        for (owner, members) in by_group(&mut lines) {
            let only = |kind| {
                let events = members.iter().map(|line| line.1).filter(move |event| event.kind == kind);
                events.map(|event| (event.product, Some(event.occasion.sequence())))
            };
            let last_purchase = only(Purchase).filter_map(|(_, when)| when).max();
            let first_view = only(View).filter_map(|(_, when)| when).min();
            let viewed = only(View).filter(|&(_, when)| last_purchase.is_none() || when <= last_purchase);
            let bought = only(Purchase).filter(|&(_, when)| when >= first_view);
            groups.push(owner, &distinct(viewed.map(|line| line.0)), Some(&distinct(bought.map(|line| line.0))));
        }
        groups
    }

    fn push(&mut self, owner: u32, from: &[u32], to: Option<&[u32]>) {
        if from.len().max(to.map_or(0, <[u32]>::len)) <= MAX_GROUP_SIZE {
            self.owners.push(owner);
            self.from.push(from.iter().copied());
            to.into_iter().for_each(|to| self.to.get_or_insert_default().push(to.iter().copied()));
        }
    }

    /// For each product of a side: its groups, and one over the root of its number of owners.
    fn inverted(&self, side: &Rows<u32>, products: usize) -> (Rows<(u32, u32)>, Vec<f32>) {
        let memberships = side.entries().map(|(group, &product)| (product, (self.owners[group as usize], group)));
        let groups = Rows::grouped(products, memberships);
        let weight = |groups: &[(u32, u32)]| (groups.chunk_by(|a, b| a.0 == b.0).count() as f32).sqrt().recip();
        let weights = groups.iter().map(weight).collect();
        (groups, weights)
    }

    /// An owner counts once for a pair, however many of their groups have it.
    fn neighbours(&self, products: usize) -> Neighbours {
        let (sources, source_weights) = self.inverted(&self.from, products);
        let target_weights = self.to.as_ref().map(|to| self.inverted(to, products).1);
        let (to, target_weights) =
            (self.to.as_ref().unwrap_or(&self.from), target_weights.as_ref().unwrap_or(&source_weights));
        let neighbours_of = |source: u32| {
            // For each target: how many owners had the pair, and the last of them.
            let mut support = Tally::<(u32, u32)>::new(products);
            for &(owner, group) in &sources[source] {
                for &target in &to[group] {
                    let (owners, last_owner) = support.entry(target);
                    *owners += u32::from(std::mem::replace(last_owner, owner) != owner);
                }
            }
            let weight = source_weights[source as usize];
            let mut scored = collect_where(support.entries().iter().map(|&(target, (owners, _))| {
                let cosine = owners as f32 * weight * target_weights[target as usize];
                ((target, cosine), (owners >= MIN_SUPPORT) & (target != source))
            }));
            keep_best(&mut scored, NEIGHBOURS);
            scored
        };
        (0..products as u32).into_par_iter().map(neighbours_of).collect::<Vec<_>>().into_iter().collect()
    }
}

/// How many events of one kind there are, and how many of them name a session or an order.
#[derive(Default)]
struct Census {
    events: usize,
    in_sessions: usize,
    in_orders: usize,
}

impl Census {
    /// Of views, and of purchases.
    fn take(activity: &[Activity]) -> [Self; 2] {
        let mut all = <[Self; 2]>::default();
        for Activity { kind, occasion, .. } in activity.iter().filter(|event| event.kind != Cart) {
            let own = &mut all[usize::from(*kind == Purchase)];
            own.events += 1;
            own.in_sessions += usize::from(occasion.session.is_some());
            own.in_orders += usize::from(occasion.order.is_some() || occasion.order_number.is_some());
        }
        all
    }
}

pub fn mine(activity: &[Activity], products: usize) -> Mined {
    let [views, purchases] = Census::take(activity);
    let of_kind = |kind| activity.par_iter().filter(move |event| event.kind == kind);

    let mut baskets = Groups::undirected(of_kind(Purchase), |event| hash(event.occasion.basket()));
    // A log that only dates its purchases may hardly ever have two on one day. Then the shopper is the basket.
    if purchases.in_orders == 0 && (baskets.from.values().len() as f64) < 1.2 * baskets.from.len() as f64 {
        baskets = Groups::undirected(of_kind(Purchase), |_| 0);
    }
    let co_purchase = { baskets }.neighbours(products);
    if views.events == 0 {
        let none: Neighbours = std::iter::repeat_n([], products).collect();
        return Mined { co_view: none.clone(), co_purchase, view_to_purchase: none };
    }
    let co_view = Groups::undirected(of_kind(View), |event| hash(event.occasion.session)).neighbours(products);
    // Orders often come from another system than views, without the session.
    let share_sessions = [views, purchases].iter().all(|census| 2 * census.in_sessions > census.events);
    let visit = |event: &Activity| if share_sessions { hash(event.occasion.session) } else { 0 };
    Mined { co_view, co_purchase, view_to_purchase: Groups::views_to_purchases(activity, visit).neighbours(products) }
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

fn distinct(products: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut products: Vec<_> = products.collect();
    products.sort_unstable();
    products.dedup();
    products
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU64;

    use standin_core::{Occasion, input::EventKind};

    use super::*;

    /// One session and order of a shopper, an event a second.
    fn visit(shopper: Option<u32>, number: u64, events: &[(EventKind, u32)]) -> Vec<Activity> {
        let id = NonZeroU64::new(1000 + number);
        let occasion =
            |second| Occasion { order: id, session: id, order_number: None, time: Some(number as i64 * 1000 + second) };
        events
            .iter()
            .zip(0..)
            .map(|(&(kind, product), second)| Activity { product, shopper, kind, occasion: occasion(second) })
            .collect()
    }

    fn pairs(neighbours: &Neighbours) -> Vec<(u32, u32)> {
        neighbours.entries().map(|(from, &(to, _))| (from, to)).collect()
    }

    #[test]
    fn two_shoppers_make_an_edge_of_each_type() {
        let events = [(View, 0), (View, 1), (Purchase, 1), (Purchase, 2), (View, 3)];
        let mined = mine(&[visit(Some(0), 0, &events), visit(None, 1, &events)].concat(), 4);
        assert_eq!(pairs(&mined.co_view), [(0, 1), (0, 3), (1, 0), (1, 3), (3, 0), (3, 1)]);
        assert_eq!(pairs(&mined.co_purchase), [(1, 2), (2, 1)]);
        assert_eq!(pairs(&mined.view_to_purchase), [(0, 1), (0, 2), (1, 2)]);
    }

    #[test]
    fn the_weight_is_the_cosine_of_the_shopper_sets() {
        let both = (0..2).map(|shopper| visit(Some(shopper), shopper.into(), &[(Purchase, 0), (Purchase, 1)]));
        let one = (2..8).map(|shopper| visit(Some(shopper), shopper.into(), &[(Purchase, 0)]));
        let (neighbour, cosine) = mine(&both.chain(one).flatten().collect::<Vec<_>>(), 2).co_purchase[0][0];
        assert_eq!(neighbour, 1);
        assert!((cosine - 2.0 / (8.0f32 * 2.0).sqrt()).abs() < 1e-6);
    }

    #[test]
    fn neither_one_busy_account_nor_two_crawlers_make_an_edge() {
        let regular = (0..50).map(|order| visit(Some(0), order, &[(Purchase, 0), (Purchase, 1)]));
        let everything: Vec<_> = (0..400).map(|product| (View, product)).collect();
        let crawlers = (1..3).map(|crawler| visit(Some(crawler), 50 + u64::from(crawler), &everything));
        let mined = mine(&regular.chain(crawlers).flatten().collect::<Vec<_>>(), 400);
        assert_eq!((pairs(&mined.co_purchase), pairs(&mined.co_view)), (vec![], vec![]));
    }
}
