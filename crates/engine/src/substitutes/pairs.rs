//! Computes the rows that [`features`](super::features) lays out.

use multiversion::multiversion;

use super::{
    Evidence,
    features::{PATHS, Row, at, step},
    walks::Lanes,
};
use crate::{
    Tally,
    content::{Comparison, Description},
    math::{dot, larger, quantised_cosine, rough_ln},
    prefetch::{ahead, prefetch, prefetch_place},
};

/// A query product, laid out to be paired with many candidates.
pub(super) struct Query<'a> {
    evidence: &'a Evidence<'a>,
    product: u32,
    reached: &'a Tally<Lanes>,
    comparison: Comparison<'a>,
    /// The mean of the descriptions of the query and of the products viewed with it.
    neighbourhood: Tally,
    trigrams: Tally,
}

pub(super) fn prefetch_places(Evidence { content, relations, .. }: &Evidence, products: &[u32]) {
    for &product in products {
        Comparison::prefetch_places(content, product);
        prefetch_place(&content.trigrams, product);
        prefetch_place(&content.similar, product);
        prefetch_place(&relations.0, 3 * product);
    }
}

/// One row for each product, of which the first `unlinked` have no link to the query.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn rows(query: &Query, products: &[u32], unlinked: usize) -> Vec<Row> {
    let mut rows = vec![[0.0; _]; products.len()];
    for (row, product) in rows.iter_mut().zip(ahead(products, |product| query.prefetch(product))) {
        query.fill(row, product);
    }
    add_shares(&mut rows, unlinked);
    rows
}

impl<'a> Query<'a> {
    pub fn new(evidence: &'a Evidence, product: u32, reached: &'a Tally<Lanes>) -> Self {
        let (content, viewed) = (evidence.content, evidence.relations.viewed(product));
        let comparison = Comparison::new(content, product);
        let mut neighbourhood = Tally::<f32>::new(content.vocabulary.len());
        let share = 1.0 / (viewed.len() + 1) as f32;
        for member in ahead(viewed, |member| comparison.prefetch(member)).chain([product]) {
            let terms = Description::stored(content, member);
            terms.terms().for_each(|(term, weight)| *neighbourhood.entry(term) += share * weight);
        }
        let mut trigrams = Tally::new(content.trigram_weights.len());
        for &trigram in &content.trigrams[product] {
            *trigrams.entry(trigram.into()) = content.trigram_weights[usize::from(trigram)];
        }
        Self { evidence, product, reached, comparison, neighbourhood, trigrams }
    }

    #[inline]
    fn prefetch(&self, product: u32) {
        let Evidence { content, relations, profiles, embeddings } = self.evidence;
        self.comparison.prefetch(product);
        prefetch(&content.trigrams[product]);
        prefetch(&content.similar[product]);
        prefetch(relations.all(product));
        prefetch(&embeddings[product]);
        prefetch(&profiles.surroundings.rows[product]);
        prefetch(&profiles.each[product as usize]);
        prefetch(&content.facts[product as usize]);
    }

    #[inline(always)]
    fn fill(&self, row: &mut Row, product: u32) {
        row[..PATHS].copy_from_slice(self.paths(product).as_flattened());
        row[PATHS..at::SHARES].copy_from_slice(&self.similarities(product));
        row[at::SAME_KIND..at::PROFILES].copy_from_slice(&self.facts(product));
        let profiles = &self.evidence.profiles.each;
        row[at::PROFILES..at::OTHER_PROFILE].copy_from_slice(&profiles[self.product as usize].features);
        row[at::OTHER_PROFILE..].copy_from_slice(&profiles[product as usize].features);
    }

    #[inline(always)]
    fn paths(&self, product: u32) -> [Lanes; step::COUNT] {
        let Evidence { relations, .. } = self.evidence;
        let over = |middles: &[u32]| self.sum_of_lanes(middles.iter().map(|&middle| (middle, 1.0)));
        [
            over(relations.known(product)),
            over(relations.only_viewed(product)),
            over(relations.only_bought(product)),
            self.sum_of_lanes(self.evidence.content_weights(product)),
        ]
    }

