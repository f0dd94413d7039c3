//! The small ranker network of both tasks: trained here, and run by the engine.

use standin_core::model::{Dense, Mlp};
use standin_engine::mlp::BLOCK;
use tch::{
    Device, Kind, Tensor,
    nn::{self, Init, Linear, LinearConfig, VarStore},
};

use crate::tensors::{rows, to_matrix, to_values};

const HIDDEN: [i64; 2] = [2 * BLOCK as i64, BLOCK as i64];
/// A feature that hardly varied in training must not count for much when it does vary later.
const MIN_SPREAD: f64 = 0.03;

pub struct TrainableMlp {
    pub variables: VarStore,
    /// `[examples, features]`, standardised.
    pub examples: Tensor,
    layers: Vec<Linear>,
    mean: Tensor,
    scale: Tensor,
}

impl TrainableMlp {
    /// It starts with an output of zero.
    pub fn new(mut examples: Tensor) -> Self {
        let (device, width): (Device, _) = (examples.device(), examples.size()[1]);
        let sample = examples.slice(0, 0, None, rows(&examples) / 50_000 + 1);
        let (mean, spread) = (sample.mean_dim(0, false, Kind::Float), sample.std_dim(0, false, false));
        let scale = spread.gt(0.0) / spread.clamp_min(MIN_SPREAD);
        let _ = examples.g_sub_(&mean).g_mul_(&scale);
        let variables = VarStore::new(device);
        let dense = |level: usize, inputs: i64, outputs| {
            let bound = if outputs == 1 { 0.0 } else { (inputs as f64).powf(-0.5) };
            let ws_init = Init::Uniform { lo: -bound, up: bound };
            nn::linear(
                variables.root() / level,
                inputs,
                outputs,
                LinearConfig { ws_init, bs_init: Some(Init::Const(0.0)), bias: true },
            )
        };
        let layers = vec![dense(0, width, HIDDEN[0]), dense(1, HIDDEN[0], HIDDEN[1]), dense(2, HIDDEN[1], 1)];
        Self { variables, examples, layers, mean, scale }
    }

    /// Makes further features like `examples`.
    pub fn standardised(&self, features: &Tensor) -> Tensor {
        (features - &self.mean) * &self.scale
    }

    /// From rows of `examples` to one logit each.
    pub fn logits(&self, examples: &Tensor) -> Tensor {
        self.layers[1..]
            .iter()
            .fold(examples.apply(&self.layers[0]), |mut values, layer| values.relu_().apply(layer))
            .view([-1])
    }

    /// With the standardisation folded into the first layer.
    pub fn export(&self) -> Mlp {
        let dense = |(level, layer): (usize, &Linear)| {
            let (weights, bias) = (&layer.ws, layer.bs.as_ref().expect("layers have a bias"));
            let weights = if level == 0 { weights * &self.scale } else { weights.shallow_clone() };
            let bias = if level == 0 { bias - weights.mv(&self.mean) } else { bias.shallow_clone() };
            Dense { weights: to_matrix(&weights.tr()), bias: to_values(&bias) }
        };
        Mlp { layers: self.layers.iter().enumerate().map(dense).collect() }
    }
}

/// Joins rows of `width` features into one tensor, and frees each part as it goes.
pub fn gather(parts: Vec<Vec<f32>>, width: usize, device: Device) -> Tensor {
    let all = Tensor::empty([parts.iter().map(Vec::len).sum::<usize>() as i64], (Kind::Float, Device::Cpu));
    let mut start = 0;
    for part in parts {
        all.narrow(0, start, part.len() as i64).copy_(&Tensor::from_slice(&part));
        start += part.len() as i64;
    }
    all.view([-1, width as i64]).to(device)
}

#[cfg(test)]
mod tests {
    use standin_engine::mlp::run;

    use super::*;

    #[test]
    fn the_engine_gives_the_logits_that_training_saw() {
        let features: Vec<f32> =
            (0..700).map(|at| if at % 7 == 3 { 5.0 } else { (at as f32).sin() * 40.0 + 9.0 }).collect();
        let mut mlp = TrainableMlp::new(gather(vec![features.clone()], 7, Device::Cpu));
        let _ = tch::no_grad(|| mlp.layers[2].ws.uniform_(-1.0, 1.0));
        let trained = to_values(&mlp.logits(&mlp.examples));
        assert!(trained.iter().any(|logit| logit.abs() > 0.01));
        assert!(
            run(&mlp.export(), &features).iter().zip(trained).all(|(served, trained)| (served - trained).abs() < 1e-4)
        );
    }
}
