//! The link ranker's input for a shopper and a product, and the cross features in it.

use multiversion::multiversion;
use standin_core::{Rows, model::ItemTables};

use super::user::{ByHorizon, HistoryItem, UserFeatures, UserItemFeatures, UserProfile, table_row};
use crate::{
    SparseAccumulator, features,
    features::Features,
    math::{dot, larger, rough_ln, rough_ln_1p},
    prefetch::prefetch,
};

/// A mean neighbour weight is one. This scale makes one such neighbour in a history of fifty products count.
pub(super) const NEIGHBOUR_SCALE: f32 = 50.0;
/// How many products ahead their data is prefetched.
const LOOKAHEAD: usize = 3;

features! {
    /// How a product fits the rest of the shopper's history.
    struct CrossFeatures;
    fn compute(
        user: &UserProfile,
        weights: &SparseAccumulator<ByHorizon>,
        tables: &ItemTables,
        row: u32,
        item: Option<&HistoryItem>,
    ) {
        let (factors, title, target) = (&tables.factors[row], &tables.titles[row], &tables.target_embeddings[row]);
        let facts = tables.facts[row as usize];
        let category = facts.category.and_then(|category| user.categories.get(&category)).copied().unwrap_or_default();
        let usual_share = facts.category_share.max(1e-4);
    } => {
        by_user: ByHorizon = among_neighbours(user, weights, &tables.neighbours.by_user, row),
        by_basket: ByHorizon = among_neighbours(user, weights, &tables.neighbours.by_basket, row),
        by_sequence: ByHorizon = among_neighbours(user, weights, &tables.neighbours.by_sequence, row),
        by_content: ByHorizon = among_neighbours(user, weights, &tables.neighbours.by_content, row),
        /// The first few factors hold broad preferences, which are the surest thing known of a short history.
        first_4_factors: f32 = cosine(&user.long_term.factors, factors, 4),
        first_12_factors: f32 = cosine(&user.long_term.factors, factors, 12),
        factors: f32 = cosine(&user.long_term.factors, factors, usize::MAX),
        recent_factors: f32 = cosine(&user.recent.factors, factors, usize::MAX),
        graphsage: f32 = dot(&user.long_term.context, target),
        recent_graphsage: f32 = dot(&user.recent.context, target),
        title: f32 = dot(&user.title, title),
        nearest_title: f32 = nearest_title(user, tables, row),
        /// The category's share of the shopper's purchases, and the product's share of those.
        category_share: f32 = category.lines / user.lines.max(1.0),
        share_of_category: f32 = item.map_or(0.0, |item| item.count / category.lines.max(item.count)),
        category_lift: f32 = facts.category.map_or(0.0, |_| {
            rough_ln((category.products + 10.0 * usual_share) / (user.items.len() as f32 + 10.0) / usual_share)
        }),
        price_gap: f32 = facts.log_price.zip(user.log_price).map_or(0.0, |(own, usual)| own - usual),
    }
}

/// The columns of [`feature_rows`]. The item features are whichever the tables hold.
pub fn feature_names(tables: &ItemTables) -> Vec<String> {
    let item = tables.feature_names.iter().map(|name| format!("item.{name}")).collect();
    [UserItemFeatures::names("user_item"), UserFeatures::names("user"), item, CrossFeatures::names("cross")].concat()
}

/// One row for each product, end to end.
#[multiversion(targets("x86_64+avx2"))]
pub fn feature_rows(user: &UserProfile, tables: &ItemTables, products: &[u32]) -> Vec<f32> {
    let width = UserItemFeatures::WIDTH + UserFeatures::WIDTH + tables.features.width() + CrossFeatures::WIDTH;
    for (&product, neighbours) in itertools::iproduct!(products, tables.neighbours.all()) {
        prefetch(&neighbours.offsets()[table_row(tables, product) as usize]);
    }
    let weights = user.weights_by_row(tables);
    let mut rows = Vec::with_capacity(products.len() * width);
    for (position, &product) in products.iter().enumerate() {
        if let Some(&later) = products.get(position + LOOKAHEAD) {
            prefetch_item(tables, table_row(tables, later));
        }
        let (item, row) = (user.item(product), table_row(tables, product));
        rows.extend(item.map(|item| item.features).unwrap_or_default().values());
        rows.extend(user.features.values());
        rows.extend(&tables.features[row]);
        rows.extend(CrossFeatures::compute(user, &weights, tables, row, item).values());
    }
    rows
}

#[inline]
fn prefetch_item(tables: &ItemTables, row: u32) {
    for neighbours in tables.neighbours.all() {
        prefetch(&neighbours[row]);
    }
    for vectors in [&tables.features, &tables.factors, &tables.target_embeddings, &tables.titles] {
        prefetch(&vectors[row]);
    }
    prefetch(&tables.facts[row as usize]);
}

/// How much of the history lies among a product's neighbours.
#[inline(always)]
fn among_neighbours(
    user: &UserProfile,
    weights: &SparseAccumulator<ByHorizon>,
    neighbours: &Rows<(u32, f32)>,
    row: u32,
) -> ByHorizon {
    let (mut long_term, mut recent) = (0.0, 0.0);
    for &(other, closeness) in &neighbours[row] {
        let weight = weights.get(other);
        long_term += weight.long_term * closeness;
        recent += weight.recent * closeness;
    }
    let scaled = |sum: f32, total: f32| rough_ln_1p(NEIGHBOUR_SCALE * sum / total.max(1e-9));
    ByHorizon {
        long_term: scaled(long_term, user.total_weight.long_term),
        recent: scaled(recent, user.total_weight.recent),
    }
}

/// Among the shopper's main products, other than this one.
#[inline(always)]
fn nearest_title(user: &UserProfile, tables: &ItemTables, row: u32) -> f32 {
    let mut nearest = 0.0;
    for other in user.main_products.iter().map(|&other| table_row(tables, other)).filter(|&other| other != row) {
        nearest = larger(dot(&tables.titles[other], &tables.titles[row]), nearest);
    }
    nearest
}

/// Over the first `width` dimensions.
#[inline(always)]
fn cosine(a: &[f32], b: &[f32], width: usize) -> f32 {
    let (a, b) = (&a[..width.min(a.len())], &b[..width.min(a.len())]);
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1e-12)
}
