//! The default link model: a calibrated ranker, trained to predict orders from the log as it stood before them.

use anyhow::Result;
use itertools::Itertools;
use rand::{distr::weighted::WeightedIndex, prelude::*};
use rayon::prelude::*;
use standin_core::{
    History,
    model::{Intercepts, ItemTables, LinkScorer, Ranker},
};
use standin_engine::{
    ModelRow,
    links::{UserProfile, feature_names, feature_rows},
    math::sigmoid,
};
use tch::{Reduction, Tensor};

use super::{catalog::CatalogFeatures, fitted::FittedLinks, order_log::OrderLog, tables};
use crate::{
    Job, TrainOptions,
    fit::{Batches, Fit, Schedule},
    mlp::{TrainableMlp, gather},
    tensors::to_values,
};

const NEGATIVES_PER_SHOPPER: usize = 24;
/// Where a split has few shoppers, each gets more.
const MAX_NEGATIVES_PER_SHOPPER: usize = 200;
/// Of a longer history, a sample of this size is kept.
const OLD_PRODUCTS_PER_SHOPPER: f32 = 150.0;
const BATCH: usize = 1024;
const MAX_EPOCHS: usize = 6;
/// Calibration goes by shoppers with at least this many orders, since they make most repeat purchases.
const REGULAR_FROM: usize = 3;

/// How much work a fit may take. A model that is only measured gets less than the one that is served.
#[derive(Clone, Copy)]
pub struct Budget {
    pub splits: usize,
    /// An undated log is split up to this often, while the splits have given too few orders.
    pub max_splits: usize,
    /// In each split.
    pub shoppers: usize,
    pub steps: usize,
}

pub const FULL_BUDGET: Budget = Budget { splits: 5, max_splits: 10, shoppers: 10_000, steps: 4000 };
pub const TRIAL_BUDGET: Budget = Budget { splits: 3, max_splits: 3, shoppers: 4000, steps: 1000 };

#[derive(Clone, Copy)]
struct Example {
    is_bought: bool,
    is_repeat: bool,
    is_regular: bool,
    split: usize,
    /// What sampling the negatives did to the log odds. Training adds it, so that the ranker learns the true odds.
    offset: f32,
}

pub fn fit(
    job: &Job,
    catalog: &CatalogFeatures,
    log: &OrderLog,
    budget: Budget,
    options: &TrainOptions,
) -> Result<Option<FittedLinks>> {
    let (mut features, mut examples) = (Vec::new(), Vec::new());
    let (mut orders, mut names) = (0, Vec::new());
    for steps in 1..=budget.max_splits {
        // A dated log may not reach back for long, and its first periods are unlike the rest.
        if steps > budget.splits && (log.clock.is_some() || orders >= budget.shoppers) {
            break;
        }
        let mut split = log.split(steps);
        let random = &mut StdRng::seed_from_u64(options.seed.wrapping_add(steps as u64));
        split.next_orders.shuffle(random);
        split.next_orders.truncate(budget.shoppers);
        if split.next_orders.is_empty() {
            continue;
        }
        orders += split.next_orders.len();
        let (tables, _) = tables::build(job, catalog, &split.before, options)?;
        names = feature_names(&tables);
        let draws = (budget.shoppers * NEGATIVES_PER_SHOPPER / split.next_orders.len()).min(MAX_NEGATIVES_PER_SHOPPER);
        let sampler = NegativeSampler::new(&tables, draws, steps);
        let seed: u64 = random.random();
        let of_shopper = |(shopper, order): &(u32, Vec<u32>)| {
            sampler.examples(
                &split.before.histories[*shopper as usize],
                order,
                &mut SmallRng::seed_from_u64(seed ^ u64::from(*shopper)),
            )
        };
        for (rows, labels) in split.next_orders.par_iter().map(of_shopper).collect::<Vec<_>>() {
            features.push(rows);
            examples.extend(labels);
        }
    }
    if examples.is_empty() {
        return Ok(None);
    }

    let base = |is_repeat| {
        fit_intercept(
            examples.iter().filter(|example| example.is_repeat == is_repeat).map(|example| (example, 0.0)),
            0.0,
        )
    };
    let intercepts = Intercepts { new: base(false), repeat: base(true) };
    let column =
        |value: &dyn Fn(&Example) -> f32| Tensor::from_slice(&examples.iter().map(value).collect_vec()).to(job.device);
    let labels = column(&|example| example.is_bought.into());
    let offsets = column(&|example| example.offset + intercepts.of(example.is_repeat));
    let mlp = TrainableMlp::new(gather(features, names.len(), job.device));
    let mut batches = Batches::new(examples.len(), BATCH, job.device);
    let schedule = Schedule {
        steps: (MAX_EPOCHS * batches.per_epoch()).clamp(40, budget.steps),
        rate: 0.004,
        anneal: true,
        weight_decay: 0.05,
    };
    Fit::new("Training the ranker", &mlp.variables, schedule)?.run(|_| {
        let batch = batches.deal();
        let logits = mlp.logits(&mlp.examples.index_select(0, &batch)) + offsets.index_select(0, &batch);
        (
            logits.binary_cross_entropy_with_logits::<Tensor>(
                &labels.index_select(0, &batch),
                None,
                None,
                Reduction::Mean,
            ),
            batch.numel() as i64,
        )
    })?;

    let logits = tch::no_grad(|| {
        mlp.examples.split(1 << 16, 0).iter().flat_map(|rows| to_values(&mlp.logits(rows))).collect_vec()
    });
    let intercepts = calibrated(&examples, &logits, intercepts, log.clock.is_none());
    let (tables, curve) = tables::build(job, catalog, log, options)?;
    let ranker = Ranker { features: names, mlp: mlp.export() };
    let scorer = LinkScorer::Ranker { tables: tables.into(), ranker, intercepts };
    Ok(Some(FittedLinks { scorer, shopper_vectors: Vec::new(), curve }))
}

