//! What the ranker knows of each product by itself: its degrees, and what its neighbourhood is like.

use rayon::prelude::*;
use standin_core::{
    Matrix,
    model::{Content, QuantisedVectors, Relations},
};

use super::walks::{content_scale, content_weights};
use crate::{
    Tally,
    content::Comparison,
    math::{add_quantised, quantise, rough_ln, rough_ln_1p},
    prefetch::prefetch,
};

pub const PROFILE_WIDTH: usize = 15;
/// Means over a neighbourhood read this many neighbours, evenly spread.
const SAMPLED_NEIGHBOURS: usize = 12;

#[derive(Default)]
pub struct Profiles {
    pub(super) each: Vec<Profile>,
    /// The mean title vector of a product and those viewed with it; of its content neighbours, if it has none.
    pub(super) surroundings: QuantisedVectors,
}

pub(super) struct Profile {
    pub features: [f32; PROFILE_WIDTH],
    /// How near its content neighbours are. A product that is near everything is a poor answer to anything.
    pub crowding: f32,
    /// The squared length of its title's vector of trigrams.
    pub trigram_weight: f32,
    pub content_scale: f32,
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / f32::max(count, 1.0)
}

impl Profiles {
    pub fn new(content: &Content, relations: &Relations) -> Self {
        let products = 0..content.facts.len() as u32;
        let mut brand_sizes = vec![0.0; content.vocabulary.len()];
        content.facts.iter().filter_map(|facts| facts.brand).for_each(|brand| brand_sizes[brand as usize] += 1.0);
        let nearest =
            |product: u32, count| mean(content.similar[product].iter().take(count).map(|neighbour| neighbour.1));

        let log_degree = |neighbours: &[u32]| rough_ln_1p(neighbours.len() as f32);
        let known_share =
            |product| (relations.known(product).len() as f32 + 0.5) / (relations.viewed(product).len() as f32 + 1.0);
        let log_views = |product| log_degree(relations.viewed(product));
        let features = |product: u32| {
            let viewed = relations.viewed(product);
            let sampled = || viewed.iter().copied().step_by(viewed.len().div_ceil(SAMPLED_NEIGHBOURS).max(1));
            let by_content = |of: &dyn Fn(u32) -> f32| {
                content_weights(content, product).map(|(other, weight)| weight * of(other)).sum()
            };
            let mut own = Tally::<()>::new(content.facts.len());
            viewed.iter().for_each(|&other| _ = own.insert(other));
            let comparison = Comparison::new(content, product);
            sampled().for_each(|other| Comparison::prefetch_places(content, other));
            sampled().for_each(|other| prefetch(relations.viewed(other)));
            sampled().for_each(|other| comparison.prefetch(other));
            let overlap = |other: u32| {
                let theirs = relations.viewed(other);
                theirs.iter().filter(|&&shared| own.contains(shared)).count() as f32
                    / ((viewed.len() * theirs.len()).max(1) as f32).sqrt()
            };
            [
                log_degree(relations.known(product)),
                log_degree(relations.only_viewed(product)),
                log_degree(relations.only_bought(product)),
                log_degree(viewed),
                log_degree(relations.all(product)),
                nearest(product, 10),
                content.facts[product as usize].brand.map_or(0.0, |brand| rough_ln_1p(brand_sizes[brand as usize])),
                known_share(product),
                by_content(&known_share),
                by_content(&log_views),
                mean(sampled().map(known_share)),
                mean(sampled().map(log_views)),
                mean(sampled().map(|other| comparison.with(other).blend().powi(2))),
                mean(sampled().map(overlap)),
                rough_ln(
                    0.01 + viewed.iter().map(|&other| 1.0 / relations.viewed(other).len().max(1) as f32).sum::<f32>(),
                ),
            ]
        };
        let profile = |product: u32| Profile {
            features: features(product),
            content_scale: content_scale(content, product),
            crowding: nearest(product, usize::MAX),
            trigram_weight: content.trigrams[product].iter().map(|&at| content.trigram_weights[usize::from(at)]).sum(),
        };
        Self { each: products.into_par_iter().map(profile).collect(), surroundings: surroundings(content, relations) }
    }
}

fn surroundings(content: &Content, relations: &Relations) -> QuantisedVectors {
    let width = content.titles.rows.width();
    let mut sums = vec![0.0; content.titles.rows.values().len()];
    sums.par_chunks_mut(width.max(1)).zip(0..content.facts.len() as u32).for_each(|(sum, product)| {
        match relations.viewed(product) {
            [] => content_weights(content, product)
                .for_each(|(other, weight)| add_quantised(sum, &content.titles, other, weight)),
            viewed => {
                viewed.iter().chain([&product]).for_each(|&other| add_quantised(sum, &content.titles, other, 1.0))
            }
        }
    });
    quantise(width, Matrix::new(width, sums).iter())
}
