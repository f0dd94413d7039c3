//! A stored link model, ready to predict.

use bytemuck::TransparentWrapper;
use itertools::Itertools;
use standin_core::{
    History,
    model::{LinkModel, LinkScorer, Mlp},
};

use super::{Depth, UserProfile, feature_names, feature_rows, retrieval};
use crate::{
    ModelRow,
    features::{self, FeatureError},
    math::{dot, keep_best, sigmoid},
    mlp,
};

/// How many products a model without a ranker puts forward.
const LIKELY_BY_VECTOR: usize = 300;
/// So that a long list's features stay in the cache.
const PAIRS_PER_BATCH: usize = 512;
/// No purchase is certain or impossible, and a log loss must stay finite.
const MIN_LOGIT: f32 = -30.0;
const MAX_LOGIT: f32 = 7.0;

pub struct Predictor {
    model: LinkModel,
    /// The ranker's network, bound to this release's features. Empty for a model without one.
    mlp: Mlp,
}

/// What a model makes of one shopper.
pub enum UserState {
    Profile(Box<UserProfile>),
    Vector { vector: Vec<f32>, bought: Vec<ModelRow> },
}

impl UserState {
    pub fn has_bought(&self, product: ModelRow) -> bool {
        match self {
            Self::Profile(profile) => profile.has_bought(product.0),
            Self::Vector { bought, .. } => bought.binary_search(&product).is_ok(),
        }
    }

    pub fn distinct_products(&self) -> usize {
        match self {
            Self::Profile(profile) => profile.products().len(),
            Self::Vector { bought, .. } => bought.len(),
        }
    }

    /// Roughly, with the lists of likely products that are cached beside it.
    pub fn bytes(&self) -> usize {
        8192 + 110 * self.distinct_products()
    }
}

impl Predictor {
    pub fn new(model: LinkModel) -> Result<Self, FeatureError> {
        Ok(Self { mlp: Self::bind(&model)?, model })
    }

    pub(crate) fn bind(model: &LinkModel) -> Result<Mlp, FeatureError> {
        match &model.scorer {
            LinkScorer::Ranker { tables, ranker, .. } => features::bind(ranker, &feature_names(tables)),
            LinkScorer::DotProduct { .. } => Ok(Mlp::default()),
        }
    }

    pub fn model(&self) -> &LinkModel {
        &self.model
    }

    /// Only the published models use `learned`, the vector that training gave this shopper.
    pub fn user_state(&self, history: &History<ModelRow>, learned: Option<&[f32]>) -> UserState {
        match &self.model.scorer {
            LinkScorer::Ranker { tables, .. } => UserState::Profile(UserProfile::new(tables, history).into()),
            LinkScorer::DotProduct { average_shopper, .. } => {
                UserState::Vector { vector: learned.unwrap_or(average_shopper).to_vec(), bought: history.products() }
            }
        }
    }

    /// `user` must come from this predictor.
    pub fn probabilities(&self, user: &UserState, products: &[ModelRow]) -> Vec<f32> {
        let products = ModelRow::peel_slice(products);
        let logits: Vec<f32> = match (&self.model.scorer, user) {
            (LinkScorer::Ranker { tables, intercepts, .. }, UserState::Profile(profile)) => {
                let run = |batch| mlp::run(&self.mlp, &feature_rows(profile, tables, batch));
                let raw = products.chunks(PAIRS_PER_BATCH).flat_map(run);
                raw.zip(products).map(|(logit, &product)| logit + intercepts.of(profile.has_bought(product))).collect()
            }
            (LinkScorer::DotProduct { vectors, intercept, .. }, UserState::Vector { vector, .. }) => {
                let score =
                    |product| if (product as usize) < vectors.len() { dot(vector, &vectors[product]) } else { 0.0 };
                products.iter().map(|&product| intercept + score(product)).collect()
            }
            _ => unreachable!("a shopper of another model"),
        };
        logits.into_iter().map(|logit| sigmoid(logit.clamp(MIN_LOGIT, MAX_LOGIT))).collect()
    }

    /// Cheap scores that order products about as their probabilities do.
    pub fn retrieval_scores(&self, user: &UserState, products: &[ModelRow]) -> Vec<f32> {
        match (&self.model.scorer, user) {
            (LinkScorer::Ranker { tables, .. }, UserState::Profile(profile)) => {
                retrieval::scores(profile, tables, ModelRow::peel_slice(products))
            }
            _ => self.probabilities(user, products),
        }
    }

    /// The shopper's likeliest products with their probabilities, in no particular order. Short of the full depth, it
    /// gives only those that a deeper search is unlikely to beat.
    pub fn likely(&self, user: &UserState, depth: Depth) -> Vec<(ModelRow, f32)> {
        let scored = |products: &[u32]| {
            products.iter().copied().zip(self.probabilities(user, ModelRow::wrap_slice(products))).collect_vec()
        };
        let likely = match (&self.model.scorer, user) {
            (LinkScorer::Ranker { tables, .. }, UserState::Profile(profile)) => {
                retrieval::likely(profile, tables, depth, scored)
            }
            _ if depth != Depth::FULL => Vec::new(),
            _ => {
                let mut all = scored(&(0..self.model.products.len() as u32).collect_vec());
                keep_best(&mut all, LIKELY_BY_VECTOR);
                all
            }
        };
        likely.into_iter().map(|(row, probability)| (ModelRow(row), probability)).collect()
    }
}