/// Sets the intercepts by the latest orders, as behaviour drifts.
fn calibrated(
    examples: &[Example],
    logits: &[f32],
    Intercepts { new, repeat }: Intercepts,
    is_undated: bool,
) -> Intercepts {
    let refit = |start: f32, wanted: &dyn Fn(&Example) -> bool| {
        fit_intercept(examples.iter().zip(logits.iter().copied()).filter(|(example, _)| wanted(example)), start)
    };
    let repeats_at =
        |split: usize| refit(repeat, &|example| example.is_repeat && example.is_regular && example.split == split);
    // Split by order, a log shows each shopper repeating a little more each time, and the next order continues that.
    let has_trend = is_undated && examples.iter().any(|example| example.split == 3);
    let trend = if has_trend { (repeats_at(1) - repeats_at(3)) / 2.0 } else { 0.0 };
    Intercepts { new: refit(new, &|example| !example.is_repeat), repeat: repeats_at(1) + trend.clamp(-0.15, 0.15) }
}

/// The intercept at which the examples' probabilities add up to their purchases, drawn toward `start` if they are few.
fn fit_intercept<'a>(examples: impl Iterator<Item = (&'a Example, f32)>, start: f32) -> f32 {
    let cases = examples.map(|(example, logit)| (f64::from(example.is_bought), logit + example.offset)).collect_vec();
    let pull = if start == 0.0 { 0.3 } else { 10.0 };
    (0..20).fold(start, |intercept, _| {
        let (mut excess, mut curvature) = (pull * f64::from(intercept - start), pull);
        for &(bought, logit) in &cases {
            let chance = f64::from(sigmoid(logit + intercept));
            (excess, curvature) = (excess + chance - bought, curvature + chance * (1.0 - chance));
        }
        intercept - (excess / curvature).clamp(-1.5, 1.5) as f32
    })
}

/// Draws the products that a shopper did not buy: half by recent sales, and half evenly.
struct NegativeSampler<'a> {
    tables: &'a ItemTables,
    distribution: WeightedIndex<f64>,
    /// For each product, the chance that a shopper's draws include it.
    chances: Vec<f32>,
    draws: usize,
    split: usize,
}

impl<'a> NegativeSampler<'a> {
    fn new(tables: &'a ItemTables, draws: usize, split: usize) -> Self {
        let trends =
            tables.trends.iter().take(tables.facts.len() - 1).map(|&trend| f64::from(trend).exp()).collect_vec();
        let total: f64 = trends.iter().sum();
        let shares = trends.iter().map(|trend| 0.6 * trend / total + 0.4 / trends.len() as f64).collect_vec();
        let chances = shares.iter().map(|share| (1.0 - (1.0 - share).max(0.0).powi(draws as i32)) as f32).collect();
        Self { tables, distribution: WeightedIndex::new(shares).expect("there are products"), chances, draws, split }
    }

    fn examples(&self, history: &History, order: &[u32], random: &mut SmallRng) -> (Vec<f32>, Vec<Example>) {
        let user = UserProfile::new(self.tables, &history.renumbered(ModelRow));
        let old_chance = (OLD_PRODUCTS_PER_SHOPPER / user.products().len() as f32).min(1.0);
        let mut products = user.products().filter(|_| random.random::<f32>() < old_chance).collect_vec();
        products.extend(
            (0..self.draws)
                .map(|_| self.distribution.sample(random) as u32)
                .filter(|&product| !user.has_bought(product)),
        );
        let products = products.into_iter().chain(order.iter().copied()).sorted_unstable().dedup().collect_vec();
        let example = |product: &u32| {
            let is_repeat = user.has_bought(*product);
            let offset = -if is_repeat { old_chance } else { self.chances[*product as usize] }.ln();
            Example {
                is_bought: order.binary_search(product).is_ok(),
                is_repeat,
                is_regular: history.len() >= REGULAR_FROM,
                split: self.split,
                offset,
            }
        };
        (feature_rows(&user, self.tables, &products), products.iter().map(example).collect())
    }
}
