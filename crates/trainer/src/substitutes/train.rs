//! The steps of a substitute training: fit, evaluate, put all pairs back, and check.

use anyhow::{Context, Result};
use standin_cli::Stage;
use standin_core::{
    graph::SWITCH,
    model::{Checkpoint, Encoders, Evaluation, LearnedRanker, Model, PairRanker, SubstituteModel, Task},
};
use standin_engine::{
    index,
    substitutes::{PairScorer, SubstituteRanker},
};

use super::{
    Embedder, Interactions, SubstituteDataset,
    dataset::FittedSubstitutes,
    evaluate::TopAnswers,
    interactions,
    served::{self, CONFIDENT_SHARE, SERVED},
};
use crate::{
    Figures, Job, Preset, Report, TrainOptions, TrainingOutcome,
    encoders::EncoderChoice,
    figures::{MIN_CASES, clearly_worse},
    report::MODEL,
    tensors::{to_matrix, unit_rows},
};

const MIN_INDEX_RECALL: f32 = 0.9;
/// The mean cosine between all products at which their vectors count as collapsed.
const COLLAPSED_COSINE: f64 = 0.98;

/// A share of confident answers has collapsed if it halves, and falls by this much.
const MIN_LOST_CONFIDENCE: f64 = 0.15;

/// What a training takes from the active version. The rest of it need not stay in memory.
pub struct PreviousModel {
    checkpoint: Checkpoint,
    encoders: Encoders,
    evaluation: Evaluation,
    learned: Option<LearnedRanker>,
}

impl PreviousModel {
    pub fn of(SubstituteModel { checkpoint, encoders, evaluation, ranker, .. }: SubstituteModel) -> Self {
        Self { checkpoint, encoders, evaluation, learned: ranker.and_then(|ranker| ranker.learned) }
    }

    fn confident_share(&self) -> Option<f64> {
        self.evaluation.figures.get(SERVED)?.get(CONFIDENT_SHARE).copied()
    }

    pub fn encoders(&self) -> EncoderChoice {
        EncoderChoice { encoder: self.encoders.titles.clone(), image_encoder: self.encoders.pictures.clone() }
    }
}

/// `active` is an error if the active model cannot be read.
pub fn train(job: &Job, options: &TrainOptions, active: Result<Option<PreviousModel>>) -> Result<TrainingOutcome> {
    let mut report = Report::new(Task::Substitutes, job, options);
    let dataset = SubstituteDataset::new(job);
    if let Some(why) = dataset.why_untrainable(job, options.preset) {
        return Ok(TrainingOutcome::Skipped(why.into()));
    }
    let FittedSubstitutes { embedder, curve, learned, view, answers } = dataset.fit(job, options)?;
    let SubstituteDataset { all, evaluation_set, .. } = dataset;
    report.curve = curve;
    report.figures.add(MODEL, evaluation_set.headline(&answers));
    evaluation_set
        .baselines(&view)
        .iter()
        .for_each(|(name, answers)| report.figures.add(name, evaluation_set.headline(answers)));
    drop(view);
    let active = active.unwrap_or_else(|error| {
        report.failed_checks.push(format!("the active model cannot be read, so it was not compared with it ({error})"));
        None
    });
    let ids = job.product_ids();
    let cases = active.as_ref().map(|active| evaluation_set.beside(&answers, &active.evaluation.top_answers, &ids));
    if let Some((ours, theirs)) = cases.as_deref().and_then(clearly_worse) {
        report.failed_checks.push(format!(
            "its NDCG@5 is {ours:.3} where the active model's is {theirs:.3}, on the same held-out pairs"
        ));
    } else if cases.map_or(evaluation_set.is_empty(), |cases| cases.len() < MIN_CASES) {
        let note = "The order of its answers was not checked: that needs held-out known substitutes, or views.";
        report.notes.push(note.into());
    }
    let active_share = active.map(|active| active.confident_share());
    assemble(embedder, all, learned, evaluation_set.top_answers(&answers, &ids), active_share, report)
}

/// Embeds today's products with the active version's weights. Its held-out figures stay.
pub fn refresh(job: &Job, options: &TrainOptions, active: PreviousModel) -> Result<TrainingOutcome> {
    let active_share = Some(active.confident_share());
    let PreviousModel { checkpoint, evaluation, learned, .. } = active;
    PairScorer::new(learned.as_ref()).context("the active model cannot be refreshed")?;
    let mut report = Report::new(Task::Substitutes, job, options);
    (report.preset, report.figures) = (checkpoint.preset, Figures(evaluation.figures));
    report
        .notes
        .push("Refreshed with the active weights, without training. The figures are those of their training.".into());
    assemble(
        Embedder::from_checkpoint(job, checkpoint)?,
        Interactions::of(&job.snapshot),
        learned,
        evaluation.top_answers,
        active_share,
        report,
    )
}

