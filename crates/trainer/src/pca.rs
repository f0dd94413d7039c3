//! Principal components, for making encoder outputs narrower.

use serde::{Deserialize, Serialize};
use standin_core::Matrix;
use tch::{Device, Kind, Tensor};

use crate::tensors::{from_matrix, rows, to_matrix, to_values};

const MAX_FITTED_ROWS: i64 = 100_000;

/// A row of zeros stands for a missing vector. It takes no part in the fit, and is projected to zeros.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pca {
    mean: Vec<f32>,
    /// `[input width, components]`, the widest spread first, scaled so that projections have a mean square length of one.
    axes: Matrix,
}

impl Pca {
    /// Without any vector, the result has no components.
    pub fn fit(vectors: &Tensor, components: i64) -> Self {
        let sample = vectors.slice(0, 0, None, rows(vectors) / MAX_FITTED_ROWS + 1);
        let sample = sample.index(&[Some(sample.any_dim(1, false))]).to(Device::Cpu);
        if sample.numel() == 0 {
            return Self::default();
        }
        let mean = sample.mean_dim(0, false, Kind::Float);
        let centred = sample - &mean;
        let (variances, axes) = (centred.tr().mm(&centred) / rows(&centred)).to_kind(Kind::Double).linalg_eigh("L");
        let components = components.min(rows(&axes));
        let spread = variances.flip(0).narrow(0, 0, components).sum(None).clamp_min(1e-6).sqrt();
        Self { mean: to_values(&mean), axes: to_matrix(&(axes.flip(1).narrow(1, 0, components) / spread)) }
    }

    pub fn components(&self) -> i64 {
        self.axes.width() as i64
    }

    pub fn project(&self, vectors: &Tensor) -> Tensor {
        if self.axes.is_empty() || vectors.numel() == 0 {
            return Tensor::zeros([rows(vectors), self.components()], (Kind::Float, vectors.device()));
        }
        let axes = from_matrix(&self.axes, self.axes.len(), vectors.device());
        let offset = Tensor::from_slice(&self.mean).to(vectors.device()).matmul(&axes);
        (vectors.mm(&axes) - offset) * vectors.any_dim(1, true)
    }
}
