//! A shopper's history, summed up for the pair features.

use foldhash::HashMap;
use standin_core::{
    History, SECONDS_PER_DAY,
    model::{Clock, ProductTables},
};

use crate::{
    math::{add_scaled, keep_best, normalise, rough_ln, rough_ln_1p},
    prefetch::prefetch,
};

pub(super) const OWN_FEATURES: usize = 14;
pub(super) const SHOPPER_FEATURES: usize = 7;
/// How many of the shopper's main products a title is compared with.
const MAIN_PRODUCTS: usize = 24;

/// One product of the history.
#[derive(Clone, Copy)]
pub(super) struct Habit {
    pub product: u32,
    pub count: f32,
    /// Its weight in the shopper's lasting taste, and in their latest.
    pub weights: [f32; 2],
    pub features: [f32; OWN_FEATURES],
}

#[derive(Clone, Copy, Default)]
pub(super) struct CategoryHabit {
    pub lines: f32,
    pub products: f32,
}

pub struct Habits {
    /// Ascending by product.
    pub(super) habits: Vec<Habit>,
    pub(super) features: [f32; SHOPPER_FEATURES],
    pub(super) lines: f32,
    pub(super) categories: HashMap<u32, CategoryHabit>,
    /// The sums of the two weights.
    pub(super) weights: [f32; 2],
    /// Lasting and latest, each.
    pub(super) factors: [Vec<f32>; 2],
    pub(super) tastes: [Vec<f32>; 2],
    pub(super) title: Vec<f32>,
    pub(super) main_products: Vec<u32>,
    pub(super) log_price: Option<f32>,
}

/// A product's row in the tables.
pub(super) fn row(tables: &ProductTables, product: u32) -> u32 {
    product.min(tables.facts.len() as u32 - 1)
}

/// What one order adds to each of its products.
#[derive(Clone, Copy)]
struct Order {
    back: f32,
    days_ago: f32,
    /// Decayed by orders at three rates, by basket size, and by time at two rates.
    decayed: [f32; 6],
}

impl Habits {
    pub fn new(tables: &ProductTables, history: &History) -> Self {
        let orders = describe_orders(history, tables.clock);
        let mut lines: Vec<(u32, u32)> = history.orders.entries().map(|(order, &product)| (product, order)).collect();
        lines.sort_unstable_by_key(|&(product, order)| u64::from(product) << 32 | u64::from(order));
        let by_product = || lines.chunk_by(|a, b| a.0 == b.0);
        let habit = |lines: &[(u32, u32)]| {
            let vectors = [&tables.titles, &tables.factors, &tables.tastes];
            vectors.into_iter().for_each(|vectors| prefetch(&vectors[row(tables, lines[0].0)]));
            Habit::new(lines, &orders)
        };
        let habits: Vec<_> = by_product().map(habit).collect();

        let sum_of = |vectors: &standin_core::Matrix, kind: usize, total: f32| {
            let mut sum = vec![0.0; vectors.width()];
            habits.iter().for_each(|habit| {
                add_scaled(&mut sum, &vectors[row(tables, habit.product)], habit.weights[kind] / total)
            });
            sum
        };
        let weights = [0, 1].map(|kind| habits.iter().map(|habit| habit.weights[kind]).sum::<f32>());
        let mut title = sum_of(&tables.titles, 0, weights[0]);
        add_scaled(&mut title, &tables.average_title, if habits.is_empty() { 0.0 } else { -1.0 });
        normalise(&mut title);

        let facts = |habit: &Habit| tables.facts[row(tables, habit.product) as usize];
        let mut categories = HashMap::<u32, CategoryHabit>::default();
        for (habit, category) in habits.iter().filter_map(|habit| Some((habit, facts(habit).category?))) {
            let sums = categories.entry(category).or_default();
            *sums = CategoryHabit { lines: sums.lines + habit.count, products: sums.products + 1.0 };
        }
        let priced = habits.iter().filter_map(|habit| Some((habit.weights[0], facts(habit).log_price?)));
        let (price_weight, price_sum) =
            priced.fold((0.0, 0.0), |sums, (weight, price)| (sums.0 + weight, sums.1 + weight * price));
        let mut main: Vec<_> = habits.iter().map(|habit| (habit.product, habit.weights[0])).collect();
        keep_best(&mut main, MAIN_PRODUCTS);

        Self {
            features: shopper_features(history, &orders, by_product().map(|lines| lines[0].1)),
            lines: lines.len() as f32,
            categories,
            weights,
            factors: [0, 1].map(|kind| sum_of(&tables.factors, kind, 1.0)),
            // GraphSAGE's mean over the shopper's neighbours, drawn toward zero when they are few.
            tastes: [0, 1].map(|kind| sum_of(&tables.tastes, kind, weights[kind] + 2.0)),
            title,
            main_products: main.into_iter().map(|(product, _)| product).collect(),
            log_price: (price_weight > 0.0).then(|| price_sum / price_weight),
            habits,
        }
    }

