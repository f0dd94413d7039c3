//! The features of a query product paired with each of its candidates.
//!
//! A row holds counts of paths, then similarities, then each of those as a share of its maximum over the query's
//! unlinked candidates, then a few facts of the pair, then the profiles of both products.

use multiversion::multiversion;
use standin_core::{
    Matrix,
    model::{Content, Relations},
};

use super::{
    Profiles, Reason,
    pairs::{self, Query},
    profiles::PROFILE_WIDTH,
    walks::{inverse, lane},
};
use crate::math::rough_ln_1p;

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
    pub const OTHER_PROFILE: usize = PROFILES + super::PROFILE_WIDTH;
}

pub const FEATURES: usize = at::OTHER_PROFILE + PROFILE_WIDTH;

pub type Row = [f32; FEATURES];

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
    /// One for each product, before [`transform`].
    pub rows: Vec<Row>,
}

/// Takes the logarithm of the path counts, in place.
#[multiversion(targets("x86_64+avx2"))]
pub fn transform(features: &mut [f32], path_scales: &[f32]) {
    for row in features.as_chunks_mut::<FEATURES>().0 {
        row[..PATHS].iter_mut().zip(path_scales).for_each(|(count, scale)| *count = rough_ln_1p(*count * scale));
    }
}

impl Evidence<'_> {
    /// `nearest` are the query's nearest by embedding.
    pub fn candidates(&self, query: u32, nearest: &[(u32, f32)]) -> Candidates {
        let mut reached = self.walk(query);
        let (products, unlinked) = self.propose(query, &mut reached, nearest);
        pairs::prefetch_places(self, &products);
        for (product, lanes) in reached.entries_mut() {
            let (viewed, all) = (inverse(self.relations.viewed(product)), inverse(self.relations.all(product)));
            lanes[lane::VIEWED_TWICE] *= viewed;
            lanes[lane::SIMILAR_THEN_VIEWED] *= viewed;
            lanes[lane::LINKED_TWICE] *= all;
            lanes[lane::SIMILAR_THEN_BOUGHT] *= all;
            lanes[lane::KNOWN_TWICE] *= inverse(self.relations.known(product));
        }
        let rows = pairs::rows(&Query::new(self, query, &reached), &products, unlinked);
        let link = |&product: &u32| match reached.get(product) {
            lanes if lanes[lane::IS_LINKED] == 0.0 => None,
            lanes if lanes[lane::KNOWN] > 0.0 => Some(Link::Known),
            lanes if lanes[lane::IS_VIEWED] > 0.0 => Some(Link::Viewed),
            _ => Some(Link::Bought),
        };
        Candidates { query, links: products.iter().map(link).collect(), products, unlinked, rows }
    }
}

impl Candidates {
    /// The evidence in which a candidate comes nearest to the query's best. A formula leans on content, and a learned
    /// ranker on behaviour.
    pub(super) fn reason(&self, position: usize, is_learned: bool) -> Reason {
        if matches!(self.links[position], Some(Link::Known | Link::Viewed)) {
            return Reason::ViewedTogether;
        }
        let share = |feature: usize| self.rows[position][at::SHARES + feature];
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
