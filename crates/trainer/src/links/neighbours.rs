//! For each product, the products that go with it: by shopper, by basket, and from one order to the next.

use itertools::Itertools;
use rayon::prelude::*;
use standin_core::Rows;
use standin_engine::{SparseAccumulator, math::keep_best};

use super::{order_log::OrderLog, purchases::Purchased};

const NEIGHBOURS: usize = 64;
/// A wholesaler's thousands of products would cost their square and say little.
const MAX_GROUP_SIZE: usize = 400;
/// A best seller's neighbours are known well enough from this many of its groups.
const MAX_GROUPS: usize = 3000;

/// Products with weights, such as one shopper's or one basket's.
type WeightedSets = Rows<(u32, f32)>;

pub fn tables(log: &OrderLog, purchases: &Rows<Purchased>, products: usize) -> [Rows<(u32, f32)>; 3] {
    let of_shopper = |bought: &[Purchased]| {
        let share = (bought.len() as f32 + 5.0).sqrt().recip();
        let latest = bought.iter().k_smallest_by(MAX_GROUP_SIZE, |a, b| a.last_age.total_cmp(&b.last_age));
        latest.map(|one| (one.product, ((-one.last_age / 8.0).exp2() * share).sqrt())).collect_vec()
    };
    let (mut baskets, mut earlier, mut later) =
        (WeightedSets::default(), WeightedSets::default(), WeightedSets::default());
    for history in &log.histories {
        let group = |order: usize, weight: f32| {
            history.orders[order as u32].iter().take(MAX_GROUP_SIZE).map(move |&product| (product, weight))
        };
        for (order, products) in history.orders.iter().enumerate() {
            let (age, share) = (log.age(history, order), 1.0 / (products.len() as f32 + 2.0));
            baskets.push(group(order, ((-age / 8.0).exp2() * share).sqrt()));
            if order > 0 {
                earlier.push(group(order - 1, (-age / 4.0).exp2()));
                later.push(group(order, share));
            }
        }
    }
    let source_scales =
        sums(&earlier, products, |weight| weight).into_iter().map(|count| 1.0 / (count + 3.0)).collect_vec();
    let by_sequence = strongest(&later, &earlier, &vec![1.0; products], &source_scales);
    [cosines(&purchases.iter().map(of_shopper).collect(), products), cosines(&baskets, products), by_sequence]
}

fn sums(groups: &WeightedSets, products: usize, term: impl Fn(f32) -> f32) -> Vec<f32> {
    let mut sums = vec![0.0; products];
    groups.values().iter().for_each(|&(product, weight)| sums[product as usize] += term(weight));
    sums
}

/// The median joins each squared length, so that two rare products do not look alike for one shared buyer.
fn cosines(groups: &WeightedSets, products: usize) -> Rows<(u32, f32)> {
    let squares = sums(groups, products, |weight| weight * weight);
    let sold = squares.iter().copied().filter(|&square| square > 0.0).sorted_by(f32::total_cmp).collect_vec();
    let median = sold.get(sold.len() / 2).copied().unwrap_or(1.0);
    let scales = squares.iter().map(|square| (square + median).sqrt().recip()).collect_vec();
    strongest(groups, groups, &scales, &scales)
}

/// For each product of `own`, the products in the same rows of `others` with the highest scaled sums of weights.
fn strongest(own: &WeightedSets, others: &WeightedSets, own_scales: &[f32], other_scales: &[f32]) -> Rows<(u32, f32)> {
    let groups_of =
        Rows::grouped(own_scales.len(), own.entries().map(|(group, &(product, weight))| (product, (group, weight))));
    let row = |product: u32| {
        let stride = groups_of[product].len().div_ceil(MAX_GROUPS).max(1);
        let mut sums = SparseAccumulator::<f32>::new(own_scales.len());
        for &(group, weight) in groups_of[product].iter().step_by(stride) {
            others[group].iter().for_each(|&(other, theirs)| *sums.entry(other) += weight * theirs);
        }
        let scale = own_scales[product as usize] * stride as f32;
        let mut best = sums
            .entries()
            .iter()
            .filter(|sum| sum.0 != product)
            .map(|&(other, sum)| (other, sum * scale * other_scales[other as usize]))
            .collect();
        keep_best(&mut best, NEIGHBOURS);
        best
    };
    (0..own_scales.len() as u32).into_par_iter().map(row).collect::<Vec<_>>().into_iter().collect()
}
