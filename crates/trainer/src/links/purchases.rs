//! A log's purchases, summed up by shopper and by product.

use itertools::Itertools;
use standin_core::Rows;
use standin_engine::links::LONG_TERM_DECAY;

use super::order_log::OrderLog;

/// One product of one shopper.
#[derive(Clone, Copy, Default)]
pub struct Purchased {
    pub product: u32,
    /// Its long-term weight in the shopper's history.
    pub weight: f32,
    pub last_age: f32,
}

/// Sums over a product's purchases. The short, medium and long sums decay by half in 0.5, 2 and 8 periods.
#[derive(Clone, Copy, Default)]
pub struct Sales {
    pub first_purchases_short: f32,
    pub first_purchases_medium: f32,
    pub first_purchases_long: f32,
    pub purchases_short: f32,
    pub purchases_medium: f32,
    pub buyers: f32,
    /// Buyers count the less, the more products they buy.
    pub selective_buyers: f32,
    pub lines: f32,
    /// The orders that followed a purchase of it, and how many of those had it again.
    pub chances: f32,
    pub repeats: f32,
}

/// Gives the products of each shopper who has any, and each product's sales.
pub fn count(log: &OrderLog, products: usize) -> (Rows<Purchased>, Vec<Sales>) {
    let (mut purchases, mut all_sales) = (Rows::default(), vec![Sales::default(); products]);
    for history in log.histories.iter().filter(|history| !history.is_empty()) {
        let ages = (0..history.len()).map(|order| log.age(history, order)).collect_vec();
        let decayed = |order: usize, half_life: f32| (-ages[order] / half_life).exp2();
        let lines =
            history.orders.entries().map(|(order, &product)| (product, order as usize)).sorted_unstable().collect_vec();
        let by_product = lines.chunk_by(|a, b| a.0 == b.0).collect_vec();
        purchases.push(by_product.iter().map(|lines| {
            let ((product, first), (_, last), count) = (lines[0], lines[lines.len() - 1], lines.len() as f32);
            let orders = || lines.iter().map(|&(_, order)| order);
            let sales = &mut all_sales[product as usize];
            sales.first_purchases_short += decayed(first, 0.5);
            sales.first_purchases_medium += decayed(first, 2.0);
            sales.first_purchases_long += decayed(first, 8.0);
            for order in orders() {
                sales.purchases_short += decayed(order, 0.5);
                sales.purchases_medium += decayed(order, 2.0);
            }
            sales.buyers += 1.0;
            sales.selective_buyers += 50.0 / (by_product.len() as f32 + 10.0);
            sales.lines += count;
            // Each buyer counts once, however loyal.
            sales.chances += orders().filter(|order| order + 1 < history.len()).count() as f32 / count;
            sales.repeats += orders().tuple_windows().filter(|&(order, next)| next == order + 1).count() as f32 / count;
            let long_term: f32 = orders().map(|order| LONG_TERM_DECAY.powi((history.len() - 1 - order) as i32)).sum();
            Purchased { product, weight: long_term.sqrt(), last_age: ages[last] }
        }));
    }
    (purchases, all_sales)
}