/// Puts every pair back for serving, which an inductive network allows, and checks the result. `active_share` is there
/// if a model is active, and holds its share of confident answers if it recorded that.
fn assemble(
    embedder: Embedder,
    all: Interactions,
    learned: Option<LearnedRanker>,
    top_answers: TopAnswers,
    active_share: Option<Option<f64>>,
    mut report: Report,
) -> Result<TrainingOutcome> {
    let job = embedder.job;
    let vectors = Stage::run("Embedding the catalog", || embedder.embed(&all));
    anyhow::ensure!(
        vectors.isfinite().all().int64_value(&[]) == 1,
        "the training diverged, and nothing was stored. Try another --seed"
    );
    // A zero vector has no direction, so it is given one.
    let vectors = unit_rows(&(vectors + 1e-12));
    report.failed_checks.extend(collapse(&vectors));
    let stage = Stage::start("Building the index");
    let mut index = index::build(to_matrix(&vectors));
    let recall = index::tune(&mut index);
    drop(stage);
    if recall < MIN_INDEX_RECALL {
        report
            .failed_checks
            .push(format!("its index finds only {:.0}% of the true nearest neighbours", 100.0 * recall));
    }
    report.index_recall = Some(recall);
    report.data.extend(all.counts());
    let pictures = job.content().pictures.scales.iter().filter(|&&scale| scale > 0.0).count();
    report.data.extend(
        [("pictures".to_owned(), pictures), ("pictures_skipped".to_owned(), job.pictures_skipped)]
            .into_iter()
            .filter(|count| count.1 > 0),
    );
    if job.pictures_skipped > 0 {
        report.notes.push(format!("{} pictures are missing or broken, and were skipped.", job.pictures_skipped));
    }
    if report.preset == Preset::Default && learned.is_none() {
        report.notes.push("No substitutes are known to learn from, so the general prior ranks alone.".into());
    }

    let checkpoint = embedder.into_checkpoint();
    report.network = Some(checkpoint.architecture);
    let encoders =
        Encoders { titles: report.encoders.encoder.clone(), pictures: report.encoders.image_encoder.clone() };
    let evaluation = Evaluation { top_answers, ..Evaluation::default() };
    let ranker = (report.preset == Preset::Default).then(|| PairRanker {
        relations: all.relations(),
        viewed_complements: all.viewed_complements(),
        declared: all.declared.clone(),
        learned,
    });
    let model = SubstituteModel {
        products: job.product_ids(),
        index,
        content: job.content().clone(),
        ranker,
        votes: interactions::votes(&job.snapshot),
        checkpoint,
        encoders,
        evaluation,
    };
    let ranker = SubstituteRanker::new(model)?;
    let served = served::figures(&ranker, &job.snapshot.products, all.graph.edges(SWITCH));
    report.figures.add(SERVED, served);
    match active_share.zip(served[0].1) {
        Some((Some(theirs), ours)) if ours < theirs / 2.0 && theirs - ours > MIN_LOST_CONFIDENCE => {
            let [ours, theirs] = [ours, theirs].map(|share| (100.0 * share).round());
            report
                .failed_checks
                .push(format!("{ours}% of its first answers are confident, and {theirs}% of the active model's"));
        }
        Some((None, _)) => {
            report.notes.push("The active model has no share of confident answers to compare with.".into())
        }
        _ => {}
    }
    let mut model = ranker.into_model();
    model.evaluation.figures = report.figures.0.clone();
    report.finish(job, Model::Substitutes(model.into()), Vec::new())
}

/// The failed check, if unit vectors nearly all point one way.
fn collapse(vectors: &tch::Tensor) -> Option<String> {
    let mean_cosine = vectors.mean_dim(0, false, None).square().sum(None).double_value(&[]);
    let failure = || format!("its vectors collapsed: their mean cosine is {mean_cosine:.3}");
    (crate::tensors::rows(vectors) >= 50 && mean_cosine > COLLAPSED_COSINE).then(failure)
}

#[cfg(test)]
mod tests {
    use tch::{Tensor, kind::FLOAT_CPU};

    use super::*;

    #[test]
    fn only_vectors_that_point_one_way_have_collapsed() {
        let noise = Tensor::arange(1600, FLOAT_CPU).square().sin().view([100, 16]);
        assert!(collapse(&unit_rows(&(&noise + 1.0))).is_none());
        assert!(collapse(&unit_rows(&(&noise + 50.0))).is_some_and(|why| why.contains("collapsed")));
    }
}
