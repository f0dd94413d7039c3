//! The default link model: a calibrated ranker, trained to predict orders from the log as it stood before them.

use anyhow::Result;
use itertools::Itertools;
use rand::{distr::weighted::WeightedIndex, prelude::*};
use rayon::prelude::*;
use standin_core::{
    History,
    model::{LinkScorer, ProductTables},
};
use standin_engine::{
    links::{FEATURES, Habits, TREND},
    math::sigmoid,
};
use tch::{Reduction, Tensor};

use super::{
    log::Log,
    tables::{self, Shelves},
};
use crate::{
    Job, TrainOptions,
    fit::{Batches, Curve, Fit, Schedule},
    perceptron::{Perceptron, gather},
    tensors::to_values,
};

const NEGATIVES_PER_SHOPPER: usize = 24;
/// Where a cut has few shoppers, each gets more.
const MAX_NEGATIVES_PER_SHOPPER: usize = 200;
/// Of a longer history, a sample of this size is kept.
const OLD_PRODUCTS_PER_SHOPPER: f32 = 150.0;
const BATCH: usize = 1024;
const MAX_EPOCHS: usize = 6;
/// Calibration goes by shoppers with at least this many orders, since they make most repeat purchases.
const REGULAR_FROM: usize = 3;

/// How much work a fit may take. A model that is only measured gets less than the one that is served.
#[derive(Clone, Copy)]
pub struct Effort {
    pub cuts: usize,
    /// An undated log is cut up to this often, while the cuts have given too few orders.
    pub max_cuts: usize,
    /// In each cut.
    pub shoppers: usize,
    pub steps: usize,
}

#[derive(Clone, Copy)]
struct Example {
    is_bought: bool,
    is_repeat: bool,
    is_regular: bool,
    cut: usize,
    /// What sampling the negatives did to the log odds. Training adds it, so that the ranker learns the true odds.
    offset: f32,
}

pub fn fit(
    job: &Job,
    shelves: &Shelves,
    log: &Log,
    effort: Effort,
    options: &TrainOptions,
) -> Result<Option<(LinkScorer, Curve)>> {
    let (mut features, mut examples) = (Vec::new(), Vec::new());
    let mut orders = 0;
    for steps in 1..=effort.max_cuts {
        // A dated log may not reach back for long, and its first periods are unlike the rest.
        if steps > effort.cuts && (log.clock.is_some() || orders >= effort.shoppers) {
            break;
        }
        let mut cut = log.cut(steps);
        let random = &mut StdRng::seed_from_u64(options.seed.wrapping_add(steps as u64));
        cut.next_orders.shuffle(random);
        cut.next_orders.truncate(effort.shoppers);
        if cut.next_orders.is_empty() {
            continue;
        }
        orders += cut.next_orders.len();
        let (tables, _) = tables::build(job, shelves, &cut.before, options)?;
        let draws = (effort.shoppers * NEGATIVES_PER_SHOPPER / cut.next_orders.len()).min(MAX_NEGATIVES_PER_SHOPPER);
        let sampler = Sampler::new(&tables, draws, steps);
        let seed: u64 = random.random();
        let of_shopper = |(shopper, order): &(u32, Vec<u32>)| {
            sampler.examples(
                &cut.before.histories[*shopper as usize],
                order,
                &mut SmallRng::seed_from_u64(seed ^ u64::from(*shopper)),
            )
        };
        for (rows, labels) in cut.next_orders.par_iter().map(of_shopper).collect::<Vec<_>>() {
            features.push(rows);
            examples.extend(labels);
        }
    }
    if examples.is_empty() {
        return Ok(None);
    }

    let base = |is_repeat| {
        shift(examples.iter().filter(|example| example.is_repeat == is_repeat).map(|example| (example, 0.0)), 0.0)
    };
    let mut intercepts = [false, true].map(base);
    let column =
        |value: &dyn Fn(&Example) -> f32| Tensor::from_slice(&examples.iter().map(value).collect_vec()).to(job.device);
    let labels = column(&|example| example.is_bought.into());
    let offsets = column(&|example| example.offset + intercepts[usize::from(example.is_repeat)]);
    let perceptron = Perceptron::new(gather(features, FEATURES, job.device));
    let mut batches = Batches::new(examples.len(), BATCH, job.device);
    let schedule = Schedule {
        steps: (MAX_EPOCHS * batches.per_epoch()).clamp(40, effort.steps),
        rate: 0.004,
        anneal: true,
        weight_decay: 0.05,
    };
    Fit::new("Training the ranker", &perceptron.variables, schedule)?.run(|_| {
        let batch = batches.deal();
        let logits = perceptron.logits(&perceptron.examples.index_select(0, &batch)) + offsets.index_select(0, &batch);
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
        perceptron.examples.split(1 << 16, 0).iter().flat_map(|rows| to_values(&perceptron.logits(rows))).collect_vec()
    });
    intercepts = calibrated(&examples, &logits, intercepts, log.clock.is_none());
    let (tables, curve) = tables::build(job, shelves, log, options)?;
    Ok(Some((LinkScorer::Ranker { tables: tables.into(), mlp: perceptron.export(), intercepts }, curve)))
}

