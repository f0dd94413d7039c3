//! What the ranker knows of each product by itself: its degrees, and what its neighbourhood is like.

use rayon::prelude::*;
use standin_core::model::{Content, QuantisedVectors, Relations};

use crate::{
    SparseAccumulator,
    content::{Comparison, KindWeights, neighbour_weight, shingles::total_weight},
    features,
    math::{add_quantised, quantise_each, rough_ln, rough_ln_1p},
};

/// Means over a neighbourhood read this many neighbours, evenly spread.
const SAMPLED_NEIGHBOURS: usize = 12;

features! {
    /// Degrees and sizes are logarithms.
    pub struct ProductFeatures;
    fn compute(content: &Content, relations: &Relations, brand_sizes: &[f32], product: u32) {
        let viewed = relations.viewed(product);
        let log_degree = |neighbours: &[u32]| rough_ln_1p(neighbours.len() as f32);
        let viewed_degree = |of| log_degree(relations.viewed(of));
        let known_share = |of| (relations.known(of).len() as f32 + 0.5) / (relations.viewed(of).len() as f32 + 1.0);
        let similar = || weighted_neighbours(content, product, content_scale(content, product));
        let sampled = || viewed.iter().copied().step_by(viewed.len().div_ceil(SAMPLED_NEIGHBOURS).max(1));
        let comparison = Comparison::new(content, product);
        let mut is_viewed = SparseAccumulator::<()>::new(content.facts.len());
        viewed.iter().for_each(|&other| _ = is_viewed.insert(other));
        let overlap = |other: u32| {
            let theirs = relations.viewed(other);
            let shared = theirs.iter().filter(|&&shared| is_viewed.contains(shared)).count();
            shared as f32 / ((viewed.len() * theirs.len()).max(1) as f32).sqrt()
        };
    } => {
        known_degree: f32 = log_degree(relations.known(product)),
        only_viewed_degree: f32 = log_degree(relations.only_viewed(product)),
        only_bought_degree: f32 = log_degree(relations.only_bought(product)),
        viewed_degree: f32 = log_degree(viewed),
        degree: f32 = log_degree(relations.all(product)),
        hubness: f32 = hubness(content, product),
        brand_size: f32 = content.facts[product as usize].brand.map_or(0.0, |brand| rough_ln_1p(brand_sizes[brand as usize])),
        /// How many of the products viewed with it are known substitutes.
        known_share: f32 = known_share(product),
        /// Means over its content neighbours.
        similar_known_share: f32 = similar().map(|(other, weight)| weight * known_share(other)).sum(),
        similar_degree: f32 = similar().map(|(other, weight)| weight * viewed_degree(other)).sum(),
        /// Means over the products viewed with it.
        viewed_known_share: f32 = mean(sampled().map(known_share)),
        viewed_neighbour_degree: f32 = mean(sampled().map(viewed_degree)),
        viewed_similarity: f32 = mean(sampled().map(|other| comparison.with(other).blend().powi(2))),
        clustering: f32 = mean(sampled().map(overlap)),
        /// What one step of a random walk along views brings it.
        inbound_views: f32 = rough_ln(0.01 + viewed.iter().map(|&other| per_neighbour(relations.viewed(other))).sum::<f32>()),
    }
}

#[derive(Default)]
pub struct ProductProfiles {
    pub(super) each: Vec<ProductProfile>,
    /// The mean title vector of a product and those viewed with it; of its content neighbours, if it has none.
    pub(super) neighbourhood_titles: QuantisedVectors,
    pub(super) kind_weights: KindWeights,
}

pub(super) struct ProductProfile {
    pub features: ProductFeatures,
    /// The sum of its words' kind weights.
    pub kind_mass: f32,
    /// The total weights of its shingles.
    pub trigram_weight: f32,
    pub word_pair_weight: f32,
    /// What makes its content neighbours' weights add up to one.
    pub content_scale: f32,
}

impl ProductProfiles {
    pub fn new(content: &Content, relations: &Relations) -> Self {
        let mut brand_sizes = vec![0.0; content.vocabulary.len()];
        for brand in content.facts.iter().filter_map(|facts| facts.brand) {
            brand_sizes[brand as usize] += 1.0;
        }
        let kind_weights = KindWeights::new(content);
        let profile = |product: u32| ProductProfile {
            features: ProductFeatures::compute(content, relations, &brand_sizes, product),
            kind_mass: kind_weights.sum(&content.words[product]),
            trigram_weight: total_weight(&content.trigrams, &content.trigrams.rows[product]),
            word_pair_weight: total_weight(&content.word_pairs, &content.word_pairs.rows[product]),
            content_scale: content_scale(content, product),
        };
        Self {
            each: (0..content.facts.len() as u32).into_par_iter().map(profile).collect(),
            neighbourhood_titles: neighbourhood_titles(content, relations),
            kind_weights,
        }
    }

    /// Only what scores a new product, for a model without a ranker.
    pub fn of_words(content: &Content) -> Self {
        Self { kind_weights: KindWeights::new(content), ..Self::default() }
    }

    #[inline]
    pub(super) fn content_neighbours(&self, content: &Content, product: u32) -> impl Iterator<Item = (u32, f32)> {
        weighted_neighbours(content, product, self.each[product as usize].content_scale)
    }
}

/// One over a degree.
#[inline]
pub(super) fn per_neighbour(neighbours: &[u32]) -> f32 {
    1.0 / neighbours.len().max(1) as f32
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / f32::max(count, 1.0)
}

/// The mean similarity to its ten nearest by content. A product that is near everything is a poor answer to anything.
fn hubness(content: &Content, product: u32) -> f32 {
    mean(content.similar[product].iter().take(10).map(|&(_, similarity)| similarity))
}

#[inline]
fn weighted_neighbours(content: &Content, product: u32, scale: f32) -> impl Iterator<Item = (u32, f32)> {
    content.similar[product].iter().map(move |&(other, similarity)| (other, neighbour_weight(similarity) * scale))
}

fn content_scale(content: &Content, product: u32) -> f32 {
    weighted_neighbours(content, product, 1.0).map(|(_, weight)| weight).sum::<f32>().max(1e-12).recip()
}

fn neighbourhood_titles(content: &Content, relations: &Relations) -> QuantisedVectors {
    quantise_each(content.facts.len(), content.titles.rows.width(), |product, sum| {
        let viewed = relations.viewed(product);
        if viewed.is_empty() {
            for (other, weight) in weighted_neighbours(content, product, content_scale(content, product)) {
                add_quantised(sum, &content.titles, other, weight);
            }
        } else {
            for &other in viewed.iter().chain([&product]) {
                add_quantised(sum, &content.titles, other, 1.0);
            }
        }
    })
}
