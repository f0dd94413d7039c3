//! Counts the pairs in groups, and keeps each product's strongest.

use std::hint::select_unpredictable;

use rayon::prelude::*;
use standin_core::Rows;
use standin_engine::math::keep_best;

use super::groups::Groups;

/// How many different shoppers must have had a pair.
const MIN_SUPPORT: u32 = 2;
const NEIGHBOURS: usize = 30;
/// Each part of the work clears a [`PairCounter`] of the catalog's size, so there are few.
const MAX_PARTS: usize = 64;

/// Each product's neighbours with their cosines, best first.
pub type Neighbours = Rows<(u32, f32)>;

/// A group's owner and number.
type Membership = (u32, u32);

impl Groups {
    /// An owner counts once for a pair, however many of their groups have it.
    pub fn neighbours(&self, products: usize) -> Neighbours {
        let (sources, source_weights) = self.inverted(&self.from, products);
        let target_weights = self.to.as_ref().map(|to| self.inverted(to, products).1);
        let target_weights = target_weights.as_ref().unwrap_or(&source_weights);
        let neighbours_of = |support: &mut PairCounter, source: u32| {
            let weight = source_weights[source as usize];
            let supported = support.count(&sources[source], self.to.as_ref().unwrap_or(&self.from));
            let cosine =
                |(target, owners): (u32, u32)| (target, owners as f32 * weight * target_weights[target as usize]);
            let mut scored = supported.filter(|&(target, _)| target != source).map(cosine).collect();
            keep_best(&mut scored, NEIGHBOURS);
            scored
        };
        let sources = (0..products as u32).into_par_iter().with_min_len(products / MAX_PARTS);
        sources.map_init(|| PairCounter::new(products), neighbours_of).collect::<Vec<_>>().into_iter().collect()
    }

    /// For each product of a side: its groups, and one over the root of its number of owners.
    fn inverted(&self, side: &Rows<u32>, products: usize) -> (Rows<Membership>, Vec<f32>) {
        let memberships = side.entries().map(|(group, &product)| (product, (self.owners[group as usize], group)));
        let groups = Rows::grouped(products, memberships);
        let weights = groups.iter().map(|groups| (by_owner(groups).count() as f32).sqrt().recip()).collect();
        (groups, weights)
    }
}

fn by_owner(groups: &[Membership]) -> impl Iterator<Item = &[Membership]> {
    groups.chunk_by(|a, b| a.0 == b.0)
}

/// Counts the owners who had each target, for one source after another.
struct PairCounter {
    /// Each owner of each source gets the next turn, so counts from earlier sources need no clearing.
    turn: u32,
    /// For each target: its count, and the last turn that had it.
    counts: Vec<(u32, u32)>,
    supported: Vec<u32>,
}

impl PairCounter {
    fn new(products: usize) -> Self {
        Self { turn: 0, counts: vec![(0, 0); products], supported: vec![0; products + 1] }
    }

    /// The targets in these groups that enough owners had, each with its count.
    fn count(&mut self, groups: &[Membership], targets: &Rows<u32>) -> impl Iterator<Item = (u32, u32)> {
        let (counts, supported) = (&mut self.counts[..], &mut self.supported[..]);
        let (first_turn, mut found) = (self.turn + 1, 0);
        for (groups, turn) in by_owner(groups).zip(first_turn..) {
            for &(_, group) in groups {
                for &target in &targets[group] {
                    let (count, last_turn) = counts[target as usize];
                    let is_new = last_turn != turn;
                    let count = select_unpredictable(last_turn >= first_turn, count, 0) + u32::from(is_new);
                    (counts[target as usize], supported[found]) = ((count, turn), target);
                    found += usize::from(is_new & (count == MIN_SUPPORT));
                }
            }
            self.turn = turn;
        }
        self.supported[..found].iter().map(|&target| (target, self.counts[target as usize].0))
    }
}
