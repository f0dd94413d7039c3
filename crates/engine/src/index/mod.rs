//! Nearest neighbours by cosine.
//!
//! hnsw_rs builds the graph, and its links are kept as one flat layer. A query is always one of the indexed vectors, so
//! the search starts at its own node and needs no hierarchy to find the way.

mod bridges;

use std::{cmp::Reverse, collections::BinaryHeap};

use foldhash::HashMap;
use hnsw_rs::prelude::{Distance, Hnsw};
use multiversion::multiversion;
use rand::prelude::*;
use rayon::prelude::*;
use standin_core::{Adjacency, Matrix, model::VectorIndex, short_digest};

use crate::{
    SparseAccumulator,
    math::{dot, keep_best},
    prefetch::prefetch,
};

/// HNSW's M. The bottom layer has up to twice as many links a node.
const LINKS: usize = 12;
const BUILD_BREADTH: usize = 48;
const BREADTHS: [usize; 8] = [32, 60, 90, 140, 200, 300, 450, 700];
const WANTED_RECALL: f32 = 0.995;
const RECALL_QUERIES: usize = 500;
const MAX_LAYERS: usize = 16;

struct Cosine;

impl Distance<f32> for Cosine {
    fn eval(&self, a: &[f32], b: &[f32]) -> f32 {
        distance(a, b)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn distance(a: &[f32], b: &[f32]) -> f32 {
    // Rounding can push a unit vector's product with itself past one.
    (1.0 - dot(a, b)).max(0.0)
}

/// The rows must be finite unit vectors.
pub fn build(vectors: Matrix) -> VectorIndex {
    let fingerprint =
        |row: u32| short_digest(&[&vectors[row].iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>()]);
    let mut seen = HashMap::default();
    let rows = 0..vectors.len() as u32;
    let first_equal: Vec<u32> = rows.clone().map(|row| *seen.entry(fingerprint(row)).or_insert(row)).collect();
    let mut distinct: Vec<u32> = rows.filter(|&row| first_equal[row as usize] == row).collect();
    // Similar products have neighbouring ids, and inserting them in that order makes a poor graph.
    distinct.shuffle(&mut StdRng::seed_from_u64(0));

    let hnsw = Hnsw::new(LINKS, distinct.len(), MAX_LAYERS, BUILD_BREADTH, Cosine);
    let insert = |&row: &u32| hnsw.insert_slice((&vectors[row], row as usize));
    // Threads that start on an empty graph cannot find each other's points.
    let (first, rest) = distinct.split_at(distinct.len().min(1000));
    first.iter().for_each(insert);
    rest.par_iter().for_each(insert);

    let mut links: Vec<_> =
        bridges::bridges(&vectors, &distinct).into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).collect();
    for point in (0..MAX_LAYERS).flat_map(|layer| hnsw.get_point_indexation().get_layer_iterator(layer)) {
        let (from, layers) = (point.get_origin_id() as u32, point.get_neighborhood_id());
        links.extend(layers.iter().flatten().map(|neighbour| (from, neighbour.d_id as u32)));
        // HNSW leaves a few points without an inbound link, so a point's nearest always link back to it.
        links.extend(layers[0].iter().take(3).map(|neighbour| (neighbour.d_id as u32, from)));
    }
    // Equal vectors hang in a chain from the first of them.
    let mut last_equal = first_equal.clone();
    for (row, &first) in (0..).zip(&first_equal).filter(|&(row, &first)| row != first) {
        links.push((std::mem::replace(&mut last_equal[first as usize], row), row));
    }
    VectorIndex {
        links: Adjacency::from_pairs(vectors.len(), links.into_iter()),
        vectors,
        first_equal,
        breadth: BREADTHS[0],
    }
}

/// About the `count` nearest to row `query`, without itself, nearest first.
pub fn nearest(index: &VectorIndex, query: u32, count: usize) -> Vec<(u32, f32)> {
    nearest_within(index, query, count, index.breadth)
}

/// Several times quicker, for candidates that other sources propose too. It may miss a few.
pub fn roughly_nearest(index: &VectorIndex, query: u32, count: usize) -> Vec<(u32, f32)> {
    nearest_within(index, query, count, 0)
}

fn nearest_within(index: &VectorIndex, query: u32, count: usize, least_breadth: usize) -> Vec<(u32, f32)> {
    let target = &index.vectors[query];
    let is_first = |row: u32| index.first_equal[row as usize] == row;
    // Distances are not negative, so their bits sort as they do. The row is in the low half.
    let key = |row: u32| u64::from(distance(target, &index.vectors[row]).to_bits()) << 32 | u64::from(row);
    let breadth = (count + 1).max(least_breadth);

    let start = index.first_equal[query as usize];
    let mut visited = SparseAccumulator::<()>::new(index.vectors.len());
    visited.insert(start);
    let mut best = BinaryHeap::from([key(start)]);
    let mut frontier = BinaryHeap::from([Reverse(key(start))]);
    let beats_worst =
        |best: &BinaryHeap<_>, key| best.len() < breadth || best.peek().is_some_and(|worst| key <= *worst);
    while let Some(Reverse(current)) = frontier.pop().filter(|next| beats_worst(&best, next.0)) {
        let seen = visited.entries().len();
        index.links[current as u32].iter().for_each(|&row| _ = visited.insert(row));
        let unseen = visited.entries()[seen..].iter().map(|entry| entry.0);
        for row in unseen.clone() {
            prefetch(&index.vectors[row]);
            prefetch(&index.first_equal[row as usize]);
            prefetch(&index.links.offsets()[row as usize]);
        }
        for key in unseen.filter(|&row| is_first(row)).map(key) {
            if beats_worst(&best, key) {
                prefetch(&index.links[key as u32]);
                frontier.push(Reverse(key));
                best.push(key);
                if best.len() > breadth {
                    best.pop();
                }
            }
        }
    }

    let with_equals = |key: u64| {
        let next_equal = |&row: &u32| index.links[row].iter().copied().find(|&next| !is_first(next));
        let cosine = 1.0 - f32::from_bits((key >> 32) as u32);
        std::iter::successors(Some(key as u32), next_equal).map(move |row| (row, cosine))
    };
    best.into_sorted_vec().into_iter().flat_map(with_equals).filter(|&(row, _)| row != query).take(count).collect()
}

#[multiversion(targets("x86_64+avx2"))]
fn nearest_by_scan(vectors: &Matrix, query: u32, count: usize) -> Vec<(u32, f32)> {
    let others = (0..).zip(vectors.iter()).filter(|&(row, _)| row != query);
    let mut scored = others.map(|(row, vector)| (row, dot(vector, &vectors[query]))).collect();
    keep_best(&mut scored, count);
    scored
}

/// Widens the search until it finds nearly all of the true ten nearest. Gives the share that it then finds for other
/// queries than those that it was widened for.
pub fn tune(index: &mut VectorIndex) -> f32 {
    let rows = index.vectors.len() as u32;
    let queries: Vec<u32> = (0..rows).step_by((rows as usize).div_ceil(2 * RECALL_QUERIES).max(1)).collect();
    let exact: Vec<_> = queries.par_iter().map(|&query| (query, nearest_by_scan(&index.vectors, query, 10))).collect();
    let recall = |index: &VectorIndex, half: usize| {
        let count = |(query, exact): &(u32, Vec<(u32, f32)>)| {
            // Of several equally near rows, any will do.
            let bar = exact.last().map_or(0.0, |&(_, cosine)| cosine - 1e-5);
            (nearest(index, *query, 10).iter().filter(|&&(_, cosine)| cosine >= bar).count(), exact.len())
        };
        let (found, wanted) = exact.iter().skip(half).step_by(2).map(count).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        if wanted == 0 { 1.0 } else { found as f32 / wanted as f32 }
    };
    for breadth in BREADTHS {
        index.breadth = breadth;
        if recall(index, 0) >= WANTED_RECALL {
            break;
        }
    }
    recall(index, 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::normalise;

    fn clustered(rows: usize, spread: f32) -> Vec<f32> {
        let mut random = StdRng::seed_from_u64(1);
        let mut noise = |scale: f32| (0..32).map(|_| random.random_range(-scale..scale)).collect::<Vec<f32>>();
        let centres: Vec<_> = (0..rows / 50).map(|_| noise(1.0)).collect();
        let mut point = |row: usize| {
            let mut vector: Vec<f32> = centres[row / 50].iter().zip(noise(spread)).map(|(a, b)| a + b).collect();
            normalise(&mut vector);
            vector
        };
        (0..rows).flat_map(&mut point).collect()
    }

    #[test]
    fn finds_what_a_scan_finds() {
        assert!(tune(&mut build(Matrix::new(32, clustered(3000, 0.6)))) >= 0.99);
    }

    #[test]
    fn vectors_without_structure_get_a_wider_search() {
        let mut random = StdRng::seed_from_u64(2);
        let mut values: Vec<f32> = (0..64 * 4000).map(|_| random.random_range(-1.0..1.0)).collect();
        values.chunks_mut(64).for_each(normalise);
        let mut index = build(Matrix::new(64, values));
        assert!(tune(&mut index) >= 0.99 && index.breadth > BREADTHS[0]);
    }

    #[test]
    fn a_thousand_equal_vectors_find_each_other_and_spoil_nothing() {
        let mut values = clustered(2000, 0.6);
        values.extend(values[..32].repeat(1000));
        let mut index = build(Matrix::new(32, values));
        assert!(tune(&mut index) >= 0.99);
        assert_eq!(nearest(&index, 2001, 3).iter().map(|found| found.0).collect::<Vec<_>>(), [0, 2000, 2002]);
    }

    #[test]
    fn tight_clusters_do_not_become_islands() {
        let mut index = build(Matrix::new(32, clustered(20_000, 0.1)));
        assert!(tune(&mut index) >= 0.99 && index.breadth <= BREADTHS[1]);
    }

    #[test]
    fn one_vector_has_no_neighbours() {
        assert_eq!(nearest(&build(Matrix::new(1, vec![1.0])), 0, 5), []);
    }
}
