//! The products that are worth ranking for a shopper.

use itertools::Itertools;
use standin_core::model::ProductTables;

use super::{
    TREND,
    features::NEIGHBOUR_SCALE,
    habits::{Habits, row},
};
use crate::{
    Tally,
    math::{dot, keep_best, rough_ln_1p},
    prefetch::{ahead, prefetch},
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
    doubt: f32,
}

/// A short list is mostly repeat purchases, which the first depth finds at a fraction of the last one's cost.
pub const DEPTHS: [Depth; 3] = [
    Depth { bought: 40, new: 8, trending: 16, seeds: 8, neighbours_per_seed: 8, doubt: 2.5 },
    Depth { bought: 200, new: 48, trending: 80, seeds: 24, neighbours_per_seed: 16, doubt: 1.2 },
    Depth::FULL,
];

impl Depth {
    pub const FULL: Self =
        Self { bought: usize::MAX, new: 300, trending: 300, seeds: 60, neighbours_per_seed: 30, doubt: 0.0 };
}

impl Habits {
    /// Scores what a search of this depth puts forward, and leaves out whatever a product that it missed may beat.
    pub(super) fn likely(
        &self,
        tables: &ProductTables,
        depth: Depth,
        scored: impl Fn(&[u32]) -> Vec<(u32, f32)>,
    ) -> Vec<(u32, f32)> {
        let [bought, new] = self.retrieve(tables, depth);
        let mut likely = scored(&[&bought[..], &new].concat());
        let (bought, new) = likely.split_at(bought.len());
        // The last quarter of what was taken from the history stands for the rest of it.
        let weakest = if bought.len() < self.habits.len() { &bought[bought.len() / 4 * 3..] } else { &[] };
        let best = |entries: &[(u32, f32)]| entries.iter().map(|entry| entry.1).fold(0.0, f32::max);
        // A search that met no new product knows nothing of them.
        let bar = best(weakest).max(depth.doubt * if new.is_empty() { 1.0 } else { best(new) });
        likely.retain(|&(_, chance)| chance > bar);
        likely
    }

    /// Products of the history and products outside it, each best first by a rough score.
    fn retrieve(&self, tables: &ProductTables, depth: Depth) -> [Vec<u32>; 2] {
        let bought = self.main_habits(depth.bought);
        let mut closeness = closeness(tables, &bought, depth);
        tables.trending.iter().take(depth.trending).for_each(|&product| _ = closeness.insert(product));
        let own = self.weights_by_row(tables);
        let pool = closeness.entries().iter().map(|entry| entry.0).filter(|&row| !own.contains(row)).collect_vec();
        let mut new = pool.iter().copied().zip(self.promise(tables, &closeness, &pool)).collect();
        keep_best(&mut new, depth.new);
        [bought, new].map(|scored| scored.into_iter().map(|(product, _)| product).collect())
    }

    /// For each product, a score that costs a small part of its probability. The history scores above all else.
    pub(super) fn rough_scores(&self, tables: &ProductTables, products: &[u32]) -> Vec<f32> {
        let closeness = closeness(tables, &self.main_habits(Depth::FULL.seeds), Depth::FULL);
        let own = self.weights_by_row(tables);
        let rows = products.iter().map(|&product| row(tables, product)).collect_vec();
        // Products that are newer than the model share a row, so that alone does not tell.
        let is_own = |product: u32| own.contains(row(tables, product)) && self.has_bought(product);
        let scores = products.iter().zip(self.promise(tables, &closeness, &rows));
        scores.map(|(&product, score)| if is_own(product) { f32::INFINITY } else { score }).collect()
    }

    /// With their weights, the heaviest first.
    fn main_habits(&self, count: usize) -> Vec<(u32, f32)> {
        let mut bought = self.habits.iter().map(|habit| (habit.product, habit.weights[0] + habit.weights[1])).collect();
        keep_best(&mut bought, count);
        bought
    }

    /// How promising each row is as a first purchase.
    fn promise(&self, tables: &ProductTables, closeness: &Tally, rows: &[u32]) -> impl Iterator<Item = f32> {
        let ask = |row| {
            prefetch(&tables.appeals[row]);
            prefetch(&tables.statistics[row][TREND]);
        };
        ahead(rows, ask).map(|row| {
            let nearness = rough_ln_1p(NEIGHBOUR_SCALE * closeness.get(row) / 4.0);
            tables.statistics[row][TREND] + nearness + 0.5 * dot(&self.tastes[0], &tables.appeals[row])
        })
    }
}

/// How near products are to the first of the `bought` ones.
fn closeness(tables: &ProductTables, bought: &[(u32, f32)], depth: Depth) -> Tally {
    let seeds = &bought[..bought.len().min(depth.seeds)];
    let total: f32 = seeds.iter().map(|seed| seed.1).sum();
    let lists = itertools::iproduct!(&tables.neighbours, seeds).map(|(table, &(seed, weight))| {
        let neighbours = &table[row(tables, seed)];
        (&neighbours[..neighbours.len().min(depth.neighbours_per_seed)], weight)
    });
    let mut closeness = Tally::<f32>::new(tables.facts.len());
    for (neighbours, weight) in lists.inspect(|&(neighbours, _)| prefetch(neighbours)).collect_vec() {
        neighbours.iter().for_each(|&(other, near)| *closeness.entry(other) += near * weight / total);
    }
    closeness
}
