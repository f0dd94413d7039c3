//! Titles as sets of hashed pieces, which match where whole words do not.

use itertools::{EitherOrBoth, Itertools};
use standin_core::{Rows, model::Shingles};

use super::terms::inverse_frequency;
use crate::SparseAccumulator;

const HASHES: usize = 1 << u16::BITS;

/// Ascending and distinct. Stored models rely on the hash never changing.
pub(super) fn hashed(pieces: impl Iterator<Item = u64>) -> Vec<u16> {
    pieces.map(|piece| (piece.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16).sorted_unstable().dedup().collect()
}

pub(super) fn weighted(rows: Rows<u16>) -> Shingles {
    let mut counts = vec![0; HASHES];
    rows.values().iter().for_each(|&hash| counts[usize::from(hash)] += 1);
    Shingles { weights: counts.into_iter().map(|count| inverse_frequency(rows.len(), count).powi(2)).collect(), rows }
}

/// The squared length of a title's vector.
pub fn total_weight<'a>(shingles: &Shingles, hashes: impl IntoIterator<Item = &'a u16>) -> f32 {
    hashes.into_iter().map(|&hash| shingles.weights[usize::from(hash)]).sum()
}

#[inline(always)]
fn normalised(shared: f32, own_weight: f32, other_weight: f32) -> f32 {
    shared / (own_weight * other_weight).sqrt().max(1e-9)
}

pub fn cosine(shingles: &Shingles, a: &[u16], b: &[u16]) -> f32 {
    let shared = a.iter().merge_join_by(b, Ord::cmp).filter_map(EitherOrBoth::both).map(|(hash, _)| hash);
    normalised(total_weight(shingles, shared), total_weight(shingles, a), total_weight(shingles, b))
}

/// One of a model's titles, laid out to be compared with many others.
pub struct ShingleComparison<'a> {
    shingles: &'a Shingles,
    weights: SparseAccumulator,
    total_weight: f32,
}

impl<'a> ShingleComparison<'a> {
    pub fn new(shingles: &'a Shingles, product: u32) -> Self {
        let (mut weights, own) = (SparseAccumulator::new(HASHES), &shingles.rows[product]);
        own.iter().for_each(|&hash| *weights.entry(hash.into()) = shingles.weights[usize::from(hash)]);
        Self { shingles, weights, total_weight: total_weight(shingles, own) }
    }

    /// `other_weight` is that product's [`total_weight`]. Inlined among the other features, its sum would go through memory.
    #[inline(never)]
    pub fn cosine(&self, other: u32, other_weight: f32) -> f32 {
        let weight = |&hash: &u16| *self.weights.get(hash.into());
        // By fours, so that each addition need not wait for the last.
        let (fours, rest) = self.shingles.rows[other].as_chunks::<4>();
        let sums = fours.iter().map(|[a, b, c, d]| (weight(a) + weight(b)) + (weight(c) + weight(d)));
        let shared = sums.chain(rest.iter().map(weight)).sum();
        normalised(shared, self.total_weight, other_weight)
    }
}