    #[inline(always)]
    fn sum_of_lanes(&self, middles: impl Iterator<Item = (u32, f32)>) -> Lanes {
        let mut sums = Lanes::default();
        for (middle, weight) in middles {
            sums.iter_mut().zip(self.reached.get(middle)).for_each(|(sum, lane)| *sum += weight * lane);
        }
        sums
    }

    #[inline(always)]
    fn similarities(&self, product: u32) -> [f32; at::SHARES - PATHS] {
        let (Evidence { content, profiles, embeddings, .. }, query) = (self.evidence, self.product);
        let cosines = self.comparison.with(product);
        let between = |of_query, of_product| quantised_cosine((of_query, query), (of_product, product)).unwrap_or(0.0);
        let brand = content.facts[product as usize].brand;
        let shared_trigrams: f32 =
            content.trigrams[product].iter().map(|&trigram| self.trigrams.get(trigram.into())).sum();
        let trigram_weight = |of: u32| profiles.each[of as usize].trigram_weight;
        [
            cosines.blend(),
            shared_trigrams / (trigram_weight(product) * trigram_weight(query)).sqrt().max(1e-9),
            between(&profiles.surroundings, &profiles.surroundings),
            between(&profiles.surroundings, &content.titles),
            between(&content.titles, &profiles.surroundings),
            cosines.title.unwrap_or(0.0),
            cosines.words.unwrap_or(0.0),
            cosines.category.unwrap_or(0.0),
            cosines.picture.unwrap_or(0.0),
            f32::from(brand.is_some() && brand == content.facts[query as usize].brand),
            self.neighbourhood.dot(&content.words[product]),
            self.neighbourhood.dot(&content.categories[product]),
            brand.map_or(0.0, |brand| *self.neighbourhood.get(brand)),
            dot(&embeddings[query], &embeddings[product]),
        ]
    }

    #[inline(always)]
    fn facts(&self, product: u32) -> [f32; at::PROFILES - at::SAME_KIND] {
        let content = self.evidence.content;
        let (own, other) = (&content.facts[self.product as usize], &content.facts[product as usize]);
        let log_price_ratio =
            own.price.zip(other.price).map_or(0.0, |(own, other)| rough_ln(other / own).clamp(-3.0, 3.0));
        let size_gap = own
            .size
            .zip(other.size)
            .map_or(0.0, |(own, other)| own.ratio_to(other).map_or(2.0, |ratio| rough_ln(ratio).abs().min(3.0)));
        let closeness = |from: u32, to: u32| {
            let rank = content.similar[from].iter().position(|neighbour| neighbour.0 == to);
            rough_ln(rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f32) + 0.02)
        };
        let names_own_kind = content.words[product].iter().any(|term| Some(term.0) == own.kind_word);
        let kind_is_named = other.kind_word.is_some_and(|word| self.comparison.has_term(word));
        [
            (f32::from(names_own_kind) + f32::from(kind_is_named)) / 2.0,
            log_price_ratio.abs(),
            size_gap,
            log_price_ratio,
            closeness(self.product, product),
            closeness(product, self.product),
        ]
    }
}

#[inline(always)]
fn add_shares(rows: &mut [Row], unlinked: usize) {
    let mut maxima = [1e-9f32; at::SHARES];
    for row in &rows[..if unlinked > 0 { unlinked } else { rows.len() }] {
        maxima.iter_mut().zip(row).for_each(|(most, &value)| *most = larger(value, *most));
    }
    let scales = maxima.map(f32::recip);
    for row in rows {
        let (values, shares) = row.split_at_mut(at::SHARES);
        for ((share, value), scale) in shares.iter_mut().zip(values).zip(&scales) {
            *share = (*value * scale).clamp(-1.0, 1.0);
        }
    }
}
