//! Which pairs and products are kept from which part of a training. It goes by hashes of their ids, so that every
//! version holds out the same ones and any two can be compared.

use std::ops::Range;

use standin_core::{Product, short_digest};

/// In hundredths: what only the report may see, and what the network leaves to the ranker.
const HELD_OUT: Shares = Shares { pairs: 0..5, products: 0..2 };
const FOR_RANKER: Shares = Shares { pairs: 5..45, products: 2..20 };
/// Each of the ranker's folds hides one in this many of its pairs, and of its products.
const PAIRS_PER_HIDDEN: u64 = 4;
const PRODUCTS_PER_HIDDEN: u64 = 3;
/// The share of all pairs that a fold hides.
pub const FOLD_PAIR_SHARE: f32 =
    (FOR_RANKER.pairs.end - FOR_RANKER.pairs.start) as f32 / 100.0 / PAIRS_PER_HIDDEN as f32;

struct Shares {
    pairs: Range<u64>,
    products: Range<u64>,
}

pub struct Split(Vec<u64>);

/// SplitMix64's finaliser. Stored models rely on it never changing.
fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

impl Split {
    pub fn new(products: &[Product]) -> Self {
        Self(products.iter().map(|product| short_digest(&[product.id.as_bytes()])).collect())
    }

    pub fn hash(&self, product: u32) -> u64 {
        self.0[product as usize]
    }

    fn pair_hash(&self, a: u32, b: u32) -> u64 {
        mix(self.hash(a).wrapping_add(self.hash(b)))
    }

    fn covers(&self, shares: &Shares, a: u32, b: u32) -> bool {
        shares.pairs.contains(&(self.pair_hash(a, b) % 100))
            || [a, b].iter().any(|&end| shares.products.contains(&(self.hash(end) % 100)))
    }

    /// Whether the report treats the product as new: all of its pairs are held out.
    pub fn is_new(&self, product: u32) -> bool {
        HELD_OUT.products.contains(&(self.hash(product) % 100))
    }

    pub fn is_held_out(&self, a: u32, b: u32) -> bool {
        self.covers(&HELD_OUT, a, b)
    }

    pub fn is_for_ranker(&self, a: u32, b: u32) -> bool {
        self.covers(&FOR_RANKER, a, b)
    }

    pub fn is_new_in_fold(&self, product: u32, fold: u64) -> bool {
        let hash = self.hash(product);
        FOR_RANKER.products.contains(&(hash % 100)) && is_turn(hash, fold, PRODUCTS_PER_HIDDEN)
    }

    pub fn is_hidden_in_fold(&self, a: u32, b: u32, fold: u64) -> bool {
        let hash = self.pair_hash(a, b);
        (FOR_RANKER.pairs.contains(&(hash % 100)) && is_turn(hash, fold, PAIRS_PER_HIDDEN))
            || self.is_new_in_fold(a, fold)
            || self.is_new_in_fold(b, fold)
    }
}

/// True once in each round of `every` folds, at a place that is drawn anew for each round.
fn is_turn(hash: u64, fold: u64, every: u64) -> bool {
    mix(hash ^ (fold / every + 1)) % every == fold % every
}
