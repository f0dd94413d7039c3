//! The features of a shopper paired with a product.

use multiversion::multiversion;
use standin_core::model::ProductTables;

use super::habits::{Habit, Habits, OWN_FEATURES, SHOPPER_FEATURES, row};
use crate::{
    Tally,
    math::{dot, larger, rough_ln, rough_ln_1p},
    prefetch::{ahead, prefetch, prefetch_place},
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

#[multiversion(targets("x86_64+avx2"))]
fn rows(habits: &Habits, tables: &ProductTables, products: &[u32]) -> Vec<f32> {
    let ask = |product| {
        let product = row(tables, product);
        tables.neighbours.iter().for_each(|table| prefetch(&table[product]));
        let vectors = [&tables.statistics, &tables.factors, &tables.appeals, &tables.titles];
        vectors.into_iter().for_each(|vectors| prefetch(&vectors[product]));
        prefetch(&tables.facts[product as usize]);
    };
    for (&product, table) in itertools::iproduct!(products, &tables.neighbours) {
        prefetch_place(table, row(tables, product));
    }
    let weights = habits.weights_by_row(tables);
    let mut features = Vec::with_capacity(products.len() * FEATURES);
    for product in ahead(products, ask) {
        let (habit, product) = (habits.of(product), row(tables, product));
        features.extend(habit.map_or([0.0; OWN_FEATURES], |habit| habit.features));
        features.extend(habits.features);
        features.extend(&tables.statistics[product]);
        features.extend(habits.neighbour_features(tables, &weights, product));
        features.extend(habits.vector_features(tables, product));
        features.extend(habits.shelf_features(tables, product, habit));
    }
    features
}

impl Habits {
    /// [`FEATURES`] for each product.
    pub fn features(&self, tables: &ProductTables, products: &[u32]) -> Vec<f32> {
        rows(self, tables, products)
    }

    pub(super) fn weights_by_row(&self, tables: &ProductTables) -> Tally<[f32; 2]> {
        let mut weights = Tally::new(tables.facts.len());
        self.habits.iter().for_each(|habit| *weights.entry(row(tables, habit.product)) = habit.weights);
        weights
    }

    /// How much of the history lies among the product's neighbours of each kind.
    #[inline(always)]
    fn neighbour_features(
        &self,
        tables: &ProductTables,
        weights: &Tally<[f32; 2]>,
        product: u32,
    ) -> [f32; NEIGHBOUR_FEATURES] {
        let mut sums = [[0.0; 2]; NEIGHBOUR_FEATURES / 2];
        for (sum, table) in sums.iter_mut().zip(&tables.neighbours) {
            let (mut lasting, mut latest) = (0.0, 0.0);
            for &(other, closeness) in &table[product] {
                let weights = weights.get(other);
                lasting += weights[0] * closeness;
                latest += weights[1] * closeness;
            }
            *sum = [lasting, latest];
        }
        let mut features = [0.0; NEIGHBOUR_FEATURES];
        for (at, feature) in features.iter_mut().enumerate() {
            *feature = rough_ln_1p(NEIGHBOUR_SCALE * sums[at / 2][at % 2] / self.weights[at % 2].max(1e-9));
        }
        features
    }

    #[inline(always)]
    fn vector_features(&self, tables: &ProductTables, product: u32) -> [f32; VECTOR_FEATURES] {
        let (factors, title) = (&tables.factors[product], &tables.titles[product]);
        let mut nearest_title = 0.0f32;
        for other in self.main_products.iter().map(|&other| row(tables, other)).filter(|&other| other != product) {
            nearest_title = larger(dot(&tables.titles[other], title), nearest_title);
        }
        [
            // The first few factors hold broad tastes, which are the surest thing known of a short history.
            cosine(&self.factors[0], factors, 4),
            cosine(&self.factors[0], factors, 12),
            cosine(&self.factors[0], factors, usize::MAX),
            cosine(&self.factors[1], factors, usize::MAX),
            dot(&self.tastes[0], &tables.appeals[product]),
            dot(&self.tastes[1], &tables.appeals[product]),
            dot(&self.title, title),
            nearest_title,
        ]
    }

    #[inline(always)]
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

/// Over the first `width` dimensions.
#[inline(always)]
fn cosine(a: &[f32], b: &[f32], width: usize) -> f32 {
    let (a, b) = (&a[..width.min(a.len())], &b[..width.min(a.len())]);
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1e-12)
}
