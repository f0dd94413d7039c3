//! What a training says of itself. It is stored with the model.

use std::{fmt, time::Instant};

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use standin_core::{
    ShopperKey,
    model::{Model, Task, Trained},
};

use crate::{Figures, Job, Preset, TrainOptions, encoders::EncoderChoice, fit::Curve, gnn::Architecture};

/// The row of [`Report::figures`] that holds the model's own.
pub const MODEL: &str = "model";

pub enum TrainingOutcome {
    Trained(Box<Trained>, Box<Report>),
    /// With the reason.
    Skipped(String),
}

#[derive(Serialize)]
pub struct Report {
    pub task: Task,
    pub preset: Preset,
    pub device: &'static str,
    pub seed: u64,
    #[serde(flatten)]
    pub encoders: EncoderChoice,
    pub network: Option<Architecture>,
    pub data: IndexMap<String, usize>,
    #[serde(skip)]
    pub started: Instant,
    pub seconds: f64,
    /// The graph network's.
    #[serde(flatten)]
    pub curve: Curve,
    /// On held-out data, beside simple baselines.
    pub figures: Figures,
    pub calibration: Vec<CalibrationBin>,
    pub index_recall: Option<f32>,
    pub notes: Vec<String>,
    #[serde(rename = "objections")]
    pub failed_checks: Vec<String>,
}

/// Held-out pairs whose probability lay in one range.
#[derive(Serialize)]
pub struct CalibrationBin {
    pub pairs: u64,
    pub predicted: f64,
    pub actual: f64,
}

impl Report {
    pub(crate) fn new(task: Task, job: &Job, options: &TrainOptions) -> Self {
        Self {
            task,
            preset: options.preset,
            device: if job.device.is_cuda() { "cuda" } else { "cpu" },
            seed: options.seed,
            encoders: options.encoders.clone(),
            network: None,
            data: [("products".into(), job.products())].into(),
            started: Instant::now(),
            seconds: 0.0,
            curve: Curve::default(),
            figures: Figures::default(),
            calibration: Vec::new(),
            index_recall: None,
            notes: Vec::new(),
            failed_checks: Vec::new(),
        }
    }

    pub(crate) fn finish(
        mut self,
        job: &Job,
        model: Model,
        shopper_vectors: Vec<(ShopperKey, Vec<f32>)>,
    ) -> Result<TrainingOutcome> {
        self.seconds = (self.started.elapsed().as_secs_f64() * 10.0).round() / 10.0;
        let (report, failed_checks) = (serde_json::to_string(&self)?, self.failed_checks.clone());
        let trained = Trained { model, revision: job.snapshot.revision, report, failed_checks, shopper_vectors };
        Ok(TrainingOutcome::Trained(trained.into(), self.into()))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let data =
            self.data.iter().map(|(what, count)| format!("{count} {}", what.replace("_edges", " edges"))).join(", ");
        writeln!(out, "{}: took {} s on {}, from {data}", self.task, self.seconds, self.device)?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        if !self.figures.is_empty() {
            writeln!(out, "\nOn held-out data:\n\n{}\n", self.figures)?;
        }
        if !self.calibration.is_empty() {
            writeln!(out, "{:>12} {:>10} {:>10}", "pairs", "predicted", "bought")?;
            self.calibration
                .iter()
                .try_for_each(|bin| writeln!(out, "{:>12} {:>10.5} {:>10.5}", bin.pairs, bin.predicted, bin.actual))?;
        }
        Ok(())
    }
}
