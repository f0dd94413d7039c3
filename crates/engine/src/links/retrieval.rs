//! The few hundred products that are worth ranking for a shopper.

use standin_core::model::ProductTables;

use super::{
    TREND,
    features::NEIGHBOUR_SCALE,
    habits::{Habits, row},
};
use crate::{
    Tally,
    math::{dot, keep_best, rough_ln_1p},
};

const RETRIEVED: usize = 300;
/// The neighbours of this many of the shopper's products are searched, and this many of each.
const SEEDS: usize = 60;
const NEIGHBOURS_PER_SEED: usize = 30;

impl Habits {
    /// The history, and the best of its neighbours and of the trending products by a rough score.
    pub(super) fn retrieve(&self, tables: &ProductTables) -> Vec<u32> {
        let mut seeds: Vec<_> =
            self.habits.iter().map(|habit| (habit.product, habit.weights[0] + habit.weights[1])).collect();
        keep_best(&mut seeds, SEEDS);
        let total: f32 = seeds.iter().map(|seed| seed.1).sum();
        let mut closeness = Tally::<f32>::new(tables.facts.len());
        tables.trending.iter().for_each(|&product| _ = closeness.insert(product));
        for (table, &(seed, weight)) in itertools::iproduct!(&tables.neighbours, &seeds) {
            let neighbours = table[row(tables, seed)].iter().take(NEIGHBOURS_PER_SEED);
            neighbours.for_each(|&(other, near)| *closeness.entry(other) += near * weight / total);
        }
        let rough = |&(product, closeness): &(u32, f32)| {
            let taste = dot(&self.tastes[0], &tables.appeals[product]);
            (product, tables.statistics[product][TREND] + rough_ln_1p(NEIGHBOUR_SCALE * closeness / 4.0) + 0.5 * taste)
        };
        let mut best = closeness.entries().iter().filter(|entry| !self.has_bought(entry.0)).map(rough).collect();
        keep_best(&mut best, RETRIEVED);
        self.products().chain(best.into_iter().map(|(product, _)| product)).collect()
    }
}
