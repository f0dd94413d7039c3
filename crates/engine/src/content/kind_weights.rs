//! How much a word says about the kind of thing, and not about a brand, a design or one product. The catalog's own use
//! of it tells, in any language.

use itertools::Itertools;
use rayon::prelude::*;
use standin_core::{
    Rows,
    model::{Content, Term},
};

use crate::math::{add_quantised, dot};

/// A word's statistics read this many of its products, evenly spread.
const SAMPLED_PRODUCTS: usize = 200;
/// The variance of the log prices under a word that says nothing about them.
const USUAL_VARIANCE: f32 = 0.7;

/// By term.
#[derive(Default)]
pub struct KindWeights(Vec<f32>);

impl KindWeights {
    pub fn new(content: &Content) -> Self {
        let entries = content.words.entries().map(|(product, &(word, _))| (word, product));
        let holders = Rows::grouped(content.vocabulary.len(), entries);
        let of_word = |word: u32| {
            let step = holders[word].len().div_ceil(SAMPLED_PRODUCTS).max(1);
            kind_weight(content, word, &holders[word].iter().copied().step_by(step).collect_vec())
        };
        Self((0..holders.len() as u32).into_par_iter().map(of_word).collect())
    }

    /// Zero for a word that the model has not seen.
    #[inline(always)]
    pub fn of(&self, word: u32) -> f32 {
        self.0.get(word as usize).copied().unwrap_or_default()
    }

    pub fn sum(&self, words: &[Term]) -> f32 {
        words.iter().map(|&(word, _)| self.of(word)).sum()
    }
}

/// From the squared deviations of `count` log prices, pulled toward the usual variance where they are few.
pub(super) fn price_variance(squared_deviations: f32, count: f32) -> f32 {
    (squared_deviations + 3.0 * USUAL_VARIANCE) / ((count - 1.0).max(0.0) + 3.0)
}

/// The mean cosine between the products' title vectors, if there are any.
fn cohesion(content: &Content, products: &[u32]) -> Option<f32> {
    let (mut sum, count) = (vec![0.0; content.titles.rows.width()], products.len() as f32);
    products.iter().for_each(|&product| add_quantised(&mut sum, &content.titles, product, 1.0));
    (!sum.is_empty()).then(|| ((dot(&sum, &sum) - count) / (count * (count - 1.0))).max(0.0))
}

/// A word for a kind is shared by several products and brands, which are alike and cost about the same.
fn kind_weight(content: &Content, word: u32, products: &[u32]) -> f32 {
    if products.len() < 2 {
        return 0.0;
    }
    let facts = || products.iter().map(|&product| &content.facts[product as usize]);
    let count = products.len() as f32;
    let support = (count - 1.0) / (count + 3.0);

    let prices = facts().filter_map(|facts| facts.price).map(f32::ln).collect_vec();
    let mean = prices.iter().sum::<f32>() / prices.len().max(1) as f32;
    let squares: f32 = prices.iter().map(|price| (price - mean).powi(2)).sum();
    let variance = price_variance(squares, prices.len() as f32);

    let by_brand = facts().filter_map(|facts| facts.brand).counts();
    let other_brands = 1.0 - by_brand.values().max().map_or(0.0, |&most| most as f32 / (count + 1.0));
    let kind_share = facts().filter(|facts| facts.kind_word == Some(word)).count() as f32 / (count + 2.0);
    let rarity = content.vocabulary[word as usize] / (content.facts.len() as f32 + 1.0).ln().max(1.0);
    support * cohesion(content, products).unwrap_or(rarity.powi(2)) * other_brands * (0.5 + kind_share)
        / (0.3 + variance)
}
