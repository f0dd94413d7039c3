//! A shopper's history, summed up: the user features, the user-item features, and what the cross features read.

use foldhash::HashMap;
use standin_core::{
    History, Matrix, SECONDS_PER_DAY,
    model::{Clock, ItemTables},
};

use crate::{
    ModelRow, SparseAccumulator, features,
    math::{add_scaled, keep_best, normalise, rough_ln, rough_ln_1p},
    prefetch::prefetch,
};

/// What a purchase keeps of its weight with each later order. A product's long-term weight in a history is the root of
/// the sum over its purchases, in training and in serving.
pub const LONG_TERM_DECAY: f32 = 0.95;
/// Added to the total weight in GraphSAGE's mean over a shopper's products, which draws a short history toward zero.
pub const CONTEXT_SHRINKAGE: f32 = 2.0;
const MEDIUM_DECAY: f32 = 0.8;
const RECENT_DECAY: f32 = 0.5;
/// How many of the shopper's main products a title is compared with.
const MAIN_PRODUCTS: usize = 24;

features! {
    /// All zero for a product that the shopper never bought. Counts are logarithms.
    pub(super) struct UserItemFeatures;
    fn compute(purchases: &[&PastOrder], all_orders: usize) {
        let (first, last, count) = (purchases[0], purchases[purchases.len() - 1], purchases.len() as f32);
        let decayed_count = |weight: fn(&PastOrder) -> f32| rough_ln_1p(purchases.iter().map(|order| weight(order)).sum());
    } => {
        bought_before: f32 = 1.0,
        order_share: f32 = count / all_orders as f32,
        share_since_first: f32 = count / (first.orders_ago + 2.0),
        /// The orders since its last purchase, against the usual gap between two.
        overdue: f32 = if count > 1.0 {
            rough_ln((last.orders_ago + 1.0) * (count - 1.0) / (first.orders_ago - last.orders_ago))
        } else {
            0.0
        },
        count: f32 = rough_ln_1p(count),
        orders_since_first: f32 = rough_ln_1p(first.orders_ago),
        orders_since_last: f32 = rough_ln_1p(last.orders_ago),
        days_since_last: f32 = rough_ln_1p(last.days_ago),
        fast_decay: f32 = decayed_count(|order| order.recent_weight),
        medium_decay: f32 = decayed_count(|order| order.medium_weight),
        slow_decay: f32 = decayed_count(|order| order.long_term_weight),
        basket_share: f32 = decayed_count(|order| order.basket_share),
        short_time_decay: f32 = decayed_count(|order| order.short_time_weight),
        long_time_decay: f32 = decayed_count(|order| order.long_time_weight),
    }
}

features! {
    /// All but the share are logarithms.
    pub(super) struct UserFeatures;
    fn compute(history: &History<ModelRow>, orders: &[PastOrder], items: &[HistoryItem]) {
        // In a first order everything is new, so it says nothing of how much a shopper repeats.
        let weight = |order: usize| if order == 0 { 0.0 } else { orders[order].medium_weight };
        let new: f32 = items.iter().map(|item| weight(item.first_order as usize)).sum();
        let lines: f32 = history.orders.iter().enumerate().map(|(at, products)| weight(at) * products.len() as f32).sum();
        let repeats = (lines - new).max(0.0);
        let later_orders = (0..orders.len()).map(weight).sum::<f32>() + 0.5;
        let [first_days, last_days] = [orders.first(), orders.last()].map(|order| order.map_or(0.0, |order| order.days_ago));
    } => {
        orders: f32 = rough_ln_1p(orders.len() as f32),
        basket_size: f32 = rough_ln_1p(history.orders.values().len() as f32 / orders.len().max(1) as f32),
        repeat_share: f32 = (repeats + 0.5) / (lines + 2.0),
        new_per_order: f32 = rough_ln((new + 1.0) / later_orders),
        repeats_per_order: f32 = rough_ln((repeats + 0.3) / later_orders),
        days_since_last_order: f32 = rough_ln_1p(last_days),
        days_between_orders: f32 = rough_ln_1p((first_days - last_days).max(0.0) / (orders.len().max(2) - 1) as f32),
    }
}

features! {
    /// A value over the whole history, and over its latest orders.
    pub(super) struct ByHorizon {
        long_term: f32,
        recent: f32,
    }
}

/// One order, with what it adds to each of its products at several rates of decay.
struct PastOrder {
    orders_ago: f32,
    days_ago: f32,
    recent_weight: f32,
    medium_weight: f32,
    long_term_weight: f32,
    basket_share: f32,
    short_time_weight: f32,
    long_time_weight: f32,
}

/// One product of the history.
pub(super) struct HistoryItem {
    pub product: u32,
    pub count: f32,
    first_order: u32,
    pub weight: ByHorizon,
    pub features: UserItemFeatures,
}

#[derive(Clone, Copy, Default)]
pub(super) struct CategoryCounts {
    pub lines: f32,
    pub products: f32,
}

/// The history's weighted sums of the products' vectors, over one horizon.
pub(super) struct UserVectors {
    pub factors: Vec<f32>,
    pub context: Vec<f32>,
}

pub struct UserProfile {
    /// Ascending by product.
    pub(super) items: Vec<HistoryItem>,
    pub(super) features: UserFeatures,
    pub(super) lines: f32,
    pub(super) categories: HashMap<u32, CategoryCounts>,
    pub(super) total_weight: ByHorizon,
    pub(super) long_term: UserVectors,
    pub(super) recent: UserVectors,
    pub(super) title: Vec<f32>,
    pub(super) main_products: Vec<u32>,
    pub(super) log_price: Option<f32>,
}

