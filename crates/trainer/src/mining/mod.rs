//! Product-to-product edges from events: pairs rank by the cosine of their sets of shoppers.

mod groups;
mod pairs;

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use groups::Groups;
pub use pairs::Neighbours;
use rayon::prelude::*;
use standin_core::{
    Activity, History,
    input::EventKind::{self, Cart, Purchase, View},
};

pub struct Mined {
    pub co_view: Neighbours,
    pub co_purchase: Neighbours,
    pub view_to_purchase: Neighbours,
    pub cart_to_purchase: Neighbours,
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
    let [views, carts, purchases] = [View, Cart, Purchase].map(|kind| EventCounts::of(activity, kind));
    let of_kind = |kind| activity.par_iter().filter(move |event| event.kind == kind);

    let mut baskets = Groups::undirected(of_kind(Purchase), |event| hash(event.occasion.basket()));
    // A log that only dates its purchases may hardly ever have two on one day. Then the shopper is the basket.
    if purchases.in_orders == 0 && (baskets.from.values().len() as f64) < 1.2 * baskets.from.len() as f64 {
        baskets = Groups::undirected(of_kind(Purchase), |_| 0);
    }
    let co_purchase = { baskets }.neighbours(products);
    // Orders often come from another system than views and carts, without the session.
    let visit = |earlier: &EventCounts| {
        let share_sessions = [earlier, &purchases].iter().all(|counts| 2 * counts.in_sessions > counts.events);
        move |event: &Activity| if share_sessions { hash(event.occasion.session) } else { 0 }
    };
    let if_any = |counts: &EventCounts, groups: &dyn Fn() -> Groups| match counts.events {
        0 => std::iter::repeat_n([], products).collect(),
        _ => groups().neighbours(products),
    };
    Mined {
        co_view: if_any(&views, &|| Groups::undirected(of_kind(View), |event| hash(event.occasion.session))),
        co_purchase,
        view_to_purchase: if_any(&views, &|| Groups::views_to_purchases(activity, visit(&views))),
        cart_to_purchase: if_any(&carts, &|| Groups::carts_to_purchases(activity, visit(&carts))),
    }
}

pub fn switches(histories: &[History], products: usize) -> Neighbours {
    Groups::switches(histories).neighbours(products)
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
    fn what_is_dropped_from_a_cart_or_between_orders_leads_to_what_is_taken_up() {
        let events = [(Cart, 0), (Cart, 1), (Purchase, 1)];
        let mined = mine(&[visit(Some(0), 0, &events), visit(Some(1), 1, &events)].concat(), 2);
        assert_eq!(pairs(&mined.cart_to_purchase), [(0, 1)]);
        let history = History { orders: [[0, 1], [0, 2]].into_iter().collect(), times: vec![None; 2] };
        assert_eq!(pairs(&switches(&[history.clone(), history], 3)), [(1, 2)]);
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
