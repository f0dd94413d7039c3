//! The steps by which a stored model comes to serve.

use std::sync::Arc;

use foldhash::HashMap;
use standin_core::{ShopperKey, model::Model};

use super::{LiveLinks, LiveSubstitutes};
use crate::{
    features::FeatureError,
    links::Predictor,
    substitutes::{PairScorer, SubstituteRanker},
};

/// A model that is ready to be bound to a shop.
pub enum LoadedModel {
    Substitutes(Arc<SubstituteRanker>),
    Links(Arc<Predictor>, HashMap<ShopperKey, Vec<f32>>),
}

impl LoadedModel {
    /// Derives what answers need from a stored model, which takes a while for a large one.
    pub fn new(model: Model, shopper_vectors: Vec<(ShopperKey, Vec<f32>)>) -> Result<Self, FeatureError> {
        Ok(match model {
            Model::Substitutes(model) => Self::Substitutes(SubstituteRanker::new(*model)?.into()),
            Model::Links(model) => Self::Links(Predictor::new(*model)?.into(), shopper_vectors.into_iter().collect()),
        })
    }
}

/// Fails where [`LoadedModel::new`] would, and is quick.
pub fn check_features(model: &Model) -> Result<(), FeatureError> {
    match model {
        Model::Substitutes(model) => PairScorer::new(model.learned_ranker()).map(drop),
        Model::Links(model) => Predictor::bind(model).map(drop),
    }
}

/// A model that is bound to a shop's catalog.
pub enum BoundModel {
    Substitutes(LiveSubstitutes),
    Links(LiveLinks),
}
