//! The few features that the prior reads. They mean the same in any shop and any language.

use standin_core::model::Content;

use super::{PairFeatures, candidates::Link, metapaths::Metapaths};
use crate::{
    features,
    math::{larger, rough_ln_1p},
};

const USUAL_PRICE_GAP: f32 = 0.4;

/// What the signals need besides a pair's features.
#[derive(Clone, Copy, Default)]
pub(super) struct PairContext {
    pub has_word_pairs: bool,
    pub has_categories: bool,
    pub has_prices: bool,
    pub link: Option<Link>,
    /// One over each product's degree.
    pub per_query_link: f32,
    pub per_candidate_link: f32,
}

#[inline]
pub(super) fn has_word_pairs(content: &Content) -> bool {
    !content.word_pairs.rows.values().is_empty()
}

features! {
    /// Counts of paths are scaled to about one before their logarithm is taken.
    pub struct Signals;
    fn compute(row: &PairFeatures, context: PairContext) {
        let PairFeatures { absolute, relative, kind, pair, query, candidate } = row;
        let (of, paths) = (&absolute.similarity, &absolute.paths);
        let then_viewed = |first: fn(&Metapaths) -> f32| first(&paths.then_known) + first(&paths.then_viewed);
        let then_linked = |first: fn(&Metapaths) -> f32| then_viewed(first) + first(&paths.then_bought);
        // Shared baskets also join chips with salsa, so they count as far as the content agrees.
        let agreement = larger(relative.similarity.content, 0.0);
        let shared_far = rough_ln_1p(3000.0 * then_linked(|first| first.linked_twice) * context.per_query_link);
        let (baskets, support) = (&relative.paths, query.degree.min(3.0) * candidate.degree.min(2.0) / 6.0);
        let is = |link| f32::from(context.link == Some(link));
    } => {
        bias: f32 = 1.0,
        /// Between the encoders' vectors.
        encoded: f32 = if of.title != 0.0 && of.picture != 0.0 {
            (2.0 * of.title + of.picture) / 3.0
        } else {
            of.title + of.picture
        },
        neighbourhoods_cubed: f32 = of.neighbourhoods.powi(3),
        candidate_neighbourhood: f32 = of.candidate_neighbourhood,
        word_pairs: f32 = if context.has_word_pairs { kind.word_pairs.sqrt() } else { of.words },
        trigrams_root: f32 = of.trigrams.sqrt(),
        candidate_kind_share: f32 = kind.candidate_share,
        both_kind_shares: f32 = (kind.query_share * kind.candidate_share).sqrt(),
        category: f32 = of.category,
        other_category: f32 = f32::from(context.has_categories) * (1.0 - of.category),
        /// Around the usual gap, so that a catalog without prices scores no higher.
        close_price: f32 = f32::from(context.has_prices) * (USUAL_PRICE_GAP - pair.price_gap),
        relative_trigrams: f32 = relative.similarity.trigrams,
        content_rank: f32 = pair.content_rank,
        reverse_content_rank: f32 = pair.reverse_content_rank,
        shared_similar: f32 = rough_ln_1p(1000.0 * paths.then_similar.similar),
        candidate_hubness: f32 = candidate.hubness,
        shared_views: f32 = rough_ln_1p(30.0 * then_viewed(|first| first.known + first.viewed)),
        shared_baskets: f32 = rough_ln_1p(1000.0 * then_linked(|first| first.bought) * context.per_query_link),
        /// Without the degrees, a best seller would share neighbours with everything.
        overlap: f32 =
            then_linked(|first| first.is_linked) * (context.per_query_link * context.per_candidate_link).sqrt(),
        agreeing_far_baskets: f32 = agreement * shared_far,
        /// How far the two have enough links for the next signals, which are relative to the query's best, to count.
        support: f32 = support,
        far_baskets: f32 = support * rough_ln_1p(30.0 * baskets.then_bought.linked_twice),
        bought_with_similar: f32 = support * baskets.then_bought.similar.sqrt(),
        similar_to_bought: f32 = support * baskets.then_similar.bought.sqrt(),
        shares_baskets_with_similar: f32 = support * baskets.then_bought.similar_then_bought.sqrt(),
        supported_brand: f32 = support * of.same_brand,
        query_support: f32 = query.degree.min(3.0),
        query_degree: f32 = query.degree,
        query_viewed_degree: f32 = query.viewed_degree,
        candidate_degree: f32 = candidate.degree,
        is_known: f32 = is(Link::Known),
        is_viewed: f32 = is(Link::Viewed),
        is_viewed_and_bought: f32 = is(Link::ViewedAndBought),
        is_bought: f32 = is(Link::Bought),
    }
}

impl Signals {
    #[inline]
    pub(super) fn of(row: &PairFeatures, context: PairContext) -> Self {
        Self::compute(row, context)
    }
}
