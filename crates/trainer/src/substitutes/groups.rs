//! Views, orders and pairs often name a group of variants, as a product's page does. They count for its variants.

use foldhash::HashMap;
use itertools::{Itertools, iproduct};
use standin_core::{Product, Rows};

/// Each variant of one end is paired with this many of the other's. In an answer, one variant stands for all.
const PAIRED_VARIANTS: usize = 4;

/// For each product, the variants that it names, or else itself.
pub struct NamedProducts(Rows<u32>);

impl NamedProducts {
    pub fn new(products: &[Product]) -> Self {
        let mut groups = HashMap::<&str, Vec<u32>>::default();
        for (product, position) in products.iter().zip(0..) {
            product.group_id.iter().for_each(|id| groups.entry(id).or_default().push(position));
        }
        let named = |(product, position): (&Product, u32)| match groups.get(&*product.id) {
            Some(variants) if product.is_bare() => variants.clone(),
            _ => vec![position],
        };
        Self(products.iter().zip(0..).map(named).collect())
    }

    pub fn pairs(&self, (a, b): (u32, u32)) -> impl Iterator<Item = (u32, u32)> + Clone {
        let (from, to) = (&self.0[a], &self.0[b]);
        let is_own = from.iter().any(|variant| to.binary_search(variant).is_ok());
        iproduct!(from.iter().copied(), to.iter().copied().take(if is_own { 0 } else { PAIRED_VARIANTS }))
    }

    pub fn all_pairs(&self, pairs: impl IntoIterator<Item = (u32, u32)>) -> Vec<(u32, u32)> {
        pairs.into_iter().flat_map(|pair| self.pairs(pair)).collect_vec()
    }
}
