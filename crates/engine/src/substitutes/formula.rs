//! The ranker for shops with too few known substitutes to learn from.
//!
//! Content decides what kind of thing a candidate is. Behaviour then chooses among the candidates of the right kind:
//! its say shrinks with their similarity, because shared baskets alone also join chips with salsa.

use super::{
    Candidates, Evidence,
    features::{Row, at, path, step},
    walks::{inverse, lane},
};
use crate::math::rough_ln_1p;

pub(super) const BOUGHT_TOGETHER: f32 = -1.0;

pub(super) fn logit(evidence: &Evidence, candidates: &Candidates, position: usize) -> f32 {
    let Evidence { content, relations, profiles, .. } = evidence;
    let (query, product, row) = (candidates.query, candidates.products[position], &candidates.rows[position]);
    let per_link = inverse(relations.all(query));
    let is_described = |product: u32| !content.similar[product].is_empty();
    if is_described(query) && is_described(product) {
        let say = row[at::SHARES + at::CONTENT].max(0.0).powf(0.7);
        let crowding = 4.0 * profiles.each[product as usize].crowding;
        return by_content(row, !content.categories[query].is_empty()) - crowding + say * by_behaviour(row, per_link)
            - 5.5;
    }
    // Without the degrees, a best seller would share neighbours with everything.
    let overlap = paths(row, lane::IS_LINKED) * (per_link * inverse(relations.all(product))).sqrt();
    shared_neighbours(row, per_link) + 5.0 * overlap - if is_described(query) { 6.0 } else { 4.5 }
}

/// The paths that start with a walk of this lane and end with any link.
fn paths(row: &Row, lane: usize) -> f32 {
    [step::KNOWN, step::VIEWED, step::BOUGHT].map(|last| row[path(lane, last)]).iter().sum()
}

fn by_content(row: &Row, has_category: bool) -> f32 {
    let likeness = 5.0 * row[at::CONTENT] + 3.5 * row[at::TRIGRAMS] + 2.0 * (row[at::SURROUNDINGS] + row[at::PICTURE]);
    let shared_company = 0.15 * rough_ln_1p(1000.0 * row[path(lane::SIMILAR, step::SIMILAR)]);
    // Without a category, the kind word and the price are all that tell a teapot from the plates of its design.
    let (kind, price) = if has_category { (0.5, 0.4) } else { (2.5, 1.0) };
    likeness + shared_company - kind * (1.0 - row[at::SAME_KIND]) - price * row[at::PRICE_GAP] - 0.2 * row[at::SIZE_GAP]
}

fn shared_neighbours(row: &Row, per_link: f32) -> f32 {
    let views = itertools::iproduct!([lane::KNOWN, lane::VIEWED], [step::KNOWN, step::VIEWED]);
    let views: f32 = views.map(|(first, last)| row[path(first, last)]).sum();
    rough_ln_1p(30.0 * views) + 0.3 * rough_ln_1p(1000.0 * paths(row, lane::BOUGHT) * per_link)
}

fn by_behaviour(row: &Row, per_link: f32) -> f32 {
    shared_neighbours(row, per_link)
        + 1.1 * rough_ln_1p(3000.0 * paths(row, lane::LINKED_TWICE) * per_link)
        + 0.7 * rough_ln_1p(50.0 * paths(row, lane::SIMILAR))
        + 0.2 * rough_ln_1p(50.0 * paths(row, lane::SIMILAR_THEN_BOUGHT))
}
