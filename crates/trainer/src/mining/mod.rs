//! Product-to-product edges from events: pairs rank by the cosine of their sets of shoppers.

mod groups;
mod pairs;

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use groups::Groups;
pub use pairs::Neighbours;
use rayon::prelude::*;
use standin_core::{
    Activity,
    input::EventKind::{self, Purchase, View},
};

pub struct Mined {
    pub co_view: Neighbours,
    pub co_purchase: Neighbours,
    pub view_to_purchase: Neighbours,
}

/// How many events of one kind there are, and how many of them name a session or an order.
#[derive(Default)]
struct EventCounts {
    events: usize,
    in_sessions: usize,
    in_orders: usize,
}

impl EventCounts {
    fn of(activity: &[Activity], kind: EventKind) -> Self {
        let mut own = Self::default();
        for Activity { occasion, .. } in activity.iter().filter(|event| event.kind == kind) {
            own.events += 1;
            own.in_sessions += usize::from(occasion.session.is_some());
            own.in_orders += usize::from(occasion.order.is_some() || occasion.order_number.is_some());
        }
        own
    }
}

pub fn mine(activity: &[Activity], products: usize) -> Mined {
    let [views, purchases] = [View, Purchase].map(|kind| EventCounts::of(activity, kind));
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
    let share_sessions = [views, purchases].iter().all(|counts| 2 * counts.in_sessions > counts.events);
    let visit = |event: &Activity| if share_sessions { hash(event.occasion.session) } else { 0 };
    Mined { co_view, co_purchase, view_to_purchase: Groups::views_to_purchases(activity, visit).neighbours(products) }
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU64;

    use standin_core::Occasion;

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
