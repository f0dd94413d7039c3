//! The features of a shopper paired with a product.

use standin_core::model::ProductTables;

use super::habits::{Habit, Habits, OWN_FEATURES, SHOPPER_FEATURES, row};
use crate::{
    Tally,
    math::{dot, rough_ln, rough_ln_1p},
};

/// The width of [`ProductTables::statistics`], and the column in it that says how many shoppers lately tried a product.
pub const STATISTICS: usize = 15;
pub const TREND: usize = 0;

const NEIGHBOUR_FEATURES: usize = 8;
const VECTOR_FEATURES: usize = 8;
const SHELF_FEATURES: usize = 4;
pub const FEATURES: usize =
    OWN_FEATURES + SHOPPER_FEATURES + STATISTICS + NEIGHBOUR_FEATURES + VECTOR_FEATURES + SHELF_FEATURES;

/// A mean neighbour weight is one. This scale makes one such neighbour in a history of fifty products count.
pub(super) const NEIGHBOUR_SCALE: f32 = 50.0;

impl Habits {
    /// [`FEATURES`] for each product.
    pub fn features(&self, tables: &ProductTables, products: &[u32]) -> Vec<f32> {
        let mut weights = Tally::<[f32; 2]>::new(tables.facts.len());
        self.habits.iter().for_each(|habit| *weights.entry(row(tables, habit.product)) = habit.weights);
        let mut features = Vec::with_capacity(products.len() * FEATURES);
        for &product in products {
            let habit =
                self.habits.binary_search_by_key(&product, |habit| habit.product).ok().map(|at| &self.habits[at]);
            let product = row(tables, product);
            features.extend(habit.map_or([0.0; OWN_FEATURES], |habit| habit.features));
            features.extend(self.features);
            features.extend(&tables.statistics[product]);
            features.extend(self.neighbour_features(tables, &weights, product));
            features.extend(self.vector_features(tables, product));
            features.extend(self.shelf_features(tables, product, habit));
        }
        features
    }

    /// How much of the history lies among the product's neighbours of each kind.
    fn neighbour_features(
        &self,
        tables: &ProductTables,
        weights: &Tally<[f32; 2]>,
        product: u32,
    ) -> [f32; NEIGHBOUR_FEATURES] {
        let sums = tables.neighbours.each_ref().map(|table| {
            let bought = table[product].iter().filter_map(|&(other, closeness)| Some((weights.get(other)?, closeness)));
            bought
                .fold([0.0; 2], |sums, (weights, closeness)| [0, 1].map(|kind| sums[kind] + weights[kind] * closeness))
        });
        std::array::from_fn(|at| rough_ln_1p(NEIGHBOUR_SCALE * sums[at / 2][at % 2] / self.weights[at % 2].max(1e-9)))
    }

    fn vector_features(&self, tables: &ProductTables, product: u32) -> [f32; VECTOR_FEATURES] {
        let (factors, title) = (&tables.factors[product], &tables.titles[product]);
        // The first few factors hold broad tastes, which are the surest thing known of a short history.
        let cosine = |kind: usize, width: usize| {
            let (own, theirs) = (&self.factors[kind][..width.min(factors.len())], &factors[..width.min(factors.len())]);
            dot(own, theirs) / (dot(own, own) * dot(theirs, theirs)).sqrt().max(1e-12)
        };
        let others = self.main_products.iter().map(|&other| row(tables, other)).filter(|&other| other != product);
        [
            cosine(0, 4),
            cosine(0, 12),
            cosine(0, usize::MAX),
            cosine(1, usize::MAX),
            dot(&self.tastes[0], &tables.appeals[product]),
            dot(&self.tastes[1], &tables.appeals[product]),
            dot(&self.title, title),
            others.map(|other| dot(&tables.titles[other], title)).fold(0.0, f32::max),
        ]
    }

    fn shelf_features(&self, tables: &ProductTables, product: u32, habit: Option<&Habit>) -> [f32; SHELF_FEATURES] {
        let facts = tables.facts[product as usize];
        let category = facts.category.and_then(|category| self.categories.get(&category)).copied().unwrap_or_default();
        let usual_share = facts.category_share.max(1e-4);
        [
            category.lines / self.lines.max(1.0),
            habit.map_or(0.0, |habit| habit.count / category.lines.max(habit.count)),
            facts.category.map_or(0.0, |_| {
                rough_ln((category.products + 10.0 * usual_share) / (self.habits.len() as f32 + 10.0) / usual_share)
            }),
            facts.log_price.zip(self.log_price).map_or(0.0, |(own, usual)| own - usual),
        ]
    }
}
