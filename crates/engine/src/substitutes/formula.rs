//! The ranker for shops with too few known substitutes to learn from.
//!
//! Content decides what kind of thing a candidate is. Behaviour then chooses among the candidates of the right kind:
//! its weight shrinks with their similarity, because shared baskets alone also join chips with salsa.

use super::{Candidates, FeatureSource, PairFeatures, PathCounts, metapaths::Metapaths, profiles::per_neighbour};
use crate::math::rough_ln_1p;

pub(super) const BOUGHT_TOGETHER: f32 = -1.0;

pub(super) fn logit(source: &FeatureSource, candidates: &Candidates, position: usize) -> f32 {
    let FeatureSource { content, relations, profiles, .. } = source;
    let (query, product, features) = (candidates.query, candidates.products[position], &candidates.features[position]);
    let paths = &features.absolute.paths;
    let per_link = per_neighbour(relations.all(query));
    let is_described = |product: u32| !content.similar[product].is_empty();
    if is_described(query) && is_described(product) {
        let behaviour_weight = features.relative.similarity.content.max(0.0).powf(0.7);
        let hubness = 4.0 * profiles.each[product as usize].hubness;
        return by_content(features, !content.categories[query].is_empty()) - hubness
            + behaviour_weight * by_behaviour(paths, per_link)
            - 5.5;
    }
    // Without the degrees, a best seller would share neighbours with everything.
    let overlap =
        then_linked(paths, |first| first.is_linked) * (per_link * per_neighbour(relations.all(product))).sqrt();
    shared_neighbours(paths, per_link) + 5.0 * overlap - if is_described(query) { 6.0 } else { 4.5 }
}

/// The paths that start with one metapath and end with any link.
fn then_linked(paths: &PathCounts, metapath: impl Fn(&Metapaths) -> f32) -> f32 {
    metapath(&paths.then_known) + metapath(&paths.then_viewed) + metapath(&paths.then_bought)
}

fn by_content(PairFeatures { absolute, pair, .. }: &PairFeatures, has_category: bool) -> f32 {
    let of = &absolute.similarity;
    let similarity = 5.0 * of.content + 3.5 * of.trigrams + 2.0 * (of.neighbourhoods + of.picture);
    let shared_neighbours = 0.15 * rough_ln_1p(1000.0 * absolute.paths.then_similar.similar);
    // Without a category, the kind word and the price are all that tell a teapot from the plates of its design.
    let (kind, price) = if has_category { (0.5, 0.4) } else { (2.5, 1.0) };
    similarity + shared_neighbours - kind * (1.0 - pair.same_kind) - price * pair.price_gap - 0.2 * pair.size_gap
}

fn shared_neighbours(paths: &PathCounts, per_link: f32) -> f32 {
    let views = paths.then_known.known + paths.then_viewed.known + paths.then_known.viewed + paths.then_viewed.viewed;
    rough_ln_1p(30.0 * views) + 0.3 * rough_ln_1p(1000.0 * then_linked(paths, |first| first.bought) * per_link)
}

fn by_behaviour(paths: &PathCounts, per_link: f32) -> f32 {
    shared_neighbours(paths, per_link)
        + 1.1 * rough_ln_1p(3000.0 * then_linked(paths, |first| first.linked_twice) * per_link)
        + 0.7 * rough_ln_1p(50.0 * then_linked(paths, |first| first.similar))
        + 0.2 * rough_ln_1p(50.0 * then_linked(paths, |first| first.similar_then_bought))
}