    pub(super) fn of(&self, product: u32) -> Option<&Habit> {
        self.habits.binary_search_by_key(&product, |habit| habit.product).ok().map(|at| &self.habits[at])
    }

    pub fn has_bought(&self, product: u32) -> bool {
        self.of(product).is_some()
    }

    pub fn products(&self) -> impl ExactSizeIterator<Item = u32> {
        self.habits.iter().map(|habit| habit.product)
    }
}

fn describe_orders(history: &History, clock: Option<Clock>) -> Vec<Order> {
    // An order that is newer than the model moves this shopper's clock forward.
    let now = clock.map(|clock| history.times.iter().flatten().copied().fold(clock.now, i64::max));
    let order = |(position, (products, time)): (usize, (&[u32], &Option<i64>))| {
        let back = (history.len() - 1 - position) as f32;
        let seconds = now.zip(*time).map(|(now, time)| (now - time) as f32);
        let age = seconds.zip(clock).map_or(back, |(seconds, clock)| seconds / clock.period);
        let [fast, medium, slow, by_size] = [0.5f32, 0.8, 0.95, 0.9].map(|rate| rate.powf(back));
        let decayed =
            [fast, medium, slow, 10.0 * by_size / products.len() as f32, (-age / 2.0).exp2(), (-age / 8.0).exp2()];
        Order { back, days_ago: seconds.unwrap_or(0.0) / SECONDS_PER_DAY as f32, decayed }
    };
    history.orders.iter().zip(&history.times).enumerate().map(order).collect()
}

impl Habit {
    /// `lines` are the product with each order that had it, oldest first.
    fn new(lines: &[(u32, u32)], orders: &[Order]) -> Self {
        let order = |line: &(u32, u32)| orders[line.1 as usize];
        let (first, last, count) = (order(&lines[0]), order(&lines[lines.len() - 1]), lines.len() as f32);
        let sums: [f32; 6] = std::array::from_fn(|rate| lines.iter().map(|line| order(line).decayed[rate]).sum());
        let overdue =
            if count > 1.0 { rough_ln((last.back + 1.0) * (count - 1.0) / (first.back - last.back)) } else { 0.0 };
        let mut features = [0.0; OWN_FEATURES];
        features[..4].copy_from_slice(&[1.0, count / orders.len() as f32, count / (first.back + 2.0), overdue]);
        let counts = [count, first.back, last.back, last.days_ago].into_iter().chain(sums);
        features[4..].iter_mut().zip(counts).for_each(|(feature, count)| *feature = rough_ln_1p(count));
        Self { product: lines[0].0, count, weights: [sums[2].sqrt(), last.decayed[0]], features }
    }
}

/// `first_orders` names, for each product, the order in which it was new to the shopper.
fn shopper_features(
    history: &History,
    orders: &[Order],
    first_orders: impl Iterator<Item = u32>,
) -> [f32; SHOPPER_FEATURES] {
    // In a first order everything is new, so it says nothing of how much a shopper repeats.
    let weight = |order: usize| if order == 0 { 0.0 } else { orders[order].decayed[1] };
    let new: f32 = first_orders.map(|order| weight(order as usize)).sum();
    let lines: f32 =
        history.orders.iter().enumerate().map(|(order, products)| weight(order) * products.len() as f32).sum();
    let (later_orders, repeats) = ((0..orders.len()).map(weight).sum::<f32>() + 0.5, (lines - new).max(0.0));
    let [first_days, last_days] =
        [orders.first(), orders.last()].map(|order| order.map_or(0.0, |order| order.days_ago));
    [
        rough_ln_1p(orders.len() as f32),
        rough_ln_1p(history.orders.values().len() as f32 / orders.len().max(1) as f32),
        (repeats + 0.5) / (lines + 2.0),
        rough_ln((new + 1.0) / later_orders),
        rough_ln((repeats + 0.3) / later_orders),
        rough_ln_1p(last_days),
        rough_ln_1p((first_days - last_days).max(0.0) / (orders.len().max(2) - 1) as f32),
    ]
}
