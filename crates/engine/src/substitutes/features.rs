//! The features of a query product paired with each of its candidates.
//!
//! A row holds counts of paths, then similarities, then each of those as a share of its maximum over the query's
//! unlinked candidates, then a few facts of the pair, then the profiles of both products.

use standin_core::{
    Matrix,
    model::{Content, Relations},
};

use super::{
    Profiles, Reason,
    profiles::PROFILE_WIDTH,
    walks::{Lanes, content_weights, inverse, lane},
};
use crate::{
    Tally,
    content::{Cosines, Description},
    math::{dot, quantised_cosine, rough_ln, rough_ln_1p},
};

/// A path's last step, from the candidate's side.
pub(super) mod step {
    pub const KNOWN: usize = 0;
    pub const VIEWED: usize = 1;
    pub const BOUGHT: usize = 2;
    pub const SIMILAR: usize = 3;
    pub const COUNT: usize = 4;
}

/// One count for each kind of walk from the query and each last step.
pub const PATHS: usize = step::COUNT * lane::COUNT;

pub(super) const fn path(lane: usize, step: usize) -> usize {
    step * lane::COUNT + lane
}

/// Positions in a row.
pub(super) mod at {
    use super::PATHS;

    pub const CONTENT: usize = PATHS;
    pub const TRIGRAMS: usize = PATHS + 1;
    pub const SURROUNDINGS: usize = PATHS + 2;
    pub const PICTURE: usize = PATHS + 8;
    pub const SHARES: usize = PATHS + 14;
    pub const SAME_KIND: usize = 2 * SHARES;
    pub const PRICE_GAP: usize = SAME_KIND + 1;
    pub const SIZE_GAP: usize = SAME_KIND + 2;
    pub const PROFILES: usize = SAME_KIND + 6;
}

pub const FEATURES: usize = at::PROFILES + 2 * PROFILE_WIDTH;

/// Everything that features are read from.
pub struct Evidence<'a> {
    pub content: &'a Content,
    pub relations: &'a Relations,
    pub profiles: &'a Profiles,
    pub embeddings: &'a Matrix,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    Known,
    Viewed,
    Bought,
}

pub struct Candidates {
    pub(super) query: u32,
    /// The unlinked ones first, the likeliest of them first.
    pub products: Vec<u32>,
    pub unlinked: usize,
    pub(super) links: Vec<Option<Link>>,
    /// [`FEATURES`] for each product, before [`transform`].
    pub features: Vec<f32>,
}

/// Takes the logarithm of the path counts, in place.
pub fn transform(features: &mut [f32], path_scales: &[f32]) {
    for row in features.as_chunks_mut::<FEATURES>().0 {
        row[..PATHS].iter_mut().zip(path_scales).for_each(|(count, scale)| *count = rough_ln_1p(*count * scale));
    }
}

impl Evidence<'_> {
    /// `nearest` are the query's nearest by embedding.
    pub fn candidates(&self, query: u32, nearest: &[(u32, f32)]) -> Candidates {
        let mut reached = self.walk(query);
        let (products, unlinked) = self.propose(query, &reached, nearest);
        for (product, lanes) in reached.entries_mut() {
            let (viewed, all) = (inverse(self.relations.viewed(product)), inverse(self.relations.all(product)));
            lanes[lane::VIEWED_TWICE] *= viewed;
            lanes[lane::SIMILAR_THEN_VIEWED] *= viewed;
            lanes[lane::LINKED_TWICE] *= all;
            lanes[lane::SIMILAR_THEN_BOUGHT] *= all;
            lanes[lane::KNOWN_TWICE] *= inverse(self.relations.known(product));
        }
        let own = QueryText::new(self, query);
        let mut features = vec![0.0; products.len() * FEATURES];
        let rows = features.as_chunks_mut::<FEATURES>().0;
        for (row, &product) in rows.iter_mut().zip(&products) {
            row[..PATHS].copy_from_slice(self.paths(&reached, product).as_flattened());
            row[PATHS..at::SHARES].copy_from_slice(&self.similarities(query, &own, product));
            row[at::SAME_KIND..at::PROFILES].copy_from_slice(&self.facts(query, product));
            row[at::PROFILES..]
                .copy_from_slice([query, product].map(|of| self.profiles.rows[of as usize]).as_flattened());
        }
        add_shares(rows, unlinked);

        let link = |&product: &u32| match reached.get(product).filter(|lanes| lanes[lane::IS_LINKED] > 0.0)? {
            lanes if lanes[lane::KNOWN] > 0.0 => Some(Link::Known),
            lanes if lanes[lane::IS_VIEWED] > 0.0 => Some(Link::Viewed),
            _ => Some(Link::Bought),
        };
        Candidates { query, links: products.iter().map(link).collect(), products, unlinked, features }
    }

    fn paths(&self, reached: &Tally<Lanes>, product: u32) -> [Lanes; step::COUNT] {
        let add = |sum: Lanes, (middle, weight): (u32, f32)| match reached.get(middle) {
            Some(lanes) => std::array::from_fn(|lane| sum[lane] + weight * lanes[lane]),
            None => sum,
        };
        let over = |middles: &[u32]| middles.iter().map(|&middle| (middle, 1.0)).fold(Lanes::default(), add);
        let Self { relations, content, .. } = self;
        let similar = content_weights(content, product).fold(Lanes::default(), add);
        [
            over(relations.known(product)),
            over(relations.only_viewed(product)),
            over(relations.only_bought(product)),
            similar,
        ]
    }

    fn similarities(&self, query: u32, own: &QueryText, product: u32) -> [f32; at::SHARES - PATHS] {
        let Self { content, profiles, embeddings, .. } = self;
        let cosines = Cosines::between(content, query, product);
        let between = |of_query, of_product| quantised_cosine((of_query, query), (of_product, product)).unwrap_or(0.0);
        let brand = content.facts[product as usize].brand;
        let among_neighbours = |term: u32| own.neighbourhood.get(term).copied().unwrap_or(0.0);
        let against = |terms: &[(u32, f32)]| terms.iter().map(|&(term, weight)| weight * among_neighbours(term)).sum();
        [
            cosines.blend(),
            own.trigram_cosine(content, product),
            between(&profiles.surroundings, &profiles.surroundings),
            between(&profiles.surroundings, &content.titles),
            between(&content.titles, &profiles.surroundings),
            cosines.title.unwrap_or(0.0),
            cosines.words.unwrap_or(0.0),
            cosines.category.unwrap_or(0.0),
            cosines.picture.unwrap_or(0.0),
            f32::from(brand.is_some() && brand == content.facts[query as usize].brand),
            against(&content.words[product]),
            against(&content.categories[product]),
            brand.map_or(0.0, among_neighbours),
            dot(&embeddings[query], &embeddings[product]),
        ]
    }

    fn facts(&self, query: u32, product: u32) -> [f32; at::PROFILES - at::SAME_KIND] {
        let (own, other) = (self.content.facts[query as usize], self.content.facts[product as usize]);
        let log_price_ratio =
            own.price.zip(other.price).map_or(0.0, |(own, other)| rough_ln(other / own).clamp(-3.0, 3.0));
        let size_gap = own
            .size
            .zip(other.size)
            .map_or(0.0, |(own, other)| own.ratio_to(other).map_or(2.0, |ratio| rough_ln(ratio).abs().min(3.0)));
        let closeness = |from: u32, to: u32| {
            let rank = self.content.similar[from].iter().position(|neighbour| neighbour.0 == to);
            rough_ln(rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f32) + 0.02)
        };
        let names = |title: u32, word: Option<u32>| {
            f32::from(self.content.words[title].iter().any(|term| Some(term.0) == word))
        };
        [
            (names(product, own.kind_word) + names(query, other.kind_word)) / 2.0,
            log_price_ratio.abs(),
            size_gap,
            log_price_ratio,
            closeness(query, product),
            closeness(product, query),
        ]
    }
}

