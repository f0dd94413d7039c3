//! Product-to-product edges from events: pairs rank by the cosine of their sets of shoppers.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use rayon::prelude::*;
use standin_core::{Activity, Rows, input::EventKind};
use standin_engine::{Tally, math::keep_best};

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
pub struct Groups {
    owners: Vec<u64>,
    /// A pair is a product of a group's `from` and another of its `to`.
    from: Rows<u32>,
    to: Rows<u32>,
}

impl Groups {
    pub fn push(&mut self, owner: u64, from: &[u32], to: &[u32]) {
        if from.len().max(to.len()) <= MAX_GROUP_SIZE {
            self.owners.push(owner);
            self.from.push(from.iter().copied());
            self.to.push(to.iter().copied());
        }
    }

    /// An owner counts once for a pair, however many of their groups have it.
    pub fn neighbours(&self, products: usize, count: usize, min_support: u32) -> Neighbours {
        let groups_of =
            |side: &Rows<u32>| Rows::grouped(products, side.entries().map(|(group, &product)| (product, group)));
        let owner_count = |groups: &[u32]| {
            groups.chunk_by(|&a, &b| self.owners[a as usize] == self.owners[b as usize]).count() as f32
        };
        let target_weights: Vec<f32> =
            groups_of(&self.to).iter().map(|groups| owner_count(groups).sqrt().recip()).collect();
        let sources = groups_of(&self.from);
        let neighbours_of = |source: u32| {
            // For each target: how many owners had the pair, and the last of them.
            let mut support = Tally::<(u32, u32)>::new(products);
            let by_owner = sources[source].chunk_by(|&a, &b| self.owners[a as usize] == self.owners[b as usize]);
            for (groups, turn) in by_owner.zip(1..) {
                for &target in groups.iter().flat_map(|&group| &self.to[group]) {
                    let (owners, last_turn) = support.entry(target);
                    *owners += u32::from(std::mem::replace(last_turn, turn) != turn);
                }
            }
            let weight = owner_count(&sources[source]).sqrt().recip();
            let supported =
                support.entries().iter().filter(|&&(target, (owners, _))| owners >= min_support && target != source);
            let mut scored = supported
                .map(|&(target, (owners, _))| (target, owners as f32 * weight * target_weights[target as usize]))
                .collect();
            keep_best(&mut scored, count);
            scored.shrink_to_fit();
            scored
        };
        (0..products as u32).into_par_iter().map(neighbours_of).collect::<Vec<_>>().into_iter().collect()
    }
}

pub fn mine(activity: &[Activity], products: usize) -> Mined {
    let neighbours = |groups: Groups| groups.neighbours(products, NEIGHBOURS, MIN_SUPPORT);
    let of_kind = |kind| activity.par_iter().filter(move |event| event.kind == kind);
    let all_with_all = |events: &[&Activity]| (distinct(events.iter()), distinct(events.iter()));

    let by_order = grouped(of_kind(EventKind::Purchase), |event| hash(event.occasion.basket()), all_with_all);
    // A log that only dates its purchases may hardly ever have two on one day. Then the shopper is the basket.
    let has_baskets = by_order.from.values().len() as f64 >= 1.2 * by_order.from.len() as f64
        || of_kind(EventKind::Purchase)
            .any(|event| event.occasion.order.is_some() || event.occasion.order_number.is_some());
    let co_purchase =
        neighbours(if has_baskets { by_order } else { grouped(of_kind(EventKind::Purchase), |_| 0, all_with_all) });
    let co_view = neighbours(grouped(of_kind(EventKind::View), |event| hash(event.occasion.session), all_with_all));

    // Orders often come from another system than views, without the session.
    let in_sessions = [EventKind::View, EventKind::Purchase]
        .map(|kind| 2 * of_kind(kind).filter(|event| event.occasion.session.is_some()).count() > of_kind(kind).count());
    let visit = |event: &Activity| if in_sessions == [true; 2] { hash(event.occasion.session) } else { 0 };
    let has_views = of_kind(EventKind::View).any(|_| true);
    let visits = grouped(activity.par_iter().filter(|_| has_views), visit, |events| {
        let only = |kind| events.iter().filter(move |event| event.kind == kind);
        let last_purchase = only(EventKind::Purchase).map(|event| event.occasion.sequence()).max();
        let first_view = only(EventKind::View).map(|event| event.occasion.sequence()).min();
        let viewed =
            only(EventKind::View).filter(|view| last_purchase.is_none_or(|last| view.occasion.sequence() <= last));
        let bought = only(EventKind::Purchase).filter(|purchase| Some(purchase.occasion.sequence()) >= first_view);
        (distinct(viewed), distinct(bought))
    });
    Mined { co_view, co_purchase, view_to_purchase: neighbours(visits) }
}

/// Splits each shopper's events by `key`. A guest's session or order is its own shopper.
fn grouped<'a>(
    events: impl ParallelIterator<Item = &'a Activity>,
    key: impl Fn(&Activity) -> u64 + Sync + Send,
    sides: impl Fn(&[&Activity]) -> (Vec<u32>, Vec<u32>),
) -> Groups {
    let owner = |event: &Activity| match (event.shopper, event.occasion.session.or(event.occasion.order)) {
        (Some(shopper), _) => shopper.into(),
        (None, guest) => guest.map_or(0, u64::from),
    };
    let mut keyed: Vec<_> = events.map(|event| (owner(event), key(event), event)).collect();
    keyed.par_sort_unstable_by_key(|&(owner, key, _)| (owner, key));
    let mut groups = Groups::default();
    for members in keyed.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let (from, to) = sides(&members.iter().map(|member| member.2).collect::<Vec<_>>());
        groups.push(members[0].0, &from, &to);
    }
    groups
}

fn distinct<'a>(events: impl Iterator<Item = &'a &'a Activity>) -> Vec<u32> {
    let mut products: Vec<_> = events.map(|event| event.product).collect();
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

    use standin_core::Occasion;

    use super::*;
    use EventKind::{Purchase, View};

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
