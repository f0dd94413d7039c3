//! The two ways of training the embedder.

use anyhow::Result;
use itertools::Itertools;
use standin_core::Adjacency;
use tch::{Device, Kind, Tensor};

use super::{Interactions, embedder::Embedder};
use crate::{
    Preset, TrainOptions,
    fit::{Batches, Curve, Fit, Schedule},
    gnn::{DeviceGraph, EdgeMask},
    tensors::{dots, pair_indices, rows, unit_rows},
};

const WORK: &str = "Training HetSAGE";

/// The paper gives the batch size. It leaves the rest open.
const PAPER_BATCH: usize = 512;
const PAPER_EPOCHS: usize = 10;
const PAPER_RATE: f64 = 0.002;
const MARGIN: f64 = 0.3;

const BATCH: usize = 3500;
const RATE: f64 = 0.008;
const MIN_STEPS: usize = 60;
const MAX_STEPS: usize = 150;
/// A step hides its own pairs, so it must not hold more than this share of them.
const MIN_FOLDS: usize = 8;
/// This many of the batch's products, and as many uniformly drawn ones, are every pair's negatives.
const NEGATIVES: i64 = 384;
const INVERSE_TEMPERATURE: f64 = 14.0;
/// How many of a product's known substitutes are kept out of its negatives.
const MASKED_SUBSTITUTES: i64 = 32;

impl Embedder<'_> {
    /// `labels` must not be empty.
    pub fn train(&self, interactions: &Interactions, labels: &Adjacency, options: &TrainOptions) -> Result<Curve> {
        let (graph, pairs) = (self.graph(interactions), pair_indices(&labels.pairs().collect_vec(), self.job.device));
        match self.checkpoint.preset {
            Preset::Paper => self.train_on_triplets(&graph, &pairs, options),
            Preset::Default => self.train_by_softmax(&graph, &pairs, labels, options),
        }
    }

    fn uniform_products(&self, count: i64) -> Tensor {
        Tensor::randint(self.job.products() as i64, [count], (Kind::Int64, self.job.device))
    }

    /// Equation (10).
    fn train_on_triplets(&self, graph: &DeviceGraph, pairs: &Tensor, options: &TrainOptions) -> Result<Curve> {
        let mut batches = Batches::new(pairs.size()[1] as usize, options.batch_size(PAPER_BATCH), self.job.device);
        let steps = options.steps(batches.per_epoch(), PAPER_EPOCHS * batches.per_epoch());
        Fit::new(WORK, &self.variables, Schedule { steps, rate: PAPER_RATE, anneal: false, weight_decay: 0.0 })?.run(
            |_| {
                let batch = batches.deal();
                let seeds =
                    Tensor::cat(&[pairs.index_select(1, &batch).view([-1]), self.uniform_products(rows(&batch))], 0);
                let vectors = unit_rows(&self.network.embed(&self.inputs, graph, &seeds, None)).chunk(3, 0);
                ((dots(&vectors[0], &(&vectors[2] - &vectors[1])) + MARGIN).relu().mean(None), rows(&batch))
            },
        )
    }

    /// A step takes the pairs of one fold, and sees no edge of that fold, as a served query does not see its answer.
    fn train_by_softmax(
        &self,
        graph: &DeviceGraph,
        pairs: &Tensor,
        labels: &Adjacency,
        options: &TrainOptions,
    ) -> Result<Curve> {
        let folds = labels.values().len().div_ceil(options.batch_size(BATCH)).max(MIN_FOLDS) as i64;
        let shuffled = pairs.index_select(1, &Tensor::randperm(pairs.size()[1], (Kind::Int64, self.job.device)));
        let (sorted, order) = EdgeMask::fold_of(&shuffled.get(0), &shuffled.get(1), folds).sort_stable(true, 0, false);
        let sizes = Vec::<i64>::try_from(sorted.bincount::<Tensor>(None, folds))?;
        let batches = (0..)
            .zip(shuffled.index_select(1, &order).split_with_sizes(sizes, 1))
            .filter(|(_, batch)| batch.numel() > 0)
            .collect_vec();
        let mut false_negatives =
            FalseNegativeMask::new(DeviceGraph::new(self.job.products(), &[labels], self.job.device), self.job.device);

        let steps = options.steps(batches.len(), batches.len().clamp(MIN_STEPS, MAX_STEPS));
        Fit::new(WORK, &self.variables, Schedule { steps, rate: RATE, anneal: true, weight_decay: 0.01 })?.run(|step| {
            let (fold, batch) = &batches[step % batches.len()];
            let count = batch.size()[1];
            let seeds = Tensor::cat(&[batch.reshape([-1]), self.uniform_products(NEGATIVES)], 0);
            let mask = EdgeMask { fold: *fold, folds, step: step as i64 };
            let vectors = unit_rows(&self.network.embed(&self.inputs, graph, &seeds, Some(mask)));
            let (queries, first_negative) =
                (vectors.narrow(0, 0, count) * INVERSE_TEMPERATURE, 2 * count - count.min(NEGATIVES));
            let negatives = |all: &Tensor| all.slice(0, first_negative, None, 1);
            let masked = false_negatives.offsets(&batch.get(0), &negatives(&seeds));
            let wrong = masked.addmm(&queries, &negatives(&vectors).tr()).logsumexp(1, false);
            ((wrong - dots(&queries, &vectors.narrow(0, count, count))).softplus().mean(None), count)
        })
    }
}

/// Keeps a query and its known substitutes out of its negatives.
struct FalseNegativeMask {
    known: DeviceGraph,
    /// For each product, one more than its place among a step's negatives. Between steps, all zero.
    columns: Tensor,
}

impl FalseNegativeMask {
    fn new(known: DeviceGraph, device: Device) -> Self {
        Self { columns: Tensor::zeros([known.nodes()], (Kind::Int64, device)), known }
    }

    /// `[queries, negatives]`: very low where a negative is masked, and else zero.
    fn offsets(&mut self, queries: &Tensor, negatives: &Tensor) -> Tensor {
        let (count, device) = (rows(negatives), negatives.device());
        let masked = Tensor::cat(&[queries.unsqueeze(1), self.known.some_neighbours(queries, MASKED_SUBSTITUTES)], 1);
        let places = Tensor::arange_start(1, count + 1, (Kind::Int64, device));
        let columns = self.columns.scatter_(0, negatives, &places).take(&masked);
        let _ = self.columns.index_fill_(0, negatives, 0);
        Tensor::zeros([rows(queries), count + 1], (Kind::Float, device))
            .scatter_value_(1, &columns, -30.0)
            .narrow(1, 1, count)
    }
}