/// Sets the intercepts by the latest orders, as habits drift.
fn calibrated(examples: &[Example], logits: &[f32], [new, repeat]: [f32; 2], is_undated: bool) -> [f32; 2] {
    let refit = |start: f32, wanted: &dyn Fn(&Example) -> bool| {
        shift(examples.iter().zip(logits.iter().copied()).filter(|(example, _)| wanted(example)), start)
    };
    let repeats_at =
        |cut: usize| refit(repeat, &|example| example.is_repeat && example.is_regular && example.cut == cut);
    // Cut by order, a log shows each shopper repeating a little more each time, and the next order continues that.
    let has_trend = is_undated && examples.iter().any(|example| example.cut == 3);
    let trend = if has_trend { (repeats_at(1) - repeats_at(3)) / 2.0 } else { 0.0 };
    [refit(new, &|example| !example.is_repeat), repeats_at(1) + trend.clamp(-0.15, 0.15)]
}

/// The intercept at which the examples' probabilities add up to their purchases, drawn toward `start` if they are few.
fn shift<'a>(examples: impl Iterator<Item = (&'a Example, f32)>, start: f32) -> f32 {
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
struct Sampler<'a> {
    tables: &'a ProductTables,
    distribution: WeightedIndex<f64>,
    /// For each product, the chance that a shopper's draws include it.
    chances: Vec<f32>,
    draws: usize,
    cut: usize,
}

impl<'a> Sampler<'a> {
    fn new(tables: &'a ProductTables, draws: usize, cut: usize) -> Self {
        let trends =
            tables.statistics.iter().take(tables.facts.len() - 1).map(|row| f64::from(row[TREND]).exp()).collect_vec();
        let total: f64 = trends.iter().sum();
        let shares = trends.iter().map(|trend| 0.6 * trend / total + 0.4 / trends.len() as f64).collect_vec();
        let chances = shares.iter().map(|share| (1.0 - (1.0 - share).max(0.0).powi(draws as i32)) as f32).collect();
        Self { tables, distribution: WeightedIndex::new(shares).expect("there are products"), chances, draws, cut }
    }

    fn examples(&self, history: &History, order: &[u32], random: &mut SmallRng) -> (Vec<f32>, Vec<Example>) {
        let habits = Habits::new(self.tables, history);
        let old_chance = (OLD_PRODUCTS_PER_SHOPPER / habits.products().len() as f32).min(1.0);
        let mut products = habits.products().filter(|_| random.random::<f32>() < old_chance).collect_vec();
        products.extend(
            (0..self.draws)
                .map(|_| self.distribution.sample(random) as u32)
                .filter(|&product| !habits.has_bought(product)),
        );
        let products = products.into_iter().chain(order.iter().copied()).sorted_unstable().dedup().collect_vec();
        let example = |product: &u32| {
            let is_repeat = habits.has_bought(*product);
            let offset = -if is_repeat { old_chance } else { self.chances[*product as usize] }.ln();
            Example {
                is_bought: order.binary_search(product).is_ok(),
                is_repeat,
                is_regular: history.len() >= REGULAR_FROM,
                cut: self.cut,
                offset,
            }
        };
        (habits.features(self.tables, &products), products.iter().map(example).collect())
    }
}
