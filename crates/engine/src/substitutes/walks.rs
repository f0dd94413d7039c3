//! Short walks from a query product through the graph and the content neighbours. They propose the candidates, and
//! give the ranker its counts of paths.

use standin_core::model::Content;

use super::Evidence;
use crate::{
    Tally,
    math::{collect_where, keep_best},
    prefetch::{prefetch, prefetch_place},
};

/// How many of the index's nearest a query considers.
pub const NEAREST_EMBEDDINGS: usize = 30;
/// How many products without a link to the query are ranked.
const CANDIDATES: usize = 80;

/// The weight with which the walks reach a product, one lane for each kind of walk.
pub(super) type Lanes = [f32; lane::COUNT];

pub(super) mod lane {
    /// One step along each relation, divided by the degree of the product reached.
    pub const KNOWN: usize = 0;
    pub const VIEWED: usize = 1;
    pub const BOUGHT: usize = 2;
    /// One step to a content neighbour.
    pub const SIMILAR: usize = 3;
    /// One step, undivided.
    pub const IS_VIEWED: usize = 4;
    pub const IS_LINKED: usize = 5;
    /// Two steps, each divided by a degree.
    pub const VIEWED_TWICE: usize = 6;
    pub const SIMILAR_THEN_VIEWED: usize = 7;
    pub const LINKED_TWICE: usize = 8;
    pub const KNOWN_TWICE: usize = 9;
    pub const SIMILAR_TWICE: usize = 10;
    pub const SIMILAR_THEN_BOUGHT: usize = 11;
    pub const COUNT: usize = 12;
}

/// A product's content neighbours, with weights that add up to one and strongly favour the nearest.
pub(super) fn content_weights(content: &Content, product: u32) -> impl Iterator<Item = (u32, f32)> {
    scaled_content_weights(content, product, content_scale(content, product))
}

/// What makes the weights add up to one.
pub(super) fn content_scale(content: &Content, product: u32) -> f32 {
    scaled_content_weights(content, product, 1.0).map(|(_, weight)| weight).sum::<f32>().max(1e-12).recip()
}

#[inline]
fn scaled_content_weights(content: &Content, product: u32, scale: f32) -> impl Iterator<Item = (u32, f32)> {
    content.similar[product].iter().map(move |&(other, similarity)| (other, similarity.powi(4) * scale))
}

pub(super) fn inverse(neighbours: &[u32]) -> f32 {
    1.0 / neighbours.len().max(1) as f32
}

impl Evidence<'_> {
    /// [`content_weights`], by the scale that the product's profile holds.
    #[inline]
    pub(super) fn content_weights(&self, product: u32) -> impl Iterator<Item = (u32, f32)> {
        scaled_content_weights(self.content, product, self.profiles.each[product as usize].content_scale)
    }

    /// The two-step lanes are not yet divided by the degree of the product reached.
    pub(super) fn walk(&self, query: u32) -> Tally<Lanes> {
        let Self { relations, content, profiles, .. } = self;
        let similar = || content.similar[query].iter().map(|neighbour| neighbour.0);
        relations.all(query).iter().copied().chain(similar()).for_each(|middle| prefetch(relations.all(middle)));
        for middle in similar() {
            prefetch(&content.similar[middle]);
            prefetch(&profiles.each[middle as usize].content_scale);
        }

        let mut reached = Tally::<Lanes>::new(content.facts.len());
        let mut add = |products: &[u32], lane: usize, weight: f32| {
            products.iter().for_each(|&product| reached.entry(product)[lane] += weight)
        };
        for &middle in relations.known(query) {
            add(&[middle], lane::KNOWN, inverse(relations.viewed(middle)));
            add(relations.known(middle), lane::KNOWN_TWICE, inverse(relations.known(middle)));
        }
        relations
            .only_viewed(query)
            .iter()
            .for_each(|&middle| add(&[middle], lane::VIEWED, inverse(relations.viewed(middle))));
        relations
            .only_bought(query)
            .iter()
            .for_each(|&middle| add(&[middle], lane::BOUGHT, inverse(relations.all(middle))));
        add(relations.viewed(query), lane::IS_VIEWED, 1.0);
        add(relations.all(query), lane::IS_LINKED, 1.0);
        for &middle in relations.viewed(query) {
            add(relations.viewed(middle), lane::VIEWED_TWICE, inverse(relations.viewed(middle)));
        }
        for &middle in relations.all(query) {
            add(relations.all(middle), lane::LINKED_TWICE, inverse(relations.all(middle)));
        }
        for (middle, weight) in self.content_weights(query) {
            add(&[middle], lane::SIMILAR, weight);
            add(relations.viewed(middle), lane::SIMILAR_THEN_VIEWED, weight);
            add(relations.only_bought(middle), lane::SIMILAR_THEN_BOUGHT, weight);
            self.content_weights(middle).for_each(|(end, onward)| add(&[end], lane::SIMILAR_TWICE, weight * onward));
        }
        *reached.entry(query) = Lanes::default();
        reached.entries().iter().for_each(|entry| prefetch_place(&relations.0, 3 * entry.0));
        reached
    }

    /// Fuses the sources by reciprocal rank. The products that have no link to the query come first, best first.
    pub(super) fn propose(&self, query: u32, reached: &mut Tally<Lanes>, nearest: &[(u32, f32)]) -> (Vec<u32>, usize) {
        let Self { relations, content, .. } = self;
        nearest.iter().for_each(|&(product, _)| _ = reached.insert(product));
        let mut votes: Vec<(u32, f32)> = reached.entries().iter().map(|entry| (entry.0, 0.0)).collect();
        let mut vote = |ranking: &[(u32, f32)], weight: f32| {
            let unlinked =
                ranking.iter().filter(|entry| entry.0 != query && reached.get(entry.0)[lane::IS_LINKED] == 0.0);
            let positions = unlinked.filter_map(|entry| reached.position(entry.0));
            positions.zip(20..).for_each(|(position, rank)| votes[position].1 += weight / rank as f32);
        };
        vote(&content.similar[query], 1.0);
        vote(nearest, 0.7);
        let sources = [
            (lane::VIEWED_TWICE, 2.0),
            (lane::LINKED_TWICE, 1.0),
            (lane::SIMILAR_THEN_VIEWED, 1.0),
            (lane::SIMILAR_TWICE, 0.6),
        ];
        for (lane, weight) in sources {
            let mut ranking = collect_where(reached.entries().iter().map(|(product, lanes)| {
                ((*product, lanes[lane]), (lanes[lane] > 0.0) & (lanes[lane::IS_LINKED] == 0.0))
            }));
            keep_best(&mut ranking, CANDIDATES);
            vote(&ranking, weight);
        }
        let mut best = collect_where(votes.into_iter().map(|entry| (entry, entry.1 > 0.0)));
        keep_best(&mut best, CANDIDATES);

        // What is only bought with the query is a complement, unless it is described like it.
        let is_similar = |product: &&u32| reached.get(**product)[lane::SIMILAR] > 0.0;
        let linked = relations.viewed(query).iter().chain(relations.only_bought(query).iter().filter(is_similar));
        (best.iter().map(|entry| entry.0).chain(linked.copied()).collect(), best.len())
    }
}
