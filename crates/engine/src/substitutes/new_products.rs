//! The signals of a pair in which a product is newer than the model, and so has only its description.

use itertools::{EitherOrBoth, Itertools};
use standin_core::model::Content;

use super::{
    Evidence, PairFeatures, ProductProfiles, Signals,
    features::{kind_share, price_ratio},
    signals::{PairContext, has_word_pairs},
};
use crate::{
    content::{Description, shingles},
    math::sparse_dot,
};

/// The features that need neither an encoder nor neighbours are those of a trained pair. The others stay zero.
pub fn described_signals(
    content: &Content,
    ProductProfiles { kind_weights, .. }: &ProductProfiles,
    query: &Description,
    candidate: &Description,
) -> (Evidence, Signals) {
    let both = [query, candidate];
    let shared_words = query.words.iter().merge_join_by(&*candidate.words, |a, b| a.0.cmp(&b.0));
    let shared_kind: f32 = shared_words.filter_map(EitherOrBoth::both).map(|(word, _)| kind_weights.of(word.0)).sum();

    let mut row = PairFeatures::default();
    let similarity = &mut row.absolute.similarity;
    similarity.words = sparse_dot(&query.words, &candidate.words);
    similarity.category = sparse_dot(&query.categories, &candidate.categories);
    similarity.trigrams = shingles::cosine(&content.trigrams, &query.trigrams, &candidate.trigrams);
    row.kind.word_pairs = shingles::cosine(&content.word_pairs, &query.word_pairs, &candidate.word_pairs);
    [row.kind.query_share, row.kind.candidate_share] =
        both.map(|product| kind_share(shared_kind, kind_weights.sum(&product.words)));
    row.pair.price_gap = price_ratio(query.price, candidate.price).abs();
    let context = PairContext {
        has_word_pairs: has_word_pairs(content),
        has_categories: both.iter().all(|product| !product.categories.is_empty()),
        has_prices: both.iter().all(|product| product.price.is_some()),
        ..PairContext::default()
    };
    (Evidence::NewProduct, Signals::of(&row, context))
}
