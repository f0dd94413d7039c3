//! The products that are worth ranking for a shopper.

use itertools::Itertools;
use standin_core::model::ItemTables;

use super::{
    features::NEIGHBOUR_SCALE,
    user::{UserProfile, table_row},
};
use crate::{
    SparseAccumulator,
    math::{dot, keep_best, rough_ln_1p},
    prefetch::prefetch,
};

/// How far a search for a shopper's products goes.
#[derive(Clone, Copy, PartialEq)]
pub struct Depth {
    /// How many products it puts forward from the history, and how many from outside it.
    bought: usize,
    new: usize,
    /// The new ones are chosen among this many trending products, and the nearest neighbours of the shopper's main ones.
    trending: usize,
    seeds: usize,
    neighbours_per_seed: usize,
    /// How many times likelier than its best new product a product that it missed may be.
    safety_factor: f32,
}

/// A short list is mostly repeat purchases, which the first depth finds at a fraction of the last one's cost.
pub const DEPTHS: [Depth; 3] = [
    Depth { bought: 40, new: 8, trending: 16, seeds: 8, neighbours_per_seed: 8, safety_factor: 2.5 },
    Depth { bought: 200, new: 48, trending: 80, seeds: 24, neighbours_per_seed: 16, safety_factor: 1.2 },
    Depth::FULL,
];

impl Depth {
    pub const FULL: Self =
        Self { bought: usize::MAX, new: 300, trending: 300, seeds: 60, neighbours_per_seed: 30, safety_factor: 0.0 };
}

/// Scores what a search of this depth retrieves, and leaves out whatever a product that it missed may beat.
pub(super) fn likely(
    user: &UserProfile,
    tables: &ItemTables,
    depth: Depth,
    scored: impl Fn(&[u32]) -> Vec<(u32, f32)>,
) -> Vec<(u32, f32)> {
    let bought = heaviest_items(user, depth.bought);
    let new = first_purchase_candidates(user, tables, &bought, depth);
    let mut likely = scored(&bought.iter().chain(&new).map(|&(product, _)| product).collect_vec());
    let (bought, new) = likely.split_at(bought.len());
    // The last quarter of what was taken from the history stands for the rest of it.
    let weakest = if bought.len() < user.items.len() { &bought[bought.len() / 4 * 3..] } else { &[] };
    let best = |entries: &[(u32, f32)]| entries.iter().map(|&(_, probability)| probability).fold(0.0, f32::max);
    // A search that met no new product knows nothing of them.
    let threshold = best(weakest).max(depth.safety_factor * if new.is_empty() { 1.0 } else { best(new) });
    likely.retain(|&(_, probability)| probability > threshold);
    likely
}

/// For each product, a score that costs a small part of its probability. The history scores above all else.
pub(super) fn scores(user: &UserProfile, tables: &ItemTables, products: &[u32]) -> Vec<f32> {
    let closeness = closeness(tables, &heaviest_items(user, Depth::FULL.seeds), Depth::FULL);
    let own = user.weights_by_row(tables);
    let score = |&product: &u32| {
        let row = table_row(tables, product);
        // Products that are newer than the model share a row, so that alone does not tell.
        let is_own = own.contains(row) && user.has_bought(product);
        if is_own { f32::INFINITY } else { first_purchase_score(user, tables, &closeness, row) }
    };
    products.iter().map(score).collect()
}

/// With their weights, the heaviest first.
fn heaviest_items(user: &UserProfile, count: usize) -> Vec<(u32, f32)> {
    let mut bought = user.items.iter().map(|item| (item.product, item.weight.long_term + item.weight.recent)).collect();
    keep_best(&mut bought, count);
    bought
}

/// Products outside the history, best first.
fn first_purchase_candidates(
    user: &UserProfile,
    tables: &ItemTables,
    bought: &[(u32, f32)],
    depth: Depth,
) -> Vec<(u32, f32)> {
    let mut closeness = closeness(tables, bought, depth);
    tables.trending.iter().take(depth.trending).for_each(|&product| _ = closeness.insert(product));
    let own = user.weights_by_row(tables);
    let pool = closeness.entries().iter().map(|&(row, _)| row).filter(|&row| !own.contains(row));
    pool.clone().for_each(|row| prefetch(&tables.target_embeddings[row]));
    let mut new = pool.map(|row| (row, first_purchase_score(user, tables, &closeness, row))).collect();
    keep_best(&mut new, depth.new);
    new
}

#[inline]
fn first_purchase_score(user: &UserProfile, tables: &ItemTables, closeness: &SparseAccumulator, row: u32) -> f32 {
    let nearness = rough_ln_1p(NEIGHBOUR_SCALE * closeness.get(row) / 4.0);
    tables.trends[row as usize] + nearness + 0.5 * dot(&user.long_term.context, &tables.target_embeddings[row])
}

/// How near products are to the first of the `bought` ones.
fn closeness(tables: &ItemTables, bought: &[(u32, f32)], depth: Depth) -> SparseAccumulator {
    let seeds = &bought[..bought.len().min(depth.seeds)];
    let total: f32 = seeds.iter().map(|&(_, weight)| weight).sum();
    let mut closeness = SparseAccumulator::<f32>::new(tables.facts.len());
    let lists = itertools::iproduct!(tables.neighbours.all(), seeds).map(|(neighbours, &(seed, weight))| {
        let all = &neighbours[table_row(tables, seed)];
        (&all[..all.len().min(depth.neighbours_per_seed)], weight)
    });
    lists.clone().for_each(|(neighbours, _)| prefetch(neighbours));
    for (neighbours, weight) in lists {
        for &(other, near) in neighbours {
            *closeness.entry(other) += near * weight / total;
        }
    }
    closeness
}
