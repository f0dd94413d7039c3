//! Principal components, for making encoder outputs narrower. A row of zeros stands for a missing vector: it takes no
//! part in the fit, and is projected to zeros.

use standin_core::model::Pca;
use tch::{Device, Kind, Tensor};

use crate::tensors::{from_matrix, rows, to_matrix, to_values};

const MAX_FITTED_ROWS: i64 = 100_000;

/// Without any vector, the result has no components.
pub fn fit(vectors: &Tensor, components: i64) -> Pca {
    let sample = vectors.slice(0, 0, None, rows(vectors) / MAX_FITTED_ROWS + 1);
    let sample = sample.index(&[Some(sample.any_dim(1, false))]).to(Device::Cpu);
    if sample.numel() == 0 {
        return Pca::default();
    }
    let mean = sample.mean_dim(0, false, Kind::Float);
    let centred = sample - &mean;
    let (variances, axes) = (centred.tr().mm(&centred) / rows(&centred)).to_kind(Kind::Double).linalg_eigh("L");
    let components = components.min(rows(&axes));
    let spread = variances.flip(0).narrow(0, 0, components).sum(None).clamp_min(1e-6).sqrt();
    Pca { mean: to_values(&mean), axes: to_matrix(&(axes.flip(1).narrow(1, 0, components) / spread)) }
}

pub fn components(pca: &Pca) -> i64 {
    pca.axes.width() as i64
}

pub fn project(pca: &Pca, vectors: &Tensor) -> Tensor {
    if pca.axes.is_empty() || vectors.numel() == 0 {
        return Tensor::zeros([rows(vectors), components(pca)], (Kind::Float, vectors.device()));
    }
    let axes = from_matrix(&pca.axes, pca.axes.len(), vectors.device());
    let offset = Tensor::from_slice(&pca.mean).to(vectors.device()).matmul(&axes);
    (vectors.mm(&axes) - offset) * vectors.any_dim(1, true)
}
