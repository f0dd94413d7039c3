//! The chance that a product is in a shopper's next order, by a model and the shopper's history.
//!
//! Products are numbered as in the model. Any higher number is a product that is newer than it.

mod features;
mod habits;
mod retrieval;

pub use features::{FEATURES, STATISTICS, TREND};
pub use habits::Habits;
use itertools::Itertools;
pub use retrieval::{DEPTHS, Depth};
use standin_core::{
    History,
    model::{LinkModel, LinkScorer},
};

use crate::math::{dot, keep_best, run_mlp, sigmoid};

/// How many products a model without a ranker puts forward.
const LIKELY_BY_VECTOR: usize = 300;
/// So that a long list's features stay in the cache.
const PAIRS_PER_BATCH: usize = 512;
/// No purchase is certain or impossible, and a log loss must stay finite.
const LOGIT_RANGE: (f32, f32) = (-30.0, 7.0);

pub struct Predictor {
    model: LinkModel,
}

/// What a model makes of one shopper.
pub enum Profile {
    Habits(Box<Habits>),
    Vector { vector: Vec<f32>, bought: Vec<u32> },
}

impl Profile {
    pub fn has_bought(&self, product: u32) -> bool {
        match self {
            Self::Habits(habits) => habits.has_bought(product),
            Self::Vector { bought, .. } => bought.binary_search(&product).is_ok(),
        }
    }

    /// How many different products the shopper has bought.
    pub fn range(&self) -> usize {
        match self {
            Self::Habits(habits) => habits.products().len(),
            Self::Vector { bought, .. } => bought.len(),
        }
    }

    /// Roughly, with the lists of likely products that are cached beside it.
    pub fn bytes(&self) -> usize {
        8192 + 110 * self.range()
    }
}

impl Predictor {
    pub fn new(model: LinkModel) -> Self {
        Self { model }
    }

    pub fn model(&self) -> &LinkModel {
        &self.model
    }

    /// Only the published models use `learned`, the vector that training gave this shopper.
    pub fn profile(&self, history: &History, learned: Option<&[f32]>) -> Profile {
        match &self.model.scorer {
            LinkScorer::Ranker { tables, .. } => Profile::Habits(Habits::new(tables, history).into()),
            LinkScorer::Product { average_shopper, .. } => {
                Profile::Vector { vector: learned.unwrap_or(average_shopper).to_vec(), bought: history.products() }
            }
        }
    }

    /// `profile` must come from this predictor.
    pub fn probabilities(&self, profile: &Profile, products: &[u32]) -> Vec<f32> {
        let logits: Vec<f32> = match (&self.model.scorer, profile) {
            (LinkScorer::Ranker { tables, mlp, intercepts }, Profile::Habits(habits)) => {
                let raw =
                    products.chunks(PAIRS_PER_BATCH).flat_map(|batch| run_mlp(mlp, &habits.features(tables, batch)));
                raw.zip(products)
                    .map(|(logit, &product)| logit + intercepts[usize::from(habits.has_bought(product))])
                    .collect()
            }
            (LinkScorer::Product { vectors, intercept, .. }, Profile::Vector { vector, .. }) => {
                let known = |product: u32| (product as usize) < vectors.len();
                products
                    .iter()
                    .map(|&product| intercept + if known(product) { dot(vector, &vectors[product]) } else { 0.0 })
                    .collect()
            }
            _ => unreachable!("a profile of another model"),
        };
        logits.into_iter().map(|logit| sigmoid(logit.clamp(LOGIT_RANGE.0, LOGIT_RANGE.1))).collect()
    }

    /// Cheap scores that order products about as their probabilities do.
    pub fn rough_scores(&self, profile: &Profile, products: &[u32]) -> Vec<f32> {
        match (&self.model.scorer, profile) {
            (LinkScorer::Ranker { tables, .. }, Profile::Habits(habits)) => habits.rough_scores(tables, products),
            _ => self.probabilities(profile, products),
        }
    }

    /// The shopper's likeliest products with their probabilities, in no particular order. Short of the full depth, it
    /// gives only those that a deeper search is unlikely to beat.
    pub fn likely(&self, profile: &Profile, depth: Depth) -> Vec<(u32, f32)> {
        let scored =
            |products: &[u32]| products.iter().copied().zip(self.probabilities(profile, products)).collect_vec();
        match (&self.model.scorer, profile) {
            (LinkScorer::Ranker { tables, .. }, Profile::Habits(habits)) => habits.likely(tables, depth, scored),
            _ if depth != Depth::FULL => Vec::new(),
            _ => {
                let mut all = scored(&(0..self.model.products.len() as u32).collect_vec());
                keep_best(&mut all, LIKELY_BY_VECTOR);
                all
            }
        }
    }
}
