//! Links that join the islands of an HNSW graph.
//!
//! hnsw_rs makes room for a link by dropping the farthest one. A tight cluster therefore loses its links to the
//! outside, later points cannot find it, and they form a second island in the same place. Random projections bring near
//! vectors together without walking the graph, so they can link such islands.

use rand::prelude::*;
use rayon::prelude::*;
use standin_core::Matrix;

use crate::math::{best_first, dot};

const TREES: u64 = 6;
const LEAF_SIZE: usize = 32;

/// Pairs each row with its nearest in its leaf, in each of several random projection trees.
pub(super) fn bridges(vectors: &Matrix, rows: &[u32]) -> Vec<(u32, u32)> {
    let tree = |seed| {
        let mut links = Vec::with_capacity(rows.len());
        let mut projected: Vec<_> = rows.iter().map(|&row| (row, 0.0)).collect();
        split(vectors, &mut projected, &mut StdRng::seed_from_u64(seed), &mut links);
        links
    };
    (0..TREES).into_par_iter().flat_map_iter(tree).collect()
}

fn split(vectors: &Matrix, rows: &mut [(u32, f32)], random: &mut StdRng, links: &mut Vec<(u32, u32)>) {
    if rows.len() <= LEAF_SIZE {
        let nearest = |&(row, _): &(u32, f32)| {
            let others = rows.iter().filter(|other| other.0 != row);
            Some((row, others.map(|other| (other.0, dot(&vectors[row], &vectors[other.0]))).min_by(best_first)?.0))
        };
        return links.extend(rows.iter().filter_map(nearest));
    }
    let [a, b] = [(); 2].map(|()| &vectors[rows[random.random_range(0..rows.len())].0]);
    let direction: Vec<f32> = a.iter().zip(b).map(|(a, b)| a - b).collect();
    rows.iter_mut().for_each(|(row, projection)| *projection = dot(&vectors[*row], &direction));
    let middle = rows.len() / 2;
    rows.select_nth_unstable_by(middle, best_first);
    let (first, second) = rows.split_at_mut(middle);
    split(vectors, first, random, links);
    split(vectors, second, random, links);
}
