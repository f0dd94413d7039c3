//! Stored events in compact form, and a shopper's orders made from them.

use std::num::NonZeroU64;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{Rows, input::EventKind};

pub const SECONDS_PER_DAY: i64 = 86_400;

/// One event. `product` and `shopper` are positions in lists that the holder keeps.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Activity {
    pub product: u32,
    pub shopper: Option<u32>,
    pub kind: EventKind,
    pub occasion: Occasion,
}

/// When, and in which order and session, an event took place. The ids are hashed.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Occasion {
    pub order: Option<NonZeroU64>,
    pub session: Option<NonZeroU64>,
    pub order_number: Option<i32>,
    /// Seconds since 1970.
    pub time: Option<i64>,
}

/// What one shopper's purchases share when they are one order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Basket {
    Order(NonZeroU64),
    Numbered(i32),
    Session(NonZeroU64),
    Day(i64),
}

impl Occasion {
    pub fn basket(&self) -> Basket {
        let known = self.order.map(Basket::Order).or(self.order_number.map(Basket::Numbered));
        known.or(self.session.map(Basket::Session)).unwrap_or(Basket::Day(self.time.unwrap_or(0) / SECONDS_PER_DAY))
    }

    /// Sorts a shopper's events from first to last. Undated ones come before dated ones.
    pub fn sequence(&self) -> (Option<i64>, Option<i32>) {
        (self.time, self.order_number)
    }
}

/// A shopper's orders, oldest first. `P` is how its holder numbers products.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History<P = u32> {
    /// Each order's distinct products, ascending.
    pub orders: Rows<P>,
    pub times: Vec<Option<i64>>,
}

impl<P: Copy + Default + Ord> History<P> {
    pub fn from_purchases(purchases: impl IntoIterator<Item = (Occasion, P)>) -> Self {
        let mut baskets = HashMap::<_, (_, Vec<P>)>::default();
        for (occasion, product) in purchases {
            let (start, products) = baskets.entry(occasion.basket()).or_insert((occasion.sequence(), Vec::new()));
            *start = occasion.sequence().min(*start);
            products.push(product);
        }
        let mut baskets: Vec<_> = baskets.into_iter().collect();
        baskets.sort_unstable_by_key(|&(basket, (start, _))| (start, basket));
        let mut history = Self::default();
        for (_, ((time, _), mut products)) in baskets {
            products.sort_unstable();
            products.dedup();
            history.orders.push(products);
            history.times.push(time);
        }
        history
    }

    pub fn len(&self) -> usize {
        self.orders.len()
    }

    pub fn is_empty(&self) -> bool {
        self.orders.is_empty()
    }

    /// The history as it was after `count` orders.
    pub fn first(&self, count: usize) -> Self {
        let orders = self.orders.iter().take(count).map(|order| order.iter().copied()).collect();
        Self { orders, times: self.times.iter().take(count).copied().collect() }
    }

    /// The same orders in another numbering of the products.
    pub fn renumbered<Q: Ord>(&self, number: impl Fn(P) -> Q) -> History<Q> {
        let order = |products: &[P]| {
            let mut products: Vec<Q> = products.iter().copied().map(&number).collect();
            products.sort_unstable();
            products
        };
        History { orders: self.orders.iter().map(order).collect(), times: self.times.clone() }
    }

    /// Every product bought, ascending.
    pub fn products(&self) -> Vec<P> {
        let mut products = self.orders.values().to_vec();
        products.sort_unstable();
        products.dedup();
        products
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn purchases_without_an_order_id_make_one_order_a_day() {
        let at = |time| Occasion { time: Some(time), ..Occasion::default() };
        let history = History::from_purchases([(at(SECONDS_PER_DAY + 5), 7), (at(60), 2), (at(30), 1), (at(90), 2)]);
        assert_eq!(history.orders.iter().collect::<Vec<_>>(), [&[1, 2][..], &[7]]);
        assert_eq!(history.times, [Some(30), Some(SECONDS_PER_DAY + 5)]);
    }
}
