//! node2vec (Grover and Leskovec): skip-gram over biased random walks.

use anyhow::Result;
use itertools::Itertools;
use rand::prelude::*;
use standin_core::Adjacency;
use tch::{
    Device, Kind, Tensor,
    nn::{Init, VarStore},
};

use crate::{
    TrainOptions,
    fit::{Fit, Schedule},
    tensors::{indices, rows},
};

const WIDTH: i64 = 64;
const WALK_LENGTH: usize = 12;
const WINDOW: i64 = 5;
const NEGATIVES_PER_WALK: i64 = 5;
const WALKS_PER_NODE: usize = 10;
/// Every step updates every vector, so a large graph takes larger steps instead of more.
const STEPS: usize = 60;
const MAX_WALKS_PER_STEP: usize = 16_384;

/// `[nodes, WIDTH]`. The graph must have an edge, and each edge its reverse.
pub fn train(edges: &Adjacency, device: Device, options: &TrainOptions) -> Result<Tensor> {
    let starts = edges.iter().positions(|row| !row.is_empty()).map(|node| node as u32).collect_vec();
    let walks_per_step = (starts.len() * WALKS_PER_NODE).div_ceil(STEPS).clamp(64, MAX_WALKS_PER_STEP);
    let variables = VarStore::new(device);
    let table = variables.root().var("nodes", &[edges.len() as i64, WIDTH], Init::Randn { mean: 0.0, stdev: 0.05 });
    let window = Tensor::ones([WALK_LENGTH as i64; 2], (Kind::Float, device)).triu(1).tril(WINDOW);
    let shares = &window / window.sum(None);
    let (p, q) = (options.network.node2vec_p, options.network.node2vec_q);
    let random = &mut StdRng::seed_from_u64(options.seed);
    Fit::new("Training node2vec", &variables, Schedule { steps: STEPS, rate: 0.05, anneal: true, weight_decay: 0.0 })?
        .run(|_| {
            let nodes = (0..walks_per_step)
                .flat_map(|_| walk(edges, starts[random.random_range(0..starts.len())], (p, q), random));
            let walks = table.index_select(0, &indices(nodes, device)).view([-1, WALK_LENGTH as i64, WIDTH]);
            let strangers =
                Tensor::randint(edges.len() as i64, [rows(&walks) * NEGATIVES_PER_WALK], (Kind::Int64, device));
            let strangers = table.index_select(0, &strangers).view([-1, NEGATIVES_PER_WALK, WIDTH]);
            let together = ((-walks.bmm(&walks.transpose(1, 2))).softplus() * &shares).sum(None) / rows(&walks);
            (together + walks.bmm(&strangers.transpose(1, 2)).softplus().mean(None), rows(&walks))
        })?;
    Ok(table.detach())
}

/// A step back weighs 1/p, a step to a neighbour of the last node 1, and any other 1/q. It is drawn by rejection.
fn walk(edges: &Adjacency, start: u32, (p, q): (f64, f64), random: &mut StdRng) -> [u32; WALK_LENGTH] {
    let heaviest = p.recip().max(q.recip()).max(1.0);
    let mut walk = [start; WALK_LENGTH];
    for step in 1..WALK_LENGTH {
        let choices = &edges[walk[step - 1]];
        walk[step] = loop {
            let next = choices[random.random_range(0..choices.len())];
            let weight = match step.checked_sub(2).map(|before| walk[before]) {
                None => heaviest,
                Some(last) if next == last => p.recip(),
                Some(last) if edges.contains(last, next) => 1.0,
                Some(_) => q.recip(),
            };
            if random.random_bool(weight / heaviest) {
                break next;
            }
        };
    }
    walk
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_and_q_weigh_the_second_step() {
        // From 0 a walk must go to 1, and from there back to 0 or on to 2.
        let path = Adjacency::both_ways(3, [(0, 1), (1, 2)].into_iter());
        let random = &mut StdRng::seed_from_u64(0);
        for ((p, q), expected) in [((1.0, 1.0), 0.5), ((1.0, 3.0), 0.75), ((4.0, 1.0), 0.2)] {
            let returns = (0..4000).filter(|_| walk(&path, 0, (p, q), random)[2] == 0).count() as f64 / 4000.0;
            assert!((returns - expected).abs() < 0.03, "p {p}, q {q}: {returns}");
        }
    }
}
