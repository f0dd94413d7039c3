//! The features of a query product paired with each of its candidates.

use multiversion::multiversion;
use standin_core::model::QuantisedVectors;

use super::{
    FeatureSource,
    metapaths::{Metapaths, Reached},
    profiles::ProductFeatures,
};
use crate::{
    SparseAccumulator,
    content::{Comparison, Description, shingles::ShingleComparison},
    features,
    features::Features,
    math::{add_scaled, dot, larger, quantised_cosine, rough_ln},
    prefetch::prefetch,
};

/// How many candidates ahead their data is prefetched.
const LOOKAHEAD: usize = 3;

features! {
    /// One row of the ranker's input.
    pub struct PairFeatures;
    fn compute(query: &QueryProduct, candidate: u32) {
        let profiles = &query.source.profiles.each;
    } => {
        absolute: MatchFeatures = MatchFeatures::compute(query, candidate),
        /// The same as shares of their maxima over the query's candidates, once all of those are known.
        relative: MatchFeatures = MatchFeatures::default(),
        kind: KindMatch = KindMatch::compute(query, candidate),
        pair: PairFacts = PairFacts::compute(query, candidate),
        query: ProductFeatures = profiles[query.product as usize].features,
        candidate: ProductFeatures = profiles[candidate as usize].features,
    }
}

features! {
    pub struct MatchFeatures;
    fn compute(query: &QueryProduct, candidate: u32) {} => {
        paths: PathCounts = PathCounts::compute(query, candidate),
        similarity: Similarities = Similarities::compute(query, candidate),
    }
}

features! {
    /// The paths from the query to the candidate: each metapath, and then one last step of each kind.
    pub struct PathCounts;
    fn compute(query: &QueryProduct, candidate: u32) {
        let relations = query.source.relations;
        let through = |middles: &[u32]| query.paths_to(middles.iter().map(|&middle| (middle, 1.0)));
    } => {
        then_known: Metapaths = through(relations.known(candidate)),
        then_viewed: Metapaths = through(relations.only_viewed(candidate)),
        then_bought: Metapaths = through(relations.only_bought(candidate)),
        then_similar: Metapaths = query.paths_to(query.source.content_neighbours(candidate)),
    }
}

features! {
    /// Each is zero where either product lacks that kind of content.
    pub struct Similarities;
    fn compute(query: &QueryProduct, candidate: u32) {
        let FeatureSource { content, profiles, embeddings, .. } = query.source;
        let cosines = query.comparison.with(candidate);
        let (titles, neighbourhoods) = (&content.titles, &profiles.neighbourhood_titles);
        let brand = content.facts[candidate as usize].brand;
    } => {
        content: f32 = cosines.blend(),
        trigrams: f32 = query.trigrams.cosine(candidate, profiles.each[candidate as usize].trigram_weight),
        /// Between titles, with the mean of a product's neighbourhood in place of its own on both sides or on one.
        neighbourhoods: f32 = query.cosine(neighbourhoods, neighbourhoods, candidate),
        query_neighbourhood: f32 = query.cosine(neighbourhoods, titles, candidate),
        candidate_neighbourhood: f32 = query.cosine(titles, neighbourhoods, candidate),
        title: f32 = cosines.title.unwrap_or(0.0),
        words: f32 = cosines.words.unwrap_or(0.0),
        category: f32 = cosines.category.unwrap_or(0.0),
        picture: f32 = cosines.picture.unwrap_or(0.0),
        same_brand: f32 = f32::from(brand.is_some() && brand == content.facts[query.product as usize].brand),
        /// Between the candidate's terms and those of the query's neighbourhood.
        neighbourhood_words: f32 = query.neighbourhood_terms.dot(&content.words[candidate]),
        neighbourhood_category: f32 = query.neighbourhood_terms.dot(&content.categories[candidate]),
        neighbourhood_brand: f32 = brand.map_or(0.0, |brand| *query.neighbourhood_terms.get(brand)),
        embedding: f32 = dot(&embeddings[query.product], &embeddings[candidate]),
    }
}

features! {
    /// Whether the titles name one kind of thing.
    pub struct KindMatch;
    fn compute(query: &QueryProduct, candidate: u32) {
        let FeatureSource { content, profiles, .. } = query.source;
        let if_shared = |word| profiles.kind_weights.of(word) * f32::from(query.comparison.has_term(word));
        let shared: f32 = content.words[candidate].iter().map(|&(word, _)| if_shared(word)).sum();
        let share_of = |product: u32| kind_share(shared, profiles.each[product as usize].kind_mass);
    } => {
        word_pairs: f32 = query.word_pairs.cosine(candidate, profiles.each[candidate as usize].word_pair_weight),
        /// The shared words' part of each title, by their kind weights.
        query_share: f32 = share_of(query.product),
        candidate_share: f32 = share_of(candidate),
    }
}

#[inline(always)]
pub(super) fn kind_share(shared: f32, whole: f32) -> f32 {
    shared / (whole + 0.01)
}

#[inline(always)]
pub(super) fn price_ratio(own: Option<f32>, other: Option<f32>) -> f32 {
    own.zip(other).map_or(0.0, |(own, other)| rough_ln(other / own).clamp(-3.0, 3.0))
}

