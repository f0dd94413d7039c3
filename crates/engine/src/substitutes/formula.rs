//! The ranker for shops with too few known substitutes to learn from.
//!
//! Content decides what kind of thing a candidate is. Behaviour then chooses among the candidates of the right kind:
//! its say shrinks with their similarity, because shared baskets alone also join chips with salsa.

use super::{
    Candidates, Evidence,
    features::{FEATURES, at, path, step},
    walks::{inverse, lane},
};
use crate::math::rough_ln_1p;

pub(super) const BOUGHT_TOGETHER: f32 = -1.0;

pub(super) fn logits(evidence: &Evidence, candidates: &Candidates) -> Vec<f32> {
    let Evidence { content, relations, profiles, .. } = evidence;
    let query = candidates.query;
    let per_link = inverse(relations.all(query));
    let is_described = |product: u32| !content.similar[product].is_empty();
    let k = crate::knobs();
    let logit = |(row, &product): (&[f32; FEATURES], &u32)| {
        let any_step =
            |lane| [step::KNOWN, step::VIEWED, step::BOUGHT].map(|last| row[path(lane, last)]).iter().sum::<f32>();
        let shared_views =
            [lane::KNOWN, lane::VIEWED].map(|first| row[path(first, step::KNOWN)] + row[path(first, step::VIEWED)]);
        let shared_views = rough_ln_1p(30.0 * (shared_views[0] + shared_views[1]));
        let shared_baskets = rough_ln_1p(k[0] * any_step(lane::BOUGHT) * per_link);
        if !is_described(query) || !is_described(product) {
            // Without the degree, a best seller would share baskets with everything.
            let overlap = any_step(lane::IS_LINKED) * (per_link * inverse(relations.all(product))).sqrt();
            return shared_views + 0.3 * shared_baskets + 5.0 * overlap - if is_described(query) { 6.0 } else { 4.5 };
        }
        let behaviour = shared_views
            + k[1] * shared_baskets
            + k[2] * rough_ln_1p(3000.0 * any_step(lane::LINKED_TWICE) * per_link)
            + k[3] * rough_ln_1p(50.0 * any_step(lane::SIMILAR))
            + k[4] * rough_ln_1p(k[5] * any_step(lane::SIMILAR_THEN_BOUGHT));
        let description = k[6] * row[at::CONTENT]
            + k[7] * row[at::TRIGRAMS]
            + k[8] * row[at::SURROUNDINGS]
            + k[9] * row[at::SAME_HEAD_WORD]
            + k[14] * rough_ln_1p(1000.0 * row[path(lane::SIMILAR, 3)])
            - k[10] * profiles.crowding[product as usize];
        let fit = k[11] * row[at::PRICE_GAP] + 0.2 * row[at::SIZE_GAP];
        description + behaviour * row[at::SHARES + at::CONTENT].max(0.0).powf(k[12]) - fit - k[13]
    };
    candidates.rows().iter().zip(&candidates.products).map(logit).collect()
}
