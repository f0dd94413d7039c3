//! The training loop that every network shares.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;
use standin_cli::Stage;
use tch::{
    Kind, Tensor,
    nn::{AdamW, Optimizer, OptimizerConfig, VarStore},
};

/// How often a run reads its loss. In between, the host never waits for the device.
const LOSS_READINGS: usize = 40;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub steps: usize,
    pub rate: f64,
    /// Whether the rate falls to zero over the steps.
    pub anneal: bool,
    pub weight_decay: f64,
}

#[derive(Clone, Default, Serialize)]
pub struct Curve {
    /// The mean loss over each stretch of steps.
    pub loss: Vec<f32>,
    /// Over the training loop, sampling included.
    pub pairs_per_second: f64,
    pub steps: usize,
}

pub struct Fit {
    optimizer: Optimizer,
    schedule: Schedule,
    stage: Stage,
    curve: Curve,
    pairs: i64,
    seconds: f64,
}

impl Fit {
    pub fn new(work: &'static str, variables: &VarStore, schedule: Schedule) -> Result<Self> {
        let optimizer = AdamW::default().wd(schedule.weight_decay).build(variables, schedule.rate)?;
        Ok(Self {
            optimizer,
            schedule,
            stage: Stage::of_length(work, schedule.steps),
            curve: Curve::default(),
            pairs: 0,
            seconds: 0.0,
        })
    }

    /// Takes every step of the schedule. `batch` gives a step's loss and its number of pairs.
    pub fn run(mut self, batch: impl FnMut(usize) -> (Tensor, i64)) -> Result<Curve> {
        self.advance(self.schedule.steps, batch)?;
        Ok(self.curve)
    }

    /// Takes the next `steps` steps, for a caller that checks the network in between.
    pub fn advance(&mut self, steps: usize, mut batch: impl FnMut(usize) -> (Tensor, i64)) -> Result<()> {
        let started = Instant::now();
        let (first, Schedule { steps: all_steps, rate, anneal, .. }) = (self.curve.steps, self.schedule);
        let mut losses = Vec::new();
        for step in first..first + steps {
            if anneal {
                self.optimizer.set_lr(rate * (2.0 * (1.0 - step as f64 / all_steps as f64)).min(1.0));
            }
            let (loss, pairs) = batch(step);
            self.optimizer.backward_step(&loss);
            self.pairs += pairs;
            losses.push(loss.detach());
            if losses.len() >= all_steps.div_ceil(LOSS_READINGS) || step + 1 == first + steps {
                let mean = Tensor::stack(&std::mem::take(&mut losses), 0).mean(Kind::Float).double_value(&[]);
                ensure!(
                    mean.is_finite(),
                    "the training diverged at step {step}, and nothing was stored. Try another --seed"
                );
                self.curve.loss.push(mean as f32);
            }
            self.stage.advance(1);
        }
        self.seconds += started.elapsed().as_secs_f64();
        self.curve.steps += steps;
        self.curve.pairs_per_second = (self.pairs as f64 / self.seconds).round();
        Ok(())
    }

    pub fn finish(self) -> Curve {
        self.curve
    }
}

/// Deals the numbers below `count` in batches, in a new random order each epoch.
pub struct Batches {
    order: Tensor,
    size: i64,
    dealt: i64,
}

impl Batches {
    pub fn new(count: usize, size: usize, device: tch::Device) -> Self {
        Self { order: Tensor::arange(count as i64, (Kind::Int64, device)), size: size as i64, dealt: count as i64 }
    }

    pub fn per_epoch(&self) -> usize {
        self.order.numel().div_ceil(self.size as usize)
    }

    pub fn deal(&mut self) -> Tensor {
        let count = self.order.numel() as i64;
        if self.dealt == count {
            (self.order, self.dealt) = (Tensor::randperm(count, (Kind::Int64, self.order.device())), 0);
        }
        let batch = self.order.narrow(0, self.dealt, self.size.min(count - self.dealt));
        self.dealt += batch.numel() as i64;
        batch
    }
}