features! {
    /// Ratios and ranks are logarithms.
    pub struct PairFacts;
    fn compute(query: &QueryProduct, candidate: u32) {
        let content = query.source.content;
        let (own, other) = (&content.facts[query.product as usize], &content.facts[candidate as usize]);
        let price_ratio = price_ratio(own.price, other.price);
        let reciprocal_rank = |from: u32, to: u32| {
            let rank = content.similar[from].iter().position(|&(neighbour, _)| neighbour == to);
            rough_ln(rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f32) + 0.02)
        };
    } => {
        /// Half for each title that has the other's kind word.
        same_kind: f32 = {
            let has_own_kind = content.words[candidate].iter().any(|&(term, _)| Some(term) == own.kind_word);
            let has_other_kind = other.kind_word.is_some_and(|word| query.comparison.has_term(word));
            (f32::from(has_own_kind) + f32::from(has_other_kind)) / 2.0
        },
        price_gap: f32 = price_ratio.abs(),
        size_gap: f32 = match own.size.zip(other.size) {
            Some((own, other)) => own.ratio_to(other).map_or(2.0, |ratio| rough_ln(ratio).abs().min(3.0)),
            None => 0.0,
        },
        price_ratio: f32 = price_ratio,
        content_rank: f32 = reciprocal_rank(query.product, candidate),
        reverse_content_rank: f32 = reciprocal_rank(candidate, query.product),
    }
}

/// One row for each candidate. The first `unlinked` of them set the maxima for the relative features.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn rows(query: &QueryProduct, candidates: &[u32], unlinked: usize) -> Vec<PairFeatures> {
    let FeatureSource { content, profiles, .. } = query.source;
    for &candidate in candidates {
        // Where its rows lie must itself be loaded, before they can be.
        for offsets in [
            content.words.offsets(),
            content.categories.offsets(),
            content.trigrams.rows.offsets(),
            content.word_pairs.rows.offsets(),
            content.similar.offsets(),
        ] {
            prefetch(&offsets[candidate as usize]);
        }
        for vectors in [&content.titles, &content.pictures, &profiles.neighbourhood_titles] {
            vectors.scales.get(candidate as usize).into_iter().for_each(prefetch);
        }
    }
    let mut rows = Vec::with_capacity(candidates.len());
    for (position, &candidate) in candidates.iter().enumerate() {
        if let Some(&later) = candidates.get(position + LOOKAHEAD) {
            prefetch_candidate(query.source, later);
        }
        rows.push(PairFeatures::compute(query, candidate));
    }
    let mut maxima = [1e-9f32; MatchFeatures::WIDTH];
    for row in &rows[..if unlinked > 0 { unlinked } else { rows.len() }] {
        maxima.iter_mut().zip(row.absolute.values()).for_each(|(most, &value)| *most = larger(value, *most));
    }
    let scales = maxima.map(f32::recip);
    for PairFeatures { absolute, relative, .. } in &mut rows {
        for ((share, value), scale) in relative.values_mut().iter_mut().zip(absolute.values()).zip(&scales) {
            *share = (value * scale).clamp(-1.0, 1.0);
        }
    }
    rows
}

#[inline]
fn prefetch_candidate(FeatureSource { content, relations, profiles, embeddings, .. }: &FeatureSource, candidate: u32) {
    prefetch(&content.words[candidate]);
    prefetch(&content.categories[candidate]);
    prefetch(&content.titles.rows[candidate]);
    prefetch(&content.pictures.rows[candidate]);
    prefetch(&content.trigrams.rows[candidate]);
    prefetch(&content.word_pairs.rows[candidate]);
    prefetch(&content.similar[candidate]);
    prefetch(&content.facts[candidate as usize]);
    prefetch(relations.all(candidate));
    prefetch(&embeddings[candidate]);
    prefetch(&profiles.neighbourhood_titles.rows[candidate]);
    prefetch(&profiles.each[candidate as usize]);
}

/// A query product, laid out to be paired with many candidates.
pub(super) struct QueryProduct<'a> {
    source: &'a FeatureSource<'a>,
    product: u32,
    reached: &'a Reached,
    comparison: Comparison<'a>,
    /// The mean of the descriptions of the query and of the products viewed with it.
    neighbourhood_terms: SparseAccumulator,
    trigrams: ShingleComparison<'a>,
    word_pairs: ShingleComparison<'a>,
}

impl<'a> QueryProduct<'a> {
    pub fn new(source: &'a FeatureSource, product: u32, reached: &'a Reached) -> Self {
        let (content, viewed) = (source.content, source.relations.viewed(product));
        for &member in viewed {
            prefetch(&content.words[member]);
            prefetch(&content.categories[member]);
        }
        let mut neighbourhood_terms = SparseAccumulator::<f32>::new(content.vocabulary.len());
        let share = 1.0 / (viewed.len() + 1) as f32;
        for &member in viewed.iter().chain([&product]) {
            for (term, weight) in Description::stored(content, member).terms() {
                *neighbourhood_terms.entry(term) += share * weight;
            }
        }
        let [trigrams, word_pairs] =
            [&content.trigrams, &content.word_pairs].map(|of| ShingleComparison::new(of, product));
        Self {
            source,
            product,
            reached,
            comparison: Comparison::new(content, product),
            neighbourhood_terms,
            trigrams,
            word_pairs,
        }
    }

    /// The weighted sum of the paths that reach these products. Inlined, its sums would go through memory.
    #[inline(never)]
    fn paths_to(&self, products: impl Iterator<Item = (u32, f32)>) -> Metapaths {
        let mut sums = [0.0; Metapaths::WIDTH];
        for (product, weight) in products {
            add_scaled(&mut sums, self.reached.get(product).values(), weight);
        }
        bytemuck::cast(sums)
    }

    #[inline(always)]
    fn cosine(&self, of_query: &QuantisedVectors, of_candidate: &QuantisedVectors, candidate: u32) -> f32 {
        quantised_cosine((of_query, self.product), (of_candidate, candidate)).unwrap_or(0.0)
    }
}
