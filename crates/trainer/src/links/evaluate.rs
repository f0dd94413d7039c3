//! Figures on orders that came after everything that a method has seen.

use itertools::Itertools;
use rand::prelude::*;
use rayon::prelude::*;
use standin_core::History;
use standin_engine::{
    ModelRow,
    links::{Depth, Predictor},
    math::keep_best,
};

use super::order_log::{OrderLog, TemporalSplit};
use crate::{
    figures::{auc, mean, ndcg},
    report::CalibrationBin,
};

const MAX_SHOPPERS: usize = 1500;
/// Log loss and calibration are over the whole catalog, for which this many other products stand in.
const SAMPLED_PRODUCTS: usize = 200;
const BIN_ENDS: [f32; 8] = [0.001, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, f32::INFINITY];

pub trait Method: Sync {
    /// The scores of the asked products, and the shopper's likeliest products with theirs.
    fn predict(&self, shopper: u32, history: &History, asked: &[u32]) -> (Vec<f32>, Vec<(u32, f32)>);
}

/// A model as the engine serves it at full depth, with the shoppers' learned vectors if it has any.
pub struct Served {
    pub predictor: Predictor,
    pub shopper_vectors: Vec<Option<Vec<f32>>>,
}

impl Method for Served {
    fn predict(&self, shopper: u32, history: &History, asked: &[u32]) -> (Vec<f32>, Vec<(u32, f32)>) {
        let vector = self.shopper_vectors.get(shopper as usize).and_then(Option::as_deref);
        let user = self.predictor.user_state(&history.renumbered(ModelRow), vector);
        let likely =
            self.predictor.likely(&user, Depth::FULL).into_iter().map(|(row, probability)| (row.0, probability));
        (self.predictor.probabilities(&user, &asked.iter().copied().map(ModelRow).collect_vec()), likely.collect())
    }
}

/// What a shop would try first: the most bought products, after the shopper's own if `buys_again`.
pub struct Popular {
    shares: Vec<f32>,
    best: Vec<u32>,
    buys_again: bool,
}

impl Popular {
    pub fn new(log: &OrderLog, products: usize, buys_again: bool) -> Self {
        let mut shares = vec![0.0; products];
        log.histories
            .iter()
            .flat_map(History::products)
            .for_each(|product| shares[product as usize] += 1.0 / (log.histories.len() + 1) as f32);
        let mut best = (0..).zip(shares.iter().copied()).collect();
        keep_best(&mut best, 300);
        Self { shares, best: best.into_iter().map(|(product, _)| product).collect(), buys_again }
    }
}

impl Method for Popular {
    fn predict(&self, _: u32, history: &History, asked: &[u32]) -> (Vec<f32>, Vec<(u32, f32)>) {
        let counts = history.orders.values().iter().filter(|_| self.buys_again).counts();
        let score =
            |product: &u32| counts.get(product).map_or(0.0, |&count| count as f32) + self.shares[*product as usize];
        let likely = counts.keys().copied().chain(&self.best).unique().map(|product| (*product, score(product)));
        (asked.iter().map(score).collect(), likely.collect())
    }
}

/// One shopper's next order, and the products to score for it.
struct NextOrderCase<'a> {
    shopper: u32,
    history: &'a History,
    order: &'a [u32],
    old: Vec<u32>,
    /// The order's first-time purchases; those of them that anyone had bought; and as many such products not bought.
    new: Vec<u32>,
    positives: Vec<u32>,
    negatives: Vec<u32>,
    /// A sample of the rest of the catalog, and how many products each stands for.
    others: Vec<u32>,
    others_weight: f64,
}

pub struct LinkEvaluationSet<'a>(Vec<NextOrderCase<'a>>);

#[derive(Default)]
pub struct LinkResults {
    /// For each shopper.
    pub next_ndcg: Vec<f64>,
    new_ndcg: Vec<f64>,
    positives: Vec<f32>,
    negatives: Vec<f32>,
    pairs: Vec<ScoredPair>,
}

struct ScoredPair {
    probability: f32,
    is_bought: bool,
    is_repeat: bool,
    /// How many pairs it stands for.
    weight: f64,
}

impl<'a> LinkEvaluationSet<'a> {
    pub fn new(split: &'a TemporalSplit, products: usize) -> Self {
        let random = &mut StdRng::seed_from_u64(0);
        let mut has_sold = vec![false; products];
        split
            .before
            .histories
            .iter()
            .flat_map(|history| history.orders.values())
            .for_each(|&product| has_sold[product as usize] = true);
        let sold = has_sold.iter().positions(|&sold| sold).map(|product| product as u32).collect_vec();
        let chosen = split.next_orders.sample(random, MAX_SHOPPERS).collect_vec();
        let case = |(shopper, order): &'a (u32, Vec<u32>)| {
            let history = &split.before.histories[*shopper as usize];
            let old = history.products();
            let is_other = |product: &u32| old.binary_search(product).is_err() && order.binary_search(product).is_err();
            let new = order.iter().copied().filter(|product| old.binary_search(product).is_err()).collect_vec();
            let mut positives = new.iter().copied().filter(|&product| has_sold[product as usize]).collect_vec();
            let negatives = (0..20 * positives.len())
                .filter_map(|_| sold.choose(random).copied())
                .filter(is_other)
                .take(positives.len())
                .collect_vec();
            positives.truncate(negatives.len());
            let others =
                (0..SAMPLED_PRODUCTS).map(|_| random.random_range(0..products as u32)).filter(is_other).collect_vec();
            let others_weight = (products - old.len() - new.len()) as f64 / others.len().max(1) as f64;
            NextOrderCase { shopper: *shopper, history, order, old, new, positives, negatives, others, others_weight }
        };
        Self(chosen.into_iter().map(case).collect())
    }

    pub fn evaluate(&self, method: &dyn Method) -> LinkResults {
        let answered: Vec<_> = self.0.par_iter().map(|case| case.answer(method)).collect();
        answered.into_iter().fold(LinkResults::default(), |mut all, one| {
            all.next_ndcg.extend(one.next_ndcg);
            all.new_ndcg.extend(one.new_ndcg);
            all.positives.extend(one.positives);
            all.negatives.extend(one.negatives);
            all.pairs.extend(one.pairs);
            all
        })
    }
}

