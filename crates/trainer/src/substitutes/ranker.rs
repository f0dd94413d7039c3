//! Trains a correction to the prior on substitutes that were hidden from both the network and the graph.
//!
//! The correction starts at zero and takes a few steps for each batch of examples, so few examples move it little.

use anyhow::Result;
use itertools::{Itertools, izip};
use rand::prelude::*;
use standin_cli::Stage;
use standin_core::model::{LearnedRanker, Ranker};
use standin_engine::{
    features::Features,
    substitutes::{Candidates, GENERAL_COEFFICIENTS, GENERAL_PRIOR, PairFeatures, PathCounts},
};
use tch::{Kind, Tensor};

use super::{
    Interactions,
    embedder::Embedder,
    masked::MaskedShop,
    split::{FOLD_PAIR_SHARE, HashSplit, Part},
};
use crate::{
    fit::{Fit, Schedule},
    mlp::{TrainableMlp, gather},
    tensors::indices,
};

const MAX_FOLDS: u64 = 12;
const MAX_QUERIES: usize = 60_000;
/// Each query costs a scan of the catalog, so a large one gets fewer.
const MAX_SCANNED: usize = 12_000_000_000;
const QUERIES_PER_BATCH: usize = 48;
const EPOCHS: usize = 3;

/// One query with its hidden substitutes and a sample of its other candidates.
#[derive(Default)]
struct QueryExamples {
    features: Vec<PairFeatures>,
    labels: Vec<f32>,
    priors: Vec<f32>,
    /// What sampling and masking did to each pair's log odds. Training adds it, so the ranker learns the true order.
    offsets: Vec<f32>,
}

/// `None` if there is nothing to learn from.
pub fn train(embedder: &Embedder, known: &Interactions, split: &HashSplit, seed: u64) -> Result<Option<LearnedRanker>> {
    let mut queries = examples(embedder, known, split, seed);
    if queries.is_empty() {
        return Ok(None);
    }
    let random = &mut StdRng::seed_from_u64(seed);
    queries.shuffle(random);
    let path_scales = path_scales(&queries);
    queries.iter_mut().for_each(|query| path_scales.take_logarithms(&mut query.features));

    let device = embedder.job.device;
    let features =
        queries.iter_mut().map(|query| bytemuck::cast_slice(&std::mem::take(&mut query.features)).to_vec()).collect();
    let mlp = TrainableMlp::new(gather(features, PairFeatures::WIDTH, device));
    let trust = mlp.variables.root().ones("trust_in_prior", &[]);
    let mut start = 0;
    let mut batches = queries
        .chunks(QUERIES_PER_BATCH)
        .map(|queries| QueryBatch::new(queries, &mlp.examples, &mut start))
        .collect_vec();
    let schedule = Schedule { steps: EPOCHS * batches.len(), rate: 0.003, anneal: true, weight_decay: 0.3 };
    Fit::new("Training the ranker", &mlp.variables, schedule)?.run(|step| {
        let position = step % batches.len();
        if position == 0 {
            batches.shuffle(random);
        }
        (batches[position].loss(&mlp, &trust), batches[position].shares.numel() as i64)
    })?;
    let trust = trust.double_value(&[]) as f32;
    Ok(Some(LearnedRanker {
        start: GENERAL_COEFFICIENTS.iter().map(|(name, row)| (name.clone(), row.map(|value| trust * value))).collect(),
        path_scales: PathCounts::names("").into_iter().zip(path_scales.values().iter().copied()).collect(),
        ranker: Ranker { features: PairFeatures::names(""), mlp: mlp.export() },
    }))
}

fn examples(embedder: &Embedder, known: &Interactions, split: &HashSplit, seed: u64) -> Vec<QueryExamples> {
    let wanted = MAX_QUERIES.min(MAX_SCANNED / known.products);
    let stage = Stage::of_length("Collecting the ranker's examples", MAX_FOLDS as usize);
    let mut all = Vec::new();
    for fold in 0..MAX_FOLDS {
        let part = Part::Fold(fold);
        let random = |query: u32| SmallRng::seed_from_u64(seed ^ split.hash(query) ^ fold);
        let has_hidden = |query: u32| known.labels[query].iter().any(|&other| split.hides_pair(part, query, other));
        let mut queries = (0..known.products as u32).filter(|&query| has_hidden(query)).collect_vec();
        queries.sort_by_key(|&query| split.hash(query).rotate_left(17 + fold as u32));
        queries.truncate(wanted - all.len());
        if queries.is_empty() {
            continue;
        }

        let visible = known.without(split, part);
        let view = MaskedShop::new(embedder.job.content(), &visible, embedder.embed(&visible));
        all.extend(view.map_candidates(&queries, |query, candidates| {
            let hidden_share = |other| {
                if split.hides_either(part, query, other) { 1.0 } else { FOLD_PAIR_SHARE }
            };
            sample(&candidates, &known.labels[query], hidden_share, &mut random(query))
        }));
        stage.advance(1);
        if all.len() >= wanted * 9 / 10 {
            break;
        }
    }
    all.retain(|query| query.labels.contains(&1.0));
    all
}

