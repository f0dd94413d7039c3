//! Which substitute pairs and products are kept from which part of a training. It goes by hashes of their ids, so that
//! every version holds out the same ones and any two can be compared.

use std::ops::Range;

use itertools::Itertools;
use standin_core::{Product, short_digest};

/// Hiding a pair hides it from every edge type. Hiding a product hides all of its pairs, as if it were new.
#[derive(Clone, Copy)]
pub enum Part {
    /// What only the report may see.
    HeldOut,
    /// What the network leaves to the ranker.
    ForRanker,
    /// The share of that which one of the ranker's folds hides.
    Fold(u64),
}

/// In hundredths.
struct Shares {
    held_out: Range<u64>,
    for_ranker: Range<u64>,
    /// A fold hides one in this many of the ranker's.
    per_hidden: u64,
}

const PAIRS: Shares = Shares { held_out: 0..5, for_ranker: 5..45, per_hidden: 4 };
const PRODUCTS: Shares = Shares { held_out: 0..2, for_ranker: 2..20, per_hidden: 3 };
/// The share of all pairs that a fold hides.
pub const FOLD_PAIR_SHARE: f32 =
    (PAIRS.for_ranker.end - PAIRS.for_ranker.start) as f32 / 100.0 / PAIRS.per_hidden as f32;

impl Shares {
    fn has(&self, part: Part, hash: u64) -> bool {
        match part {
            Part::HeldOut => self.held_out.contains(&(hash % 100)),
            Part::ForRanker => self.for_ranker.contains(&(hash % 100)),
            // Once in each round of folds, at a place that is drawn anew for each round.
            Part::Fold(fold) => {
                self.has(Part::ForRanker, hash)
                    && mix(hash ^ (fold / self.per_hidden + 1)) % self.per_hidden == fold % self.per_hidden
            }
        }
    }
}

/// SplitMix64's finaliser. Stored models rely on it never changing.
fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

pub struct HashSplit(Vec<u64>);

impl HashSplit {
    pub fn new(products: &[Product]) -> Self {
        Self(products.iter().map(|product| short_digest(&[product.id.as_bytes()])).collect())
    }

    pub fn hash(&self, product: u32) -> u64 {
        self.0[product as usize]
    }

    /// Up to `count` products, the same ones in every version.
    pub fn sample(&self, count: usize) -> Vec<u32> {
        (0..self.0.len() as u32).k_smallest_by_key(count, |&product| self.hash(product)).collect()
    }

    pub fn hides_product(&self, part: Part, product: u32) -> bool {
        PRODUCTS.has(part, self.hash(product))
    }

    pub fn hides_either(&self, part: Part, a: u32, b: u32) -> bool {
        self.hides_product(part, a) || self.hides_product(part, b)
    }

    /// For a pair of substitutes.
    pub fn hides_pair(&self, part: Part, a: u32, b: u32) -> bool {
        PAIRS.has(part, mix(self.hash(a).wrapping_add(self.hash(b)))) || self.hides_either(part, a, b)
    }
}