/// A product's row in the tables. Those that are newer than the model share the last.
pub(super) fn table_row(tables: &ItemTables, product: u32) -> u32 {
    product.min(tables.facts.len() as u32 - 1)
}

impl UserProfile {
    pub fn new(tables: &ItemTables, history: &History<ModelRow>) -> Self {
        let orders = past_orders(history, tables.clock);
        let items = history_items(history, &orders);
        for row in items.iter().map(|item| table_row(tables, item.product)) {
            for vectors in [&tables.titles, &tables.factors, &tables.context_embeddings] {
                prefetch(&vectors[row]);
            }
        }
        let total_weight = ByHorizon {
            long_term: items.iter().map(|item| item.weight.long_term).sum(),
            recent: items.iter().map(|item| item.weight.recent).sum(),
        };
        let sum_of = |vectors: &Matrix, horizon: fn(ByHorizon) -> f32, divisor: f32| {
            let mut sum = vec![0.0; vectors.width()];
            for item in &items {
                add_scaled(&mut sum, &vectors[table_row(tables, item.product)], horizon(item.weight) / divisor);
            }
            sum
        };
        let vectors = |horizon: fn(ByHorizon) -> f32| UserVectors {
            factors: sum_of(&tables.factors, horizon, 1.0),
            context: sum_of(&tables.context_embeddings, horizon, horizon(total_weight) + CONTEXT_SHRINKAGE),
        };
        let mut title = sum_of(&tables.titles, |weight| weight.long_term, total_weight.long_term);
        if !items.is_empty() {
            add_scaled(&mut title, &tables.average_title, -1.0);
        }
        normalise(&mut title);

        let mut categories = HashMap::<u32, CategoryCounts>::default();
        let (mut price_weight, mut price_sum) = (0.0, 0.0);
        for item in &items {
            let facts = tables.facts[table_row(tables, item.product) as usize];
            if let Some(category) = facts.category {
                let counts = categories.entry(category).or_default();
                counts.lines += item.count;
                counts.products += 1.0;
            }
            if let Some(log_price) = facts.log_price {
                price_weight += item.weight.long_term;
                price_sum += item.weight.long_term * log_price;
            }
        }
        let mut main = items.iter().map(|item| (item.product, item.weight.long_term)).collect();
        keep_best(&mut main, MAIN_PRODUCTS);

        Self {
            features: UserFeatures::compute(history, &orders, &items),
            lines: history.orders.values().len() as f32,
            categories,
            total_weight,
            long_term: vectors(|weight| weight.long_term),
            recent: vectors(|weight| weight.recent),
            title,
            main_products: main.into_iter().map(|(product, _)| product).collect(),
            log_price: (price_weight > 0.0).then(|| price_sum / price_weight),
            items,
        }
    }

    pub(super) fn item(&self, product: u32) -> Option<&HistoryItem> {
        self.items.binary_search_by_key(&product, |item| item.product).ok().map(|at| &self.items[at])
    }

    pub fn has_bought(&self, product: u32) -> bool {
        self.item(product).is_some()
    }

    pub fn products(&self) -> impl ExactSizeIterator<Item = u32> {
        self.items.iter().map(|item| item.product)
    }

    pub(super) fn weights_by_row(&self, tables: &ItemTables) -> SparseAccumulator<ByHorizon> {
        let mut weights = SparseAccumulator::new(tables.facts.len());
        self.items.iter().for_each(|item| *weights.entry(table_row(tables, item.product)) = item.weight);
        weights
    }
}

fn past_orders(history: &History<ModelRow>, clock: Option<Clock>) -> Vec<PastOrder> {
    // An order that is newer than the model moves this shopper's clock forward.
    let now = clock.map(|clock| history.times.iter().flatten().copied().fold(clock.now, i64::max));
    let mut orders = Vec::with_capacity(history.len());
    for (position, (products, time)) in history.orders.iter().zip(&history.times).enumerate() {
        let orders_ago = (history.len() - 1 - position) as f32;
        let seconds = now.zip(*time).map(|(now, time)| (now - time) as f32);
        let periods_ago = seconds.zip(clock).map_or(orders_ago, |(seconds, clock)| seconds / clock.period);
        orders.push(PastOrder {
            orders_ago,
            days_ago: seconds.unwrap_or(0.0) / SECONDS_PER_DAY as f32,
            recent_weight: RECENT_DECAY.powf(orders_ago),
            medium_weight: MEDIUM_DECAY.powf(orders_ago),
            long_term_weight: LONG_TERM_DECAY.powf(orders_ago),
            basket_share: 10.0 * 0.9f32.powf(orders_ago) / products.len() as f32,
            short_time_weight: (-periods_ago / 2.0).exp2(),
            long_time_weight: (-periods_ago / 8.0).exp2(),
        });
    }
    orders
}

fn history_items(history: &History<ModelRow>, orders: &[PastOrder]) -> Vec<HistoryItem> {
    let mut lines: Vec<(u32, u32)> = history.orders.entries().map(|(order, product)| (product.0, order)).collect();
    lines.sort_unstable_by_key(|&(product, order)| u64::from(product) << 32 | u64::from(order));
    let mut purchases = Vec::new();
    let item = |lines: &[(u32, u32)]| {
        let (product, first_order) = lines[0];
        purchases.clear();
        purchases.extend(lines.iter().map(|&(_, order)| &orders[order as usize]));
        let weight = ByHorizon {
            long_term: purchases.iter().map(|order| order.long_term_weight).sum::<f32>().sqrt(),
            recent: purchases[purchases.len() - 1].recent_weight,
        };
        let features = UserItemFeatures::compute(&purchases, orders.len());
        HistoryItem { product, count: lines.len() as f32, first_order, weight, features }
    };
    lines.chunk_by(|a, b| a.0 == b.0).map(item).collect()
}