impl NextOrderCase<'_> {
    fn answer(&self, method: &dyn Method) -> LinkResults {
        let asked = [&self.positives, &self.negatives, &self.old, &self.new, &self.others].map(Vec::as_slice).concat();
        let (scores, mut likely) = method.predict(self.shopper, self.history, &asked);
        keep_best(&mut likely, usize::MAX);
        let top = |new_only: bool| {
            likely
                .iter()
                .map(|entry| entry.0)
                .filter(|product| !new_only || self.old.binary_search(product).is_err())
                .take(10)
                .collect_vec()
        };
        let (pair_count, known) = (self.positives.len(), self.old.len() + self.new.len());
        let pair = |(position, (&probability, product)): (usize, (&f32, &u32))| ScoredPair {
            probability,
            is_bought: self.order.binary_search(product).is_ok(),
            is_repeat: position < self.old.len(),
            weight: if position < known { 1.0 } else { self.others_weight },
        };
        LinkResults {
            next_ndcg: vec![ndcg(&top(false), self.order, 10)],
            new_ndcg: Vec::from_iter((!self.new.is_empty()).then(|| ndcg(&top(true), &self.new, 10))),
            positives: scores[..pair_count].to_vec(),
            negatives: scores[pair_count..2 * pair_count].to_vec(),
            pairs: scores.iter().zip(&asked).skip(2 * pair_count).enumerate().map(pair).collect(),
        }
    }
}

type Figure = (&'static str, Option<f64>);

impl LinkResults {
    pub fn ranking(&self) -> [Figure; 3] {
        let [next, new] = [&self.next_ndcg, &self.new_ndcg].map(|values| mean(values.iter().copied()));
        [("next_ndcg@10", next), ("new_auc", auc(&self.positives, &self.negatives)), ("new_ndcg@10", new)]
    }

    /// For a method whose scores are probabilities. The log loss is the whole catalog's, for one order.
    pub fn probability(&self) -> [Figure; 2] {
        let loss = |pair: &ScoredPair| {
            let probability = f64::from(pair.probability);
            -pair.weight * if pair.is_bought { probability } else { 1.0 - probability }.ln()
        };
        let orders = self.next_ndcg.len() as f64;
        let repeats = self.pairs.iter().filter(|pair| pair.is_repeat);
        let predicted: f64 = repeats.clone().map(|pair| f64::from(pair.probability)).sum();
        let actual = repeats.filter(|pair| pair.is_bought).count() as f64;
        [
            ("log_loss", (orders > 0.0).then(|| self.pairs.iter().map(loss).sum::<f64>() / orders)),
            ("repeat_calibration", (actual > 0.0).then(|| predicted / actual)),
        ]
    }

    pub fn calibration(&self) -> Vec<CalibrationBin> {
        let mut sums = [[0.0; 3]; BIN_ENDS.len()];
        for &ScoredPair { probability, is_bought, weight, .. } in &self.pairs {
            let bin = &mut sums[BIN_ENDS.partition_point(|&end| end < probability)];
            *bin = [bin[0] + weight, bin[1] + weight * f64::from(probability), bin[2] + f64::from(is_bought)];
        }
        let bin = |[pairs, predicted, actual]: [f64; 3]| CalibrationBin {
            pairs: pairs.round() as u64,
            predicted: predicted / pairs,
            actual: actual / pairs,
        };
        sums.into_iter().filter(|sums| sums[0] > 0.0).map(bin).collect()
    }

    /// On first-time purchases against as many other products. Each half of the pairs is judged by the threshold that
    /// gives the best F1 on the other half.
    pub fn classification(&self) -> [Figure; 3] {
        let half = self.positives.len() / 2;
        let (positives, negatives) = (self.positives.split_at(half), self.negatives.split_at(half));
        let counts = |positives: &[f32], negatives: &[f32], threshold: f32| {
            [positives, negatives].map(|scores| scores.iter().filter(|&&score| score >= threshold).count() as f64)
        };
        let best_threshold = |positives: &[f32], negatives: &[f32]| {
            let f1 = |threshold: &f32| {
                let [right, wrong] = counts(positives, negatives, *threshold);
                right / (right + wrong + positives.len() as f64)
            };
            positives
                .iter()
                .copied()
                .step_by(positives.len() / 200 + 1)
                .max_by(|a, b| f1(a).total_cmp(&f1(b)))
                .unwrap_or(0.0)
        };
        let first = counts(positives.0, negatives.0, best_threshold(positives.1, negatives.1));
        let second = counts(positives.1, negatives.1, best_threshold(positives.0, negatives.0));
        let (right, flagged, all) =
            (first[0] + second[0], first.iter().chain(&second).sum::<f64>(), self.positives.len() as f64);
        [("precision", right / flagged), ("recall", right / all), ("f1", 2.0 * right / (flagged + all))]
            .map(|(name, value)| (name, value.is_finite().then_some(value)))
    }
}
