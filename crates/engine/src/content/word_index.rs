//! Finds the products that share the most telling terms with a description.

use itertools::Itertools;
use standin_core::{Rows, model::Content};

use super::Description;
use crate::{SparseAccumulator, math::keep_best};

/// How many entries a search reads, from the rarest term on. It keeps the cost free of the catalog's size.
const READING_BUDGET: usize = 2500;

/// For each term, the products that have it, with its weight in them.
pub struct WordIndex(Rows<(u32, f32)>);

impl WordIndex {
    pub fn new(content: &Content, products: impl Iterator<Item = u32> + Clone) -> Self {
        let entries = |product| {
            Description::stored(content, product).terms().map(|(term, weight)| (term, (product, weight))).collect_vec()
        };
        Self(Rows::grouped(content.vocabulary.len(), products.flat_map(entries)))
    }

    /// Roughly the `count` most similar products. Of a term that is too common, it reads those numbered near `near`.
    pub fn search(&self, content: &Content, description: &Description, near: u32, count: usize) -> Vec<u32> {
        let known = description.terms().filter(|&(term, _)| (term as usize) < self.0.len());
        let mut sums = SparseAccumulator::<f32>::new(content.facts.len());
        let mut budget = READING_BUDGET;
        for (term, weight) in known.sorted_by_key(|&(term, _)| self.0[term].len()) {
            let holders = &self.0[term];
            if holders.len() > budget && sums.entries().len() > count {
                break;
            }
            let length = holders.len().min(budget);
            let start = holders
                .partition_point(|holder| holder.0 < near)
                .saturating_sub(length / 2)
                .min(holders.len() - length);
            holders[start..][..length].iter().for_each(|&(product, own)| *sums.entry(product) += weight * own);
            budget -= length;
        }
        let mut found = sums.entries().to_vec();
        keep_best(&mut found, count);
        found.into_iter().map(|(product, _)| product).collect()
    }
}
