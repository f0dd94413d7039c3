//! Trains the pair ranker to find substitutes that were hidden from both the network and the graph.

use anyhow::Result;
use itertools::Itertools;
use rand::prelude::*;
use standin_cli::Stage;
use standin_core::model::{LearnedRanker, Ranker};
use standin_engine::{
    features::Features,
    substitutes::{Candidates, PairFeatures, PathCounts},
};
use tch::{Kind, Reduction, Tensor};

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
/// With fewer hidden substitutes among the candidates, the formula does better.
const MIN_POSITIVES: usize = 500;
/// Queries without a hidden substitute only teach how high scores should be, so a few stand for all.
const EMPTY_QUERY_SHARE: f32 = 0.2;
const QUERIES_PER_BATCH: usize = 48;
const POINTWISE_SHARE: f64 = 0.1;
const EPOCHS: usize = 4;
const MIN_STEPS: usize = 200;

/// One query with its hidden substitutes and a sample of its other candidates.
#[derive(Default)]
struct QueryExamples {
    features: Vec<PairFeatures>,
    labels: Vec<f32>,
    /// What sampling and masking did to each pair's log odds. Training adds it, so the ranker learns the true odds.
    offsets: Vec<f32>,
    weight: f32,
}

/// `None` if there is too little to learn from.
pub fn train(embedder: &Embedder, known: &Interactions, split: &HashSplit, seed: u64) -> Result<Option<LearnedRanker>> {
    let mut queries = examples(embedder, known, split, seed);
    if queries.iter().flat_map(|query| &query.labels).sum::<f32>() < MIN_POSITIVES as f32 {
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
    let mut start = 0;
    let mut batches = queries
        .chunks(QUERIES_PER_BATCH)
        .map(|queries| QueryBatch::new(queries, &mlp.examples, &mut start))
        .collect_vec();
    let schedule =
        Schedule { steps: (EPOCHS * batches.len()).max(MIN_STEPS), rate: 0.003, anneal: true, weight_decay: 0.05 };
    Fit::new("Training the ranker", &mlp.variables, schedule)?.run(|step| {
        let position = step % batches.len();
        if position == 0 {
            batches.shuffle(random);
        }
        (batches[position].loss(&mlp), batches[position].labels.numel() as i64)
    })?;
    Ok(Some(LearnedRanker {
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
        let mut queries = (0..known.products as u32)
            .filter(|&query| has_hidden(query) || random(query).random::<f32>() < EMPTY_QUERY_SHARE)
            .collect_vec();
        queries.sort_by_key(|&query| split.hash(query).rotate_left(17 + fold as u32));
        queries.truncate(wanted - all.len());

        let visible = known.without(split, part);
        let view = MaskedShop::new(embedder.job.content(), &visible, embedder.embed(&visible));
        all.extend(view.map_candidates(&queries, |_, query, candidates| {
            let hidden_share = |other| {
                if split.hides_either(part, query, other) { 1.0 } else { FOLD_PAIR_SHARE }
            };
            let weight = if has_hidden(query) { 1.0 } else { 1.0 / EMPTY_QUERY_SHARE };
            QueryExamples { weight, ..sample(&candidates, &known.labels[query], hidden_share, &mut random(query)) }
        }));
        stage.advance(1);
        if all.len() >= wanted * 9 / 10 {
            break;
        }
    }
    all.retain(|query| !query.labels.is_empty());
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
    for ((&product, row), rank) in candidates.products[..candidates.unlinked].iter().zip(&candidates.features).zip(1..)
    {
        let (is_positive, chance) = (substitutes.binary_search(&product).is_ok(), (10.0 / rank as f32).clamp(0.1, 1.0));
        if is_positive || random.random::<f32>() < chance {
            examples.features.push(*row);
            examples.labels.push(is_positive.into());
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
    labels: Tensor,
    offsets: Tensor,
    /// For each example: its query's position, the query's weight, and one over its number of positives.
    queries: Tensor,
    weights: Tensor,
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
        let labels = column(&|query, at| query.labels[at]);
        *start += labels.numel() as i64;
        Self {
            features: all_features.narrow(0, *start - labels.numel() as i64, labels.numel() as i64),
            offsets: column(&|query, at| query.offsets[at]),
            queries: indices(
                queries.iter().zip(0..).flat_map(|(query, position)| vec![position; query.labels.len()]),
                device,
            ),
            weights: column(&|query, _| query.weight),
            shares: column(&|query, at| {
                if query.labels[at] > 0.0 { 1.0 / query.labels.iter().sum::<f32>() } else { 0.0 }
            }),
            query_count: queries.len() as i64,
            labels,
        }
    }

    /// A softmax over each query's candidates orders them best. The logistic term makes scores comparable between queries.
    fn loss(&self, mlp: &TrainableMlp) -> Tensor {
        let logits = mlp.logits(&self.features) + &self.offsets;
        let totals = Tensor::zeros([self.query_count], (Kind::Float, logits.device())).index_add(
            0,
            &self.queries,
            &logits.clamp(-40.0, 40.0).exp(),
        );
        let listwise = (totals.log().index_select(0, &self.queries) - &logits).dot(&self.shares);
        let pointwise =
            logits.binary_cross_entropy_with_logits(&self.labels, Some(&self.weights), None, Reduction::Sum);
        (listwise + pointwise * POINTWISE_SHARE) / self.query_count
    }
}
