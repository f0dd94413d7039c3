//! Trains the substitute model.

mod behaviour;
mod compare;
mod embedder;
mod evaluate;
mod losses;
mod ranker;
mod split;
mod study;
mod view;

use anyhow::{Context, Result};
pub(crate) use behaviour::Behaviour;
pub use compare::compare;
pub(crate) use embedder::Embedder;
use embedder::Recipe;
use evaluate::PastAnswers;
use serde::{Deserialize, Serialize};
use standin_core::model::{LearnedRanker, Model, PairRanker, SubstituteModel, Task};
use standin_engine::index;
use study::{Fitted, Study};

use crate::{
    Figures, Job, Outcome, Preset, Report, TrainOptions,
    encoders::EncoderChoice,
    report::MODEL,
    tensors::{to_matrix, unit_rows},
};

const MIN_INDEX_RECALL: f32 = 0.9;
/// The mean cosine between all products at which their vectors count as collapsed.
const COLLAPSED_COSINE: f64 = 0.98;

/// What a version keeps for later trainings.
#[derive(Serialize, Deserialize)]
struct Notes {
    recipe: Recipe,
    encoders: (String, Option<String>),
    figures: Figures,
    answers: PastAnswers,
}

/// What a training takes from the active version.
pub struct Predecessor {
    notes: Notes,
    learned: Option<LearnedRanker>,
}

impl Predecessor {
    pub fn of(model: SubstituteModel) -> Result<Self> {
        let notes = postcard::from_bytes(&model.network).context("the active model's network cannot be read")?;
        Ok(Self { notes, learned: model.ranker.and_then(|ranker| ranker.learned) })
    }

    pub fn encoders(&self) -> EncoderChoice {
        let (encoder, image_encoder) = self.notes.encoders.clone();
        EncoderChoice { encoder, image_encoder }
    }
}

pub fn train(job: &Job, options: &TrainOptions, active: Option<&Predecessor>) -> Result<Outcome> {
    let mut report = Report::new(Task::Substitutes, job, options);
    let study = Study::new(job);
    if let Some(why) = study.obstacle(job, options.preset) {
        return Ok(Outcome::Skipped(why.into()));
    }
    let Fitted { embedder, curve, learned, view, answers } = study.fit(job, options)?;
    let Study { all, exam, .. } = study;
    report.curve = curve;
    report.figures.add(MODEL, exam.headline(&answers));
    exam.baselines(&view).iter().for_each(|(name, answers)| report.figures.add(name, exam.headline(answers)));
    drop(view);
    if exam.is_empty() {
        report.notes.push("There are no held-out figures: they need known substitutes, or views.".into());
    }
    let ids = job.product_ids();
    if let Some((ours, theirs)) = active.and_then(|active| exam.worse_than(&answers, &active.notes.answers, &ids)) {
        report.objections.push(format!(
            "its NDCG@5 is {ours:.3} where the active model's is {theirs:.3}, on the same held-out pairs"
        ));
    }
    assemble(embedder, all, learned, exam.remember(&answers, &ids), report)
}

/// Embeds today's products with the active version's weights. Its held-out figures stay.
pub fn refresh(job: &Job, options: &TrainOptions, Predecessor { notes, learned }: Predecessor) -> Result<Outcome> {
    let mut report = Report::new(Task::Substitutes, job, options);
    (report.preset, report.figures) = (notes.recipe.preset, notes.figures);
    report
        .notes
        .push("Refreshed with the active weights, without training. The figures are those of their training.".into());
    assemble(Embedder::from_recipe(job, notes.recipe)?, Behaviour::of(&job.snapshot), learned, notes.answers, report)
}

/// Puts every pair back for serving, which an inductive network allows, and checks the result.
fn assemble(
    embedder: Embedder,
    all: Behaviour,
    learned: Option<LearnedRanker>,
    answers: PastAnswers,
    mut report: Report,
) -> Result<Outcome> {
    let job = embedder.job;
    let vectors = embedder.embed(&all);
    anyhow::ensure!(
        vectors.isfinite().all().int64_value(&[]) == 1,
        "the training diverged, and nothing was stored. Try another --seed"
    );
    // A zero vector has no direction, so it is given one.
    let vectors = unit_rows(&(vectors + 1e-12));
    report.objections.extend(collapse(&vectors));
    let spinner = crate::progress::spinner("Building the index");
    let mut index = index::build(to_matrix(&vectors));
    let recall = index::tune(&mut index);
    drop(spinner);
    if recall < MIN_INDEX_RECALL {
        report.objections.push(format!("its index finds only {:.0}% of the true nearest neighbours", 100.0 * recall));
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
        report.notes.push(
            "Too few substitutes are known to learn a ranker from, so a formula over content and baskets ranks.".into(),
        );
    }

    let recipe = embedder.into_recipe();
    report.network = Some(recipe.architecture);
    let encoders = (report.encoders.encoder.clone(), report.encoders.image_encoder.clone());
    let network = postcard::to_stdvec(&Notes { recipe, encoders, figures: report.figures.clone(), answers })?;
    let ranker = (report.preset == Preset::Default).then(|| PairRanker {
        relations: all.relations(),
        viewed_complements: all.viewed_complements(),
        declared: all.declared,
        rejected: all.rejected,
        learned,
    });
    let model = SubstituteModel { products: job.product_ids(), index, content: job.content().clone(), ranker, network };
    job.outcome(Model::Substitutes(model.into()), report, Vec::new())
}

/// The objection to unit vectors that nearly all point one way.
fn collapse(vectors: &tch::Tensor) -> Option<String> {
    let mean_cosine = vectors.mean_dim(0, false, None).square().sum(None).double_value(&[]);
    let objection = || format!("its vectors collapsed: their mean cosine is {mean_cosine:.3}");
    (crate::tensors::rows(vectors) >= 50 && mean_cosine > COLLAPSED_COSINE).then(objection)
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
