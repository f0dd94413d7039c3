//! A model of either task, and what a training hands over with it.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

use super::{LinkModel, SubstituteModel};
use crate::{Revision, ShopperKey};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumMessage, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// What to offer in place of a product
    Substitutes,
    /// How likely a shopper is to buy a product
    Links,
}

impl Task {
    pub const ALL: [Self; 2] = [Self::Substitutes, Self::Links];
}

#[derive(Serialize, Deserialize)]
pub enum Model {
    Substitutes(Box<SubstituteModel>),
    Links(Box<LinkModel>),
}

impl Model {
    pub fn task(&self) -> Task {
        match self {
            Self::Substitutes(_) => Task::Substitutes,
            Self::Links(_) => Task::Links,
        }
    }
}

/// A training's result, ready to publish.
#[derive(Serialize, Deserialize)]
pub struct Trained {
    pub model: Model,
    pub revision: Revision,
    /// Settings, data counts and held-out figures, as JSON.
    pub report: String,
    /// Why the model should not go live unforced.
    pub failed_checks: Vec<String>,
    /// Only for the published link models. They are stored apart from the model, so that an erasure can delete them.
    pub shopper_vectors: Vec<(ShopperKey, Vec<f32>)>,
}
