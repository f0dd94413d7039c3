//! The small network that ranks candidates, in both tasks.

use serde::{Deserialize, Serialize};

use crate::Matrix;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranker {
    /// The name of the feature that each input was trained on.
    pub features: Vec<String>,
    pub mlp: Mlp,
}

/// A small dense network with ReLU between its layers and one output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mlp {
    pub layers: Vec<Dense>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dense {
    /// `[inputs, outputs]`
    pub weights: Matrix,
    pub bias: Vec<f32>,
}
