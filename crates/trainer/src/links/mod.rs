//! Trains the link model, which says how likely a shopper is to buy a product.

mod compare;
mod evaluate;
mod factors;
mod log;
mod neighbours;
mod published;
mod ranker;
mod tables;
mod tastes;

use anyhow::Result;
pub use compare::compare;
use evaluate::{Exam, Popular, Served};
use itertools::Itertools;
use log::Log;
use ranker::Effort;
use standin_core::{
    History,
    model::{LinkModel, LinkScorer, Model, Task},
};
use standin_engine::links::Predictor;
use tables::Shelves;

use crate::{Job, Outcome, Preset, Report, TrainOptions, figures::clearly_worse, fit::Curve, report::MODEL};

const FULL_EFFORT: Effort = Effort { cuts: 5, max_cuts: 10, shoppers: 10_000, steps: 4000 };
const TRIAL_EFFORT: Effort = Effort { cuts: 3, max_cuts: 3, shoppers: 4000, steps: 1000 };

struct Fitted {
    scorer: LinkScorer,
    /// By shopper, for the published model.
    shopper_vectors: Vec<Option<Vec<f32>>>,
    curve: Curve,
}

impl Fitted {
    /// `None` if the log has nothing to learn from.
    fn new(job: &Job, shelves: &Shelves, log: &Log, effort: Effort, options: &TrainOptions) -> Result<Option<Self>> {
        tch::manual_seed(options.seed as i64);
        if options.preset == Preset::Paper {
            return published::Study::new(job, shelves, log).map(|study| study.graph_network(options)).transpose();
        }
        Ok(ranker::fit(job, shelves, log, effort, options)?.map(|(scorer, curve)| Self {
            scorer,
            shopper_vectors: Vec::new(),
            curve,
        }))
    }

    fn served(self, job: &Job) -> Served {
        Served(Predictor::new(LinkModel { products: job.product_ids(), scorer: self.scorer }), self.shopper_vectors)
    }
}

/// Runs the recipe twice: on the log without its latest orders, to measure it on them, and then on all of it.
pub fn train(job: &Job, options: &TrainOptions) -> Result<Outcome> {
    let mut report = Report::new(Task::Links, job, options);
    let (keys, histories) = job.snapshot.histories();
    let (log, shoppers) = (Log::new(histories), keys.len());
    if shoppers == 0 {
        return Ok(Outcome::Skipped("there are no purchases with a user_id to learn from".into()));
    }
    let orders = log.histories.iter().map(History::len).sum();
    let lines = log.histories.iter().map(|history| history.orders.values().len()).sum();
    report.data.extend(
        [("shoppers", shoppers), ("orders", orders), ("purchases", lines)]
            .map(|(what, count)| (what.to_owned(), count)),
    );

    let shelves = Shelves::of(job);
    measure(job, &shelves, &log, options, &mut report)?;
    let Some(Fitted { scorer, shopper_vectors, curve }) = Fitted::new(job, &shelves, &log, FULL_EFFORT, options)?
    else {
        return Ok(Outcome::Skipped("too few shoppers have ordered more than once to learn from".into()));
    };
    report.curve = curve;
    report.network = Some(options.architecture(if options.preset == Preset::Paper {
        published::ARCHITECTURE
    } else {
        tastes::ARCHITECTURE
    }));
    let shopper_vectors = keys.iter().zip(shopper_vectors).filter_map(|(&key, vector)| Some((key, vector?))).collect();
    job.outcome(Model::Links(LinkModel { products: job.product_ids(), scorer }.into()), report, shopper_vectors)
}

fn measure(job: &Job, shelves: &Shelves, log: &Log, options: &TrainOptions, report: &mut Report) -> Result<()> {
    let cut = log.cut(1);
    let Some(trial) = Fitted::new(job, shelves, &cut.before, TRIAL_EFFORT, options)? else {
        report.notes.push("There are no held-out figures: too few shoppers have ordered more than once.".into());
        return Ok(());
    };
    let exam = Exam::new(&cut, job.products());
    let (ours, baseline) = (exam.take(&trial.served(job)), exam.take(&Popular::new(&cut.before, job.products(), true)));
    report.figures.add(MODEL, ours.ranking().into_iter().chain(ours.probability()));
    report.figures.add("buy again", baseline.ranking());
    report.calibration = ours.calibration();
    if let Some((ours, theirs)) = clearly_worse(&ours.next_ndcg.into_iter().zip(baseline.next_ndcg).collect_vec()) {
        report.objections.push(format!(
            "its NDCG@10 on later orders is {ours:.3}, and offering what a shopper bought before gives {theirs:.3}"
        ));
    }
    Ok(())
}