fn add_shares(rows: &mut [[f32; FEATURES]], unlinked: usize) {
    let mut maxima = [1e-9f32; at::SHARES];
    for row in &rows[..if unlinked > 0 { unlinked } else { rows.len() }] {
        maxima.iter_mut().zip(row).for_each(|(most, &value)| *most = if value > *most { value } else { *most });
    }
    let scales = maxima.map(f32::recip);
    for row in rows {
        let (values, shares) = row.split_at_mut(at::SHARES);
        shares
            .iter_mut()
            .zip(values)
            .zip(scales)
            .for_each(|((share, value), scale)| *share = (*value * scale).clamp(-1.0, 1.0));
    }
}

/// The query's terms, laid out for many comparisons.
struct QueryText {
    /// The mean of the descriptions of the query and of the products viewed with it.
    neighbourhood: Tally,
    trigrams: Tally<()>,
    trigram_weight: f32,
}

impl QueryText {
    fn new(evidence: &Evidence, query: u32) -> Self {
        let (content, viewed) = (evidence.content, evidence.relations.viewed(query));
        let mut neighbourhood = Tally::<f32>::new(content.vocabulary.len());
        for &product in viewed.iter().chain([&query]) {
            let share = 1.0 / (viewed.len() + 1) as f32;
            Description::stored(content, product)
                .terms()
                .for_each(|(term, weight)| *neighbourhood.entry(term) += share * weight);
        }
        let mut trigrams = Tally::new(content.trigram_weights.len());
        content.trigrams[query].iter().for_each(|&trigram| _ = trigrams.insert(trigram.into()));
        let trigram_weight =
            content.trigrams[query].iter().map(|&trigram| content.trigram_weights[usize::from(trigram)]).sum();
        Self { neighbourhood, trigrams, trigram_weight }
    }

    fn trigram_cosine(&self, content: &Content, product: u32) -> f32 {
        let (mut shared, mut all) = (0.0, 0.0);
        for &trigram in &content.trigrams[product] {
            let weight = content.trigram_weights[usize::from(trigram)];
            all += weight;
            shared += weight * f32::from(self.trigrams.position(trigram.into()).is_some());
        }
        shared / (all * self.trigram_weight).sqrt().max(1e-9)
    }
}

impl Candidates {
    pub(super) fn rows(&self) -> &[[f32; FEATURES]] {
        self.features.as_chunks().0
    }

    /// The evidence in which a candidate comes nearest to the query's best. A formula leans on content, and a learned
    /// ranker on behaviour.
    pub(super) fn reason(&self, position: usize, is_learned: bool) -> Reason {
        if matches!(self.links[position], Some(Link::Known | Link::Viewed)) {
            return Reason::ViewedTogether;
        }
        let share = |feature: usize| self.rows()[position][at::SHARES + feature];
        let views =
            [step::KNOWN, step::VIEWED].map(|last| share(path(lane::IS_VIEWED, last))).into_iter().fold(0.0, f32::max);
        let strengths = [
            (Reason::SimilarEmbedding, 0.01),
            (Reason::SimilarBaskets, share(path(lane::BOUGHT, step::BOUGHT)) * 0.8),
            (Reason::SimilarContent, share(at::CONTENT) * if is_learned { 0.5 } else { 1.0 }),
            (Reason::SimilarViews, views * 1.5),
        ];
        strengths.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Reason::Fallback, |(reason, _)| reason)
    }
}