/// Keeps every positive, and a negative the likelier the higher the sources ranked it.
fn sample(
    candidates: &Candidates,
    substitutes: &[u32],
    hidden_share: impl Fn(u32) -> f32,
    random: &mut SmallRng,
) -> QueryExamples {
    let mut examples = QueryExamples::default();
    for (&product, row, signals, rank) in
        izip!(&candidates.products, &candidates.features, &candidates.signals, 1..=candidates.unlinked)
    {
        let (is_positive, chance) = (substitutes.binary_search(&product).is_ok(), (10.0 / rank as f32).clamp(0.1, 1.0));
        if is_positive || random.random::<f32>() < chance {
            examples.features.push(*row);
            examples.labels.push(is_positive.into());
            examples.priors.push(GENERAL_PRIOR.logit(signals));
            examples.offsets.push((hidden_share(product) / chance).ln());
        }
    }
    examples.features.shrink_to_fit();
    examples
}

/// Path counts differ by orders of magnitude between shops, so each is measured against its usual value.
fn path_scales(queries: &[QueryExamples]) -> PathCounts {
    let (mut positives, mut sums) = ([0.0; PathCounts::WIDTH], [0.0; PathCounts::WIDTH]);
    for row in queries.iter().take(5000).flat_map(|query| &query.features) {
        for (path, &count) in row.absolute.paths.values().iter().enumerate() {
            positives[path] += f64::from(count > 0.0);
            sums[path] += f64::from(count);
        }
    }
    let mut scales = PathCounts::default();
    for (path, scale) in scales.values_mut().iter_mut().enumerate().filter(|&(path, _)| sums[path] > 0.0) {
        *scale = (5.0 * positives[path] / sums[path]) as f32;
    }
    scales
}

/// The examples of a few queries, end to end.
struct QueryBatch {
    features: Tensor,
    priors: Tensor,
    offsets: Tensor,
    /// For each example: its query's position, and for a positive one over its number of positives.
    queries: Tensor,
    shares: Tensor,
    query_count: i64,
}

impl QueryBatch {
    fn new(queries: &[QueryExamples], all_features: &Tensor, start: &mut i64) -> Self {
        let device = all_features.device();
        let column = |value: &dyn Fn(&QueryExamples, usize) -> f32| {
            let values = queries.iter().flat_map(|query| (0..query.labels.len()).map(move |at| value(query, at)));
            Tensor::from_slice(&values.collect_vec()).to(device)
        };
        let count = queries.iter().map(|query| query.labels.len() as i64).sum::<i64>();
        *start += count;
        Self {
            features: all_features.narrow(0, *start - count, count),
            priors: column(&|query, at| query.priors[at]),
            offsets: column(&|query, at| query.offsets[at]),
            queries: indices(
                queries.iter().zip(0..).flat_map(|(query, position)| vec![position; query.labels.len()]),
                device,
            ),
            shares: column(&|query, at| {
                if query.labels[at] > 0.0 { 1.0 / query.labels.iter().sum::<f32>() } else { 0.0 }
            }),
            query_count: queries.len() as i64,
        }
    }

    /// A softmax over each query's candidates, since the correction only orders them.
    fn loss(&self, mlp: &TrainableMlp, trust: &Tensor) -> Tensor {
        let logits = mlp.logits(&self.features) + trust * &self.priors + &self.offsets;
        let totals = Tensor::zeros([self.query_count], (Kind::Float, logits.device())).index_add(
            0,
            &self.queries,
            &logits.clamp(-40.0, 40.0).exp(),
        );
        (totals.log().index_select(0, &self.queries) - &logits).dot(&self.shares) / self.query_count
    }
}
