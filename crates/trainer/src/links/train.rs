//! The steps of a link training: measure, fit and report.

use anyhow::Result;
use itertools::Itertools;
use standin_cli::Stage;
use standin_core::{
    History,
    model::{LinkModel, Model, Task},
};

use super::{
    catalog::CatalogFeatures,
    evaluate::{LinkEvaluationSet, Popular},
    fitted::FittedLinks,
    graphsage,
    order_log::OrderLog,
    published::{self, PaperDataset},
    ranker::{self, Budget, FULL_BUDGET, TRIAL_BUDGET},
};
use crate::{Job, Preset, Report, TrainOptions, TrainingOutcome, figures::clearly_worse, report::MODEL};

/// `None` if the log has nothing to learn from.
pub(super) fn fit(
    job: &Job,
    catalog: &CatalogFeatures,
    log: &OrderLog,
    budget: Budget,
    options: &TrainOptions,
) -> Result<Option<FittedLinks>> {
    tch::manual_seed(options.seed as i64);
    match options.preset {
        Preset::Paper => PaperDataset::new(job, catalog, log).map(|dataset| dataset.graph_network(options)).transpose(),
        Preset::Default => ranker::fit(job, catalog, log, budget, options),
    }
}

/// Fits twice: on the log without its latest orders, to measure it on them, and then on all of it.
pub fn train(job: &Job, options: &TrainOptions) -> Result<TrainingOutcome> {
    let mut report = Report::new(Task::Links, job, options);
    let (keys, histories) = job.snapshot.histories();
    let (log, shoppers) = (OrderLog::new(histories), keys.len());
    if shoppers == 0 {
        return Ok(TrainingOutcome::Skipped("there are no purchases with a user_id to learn from".into()));
    }
    let orders = log.histories.iter().map(History::len).sum();
    let lines = log.histories.iter().map(|history| history.orders.values().len()).sum();
    report.data.extend(
        [("shoppers", shoppers), ("orders", orders), ("purchases", lines)]
            .map(|(what, count)| (what.to_owned(), count)),
    );

    let catalog = CatalogFeatures::of(job);
    measure(job, &catalog, &log, options, &mut report)?;
    let Some(FittedLinks { scorer, shopper_vectors, curve }) = fit(job, &catalog, &log, FULL_BUDGET, options)? else {
        return Ok(TrainingOutcome::Skipped("too few shoppers have ordered more than once to learn from".into()));
    };
    report.curve = curve;
    report.network = Some(options.architecture(if options.preset == Preset::Paper {
        published::ARCHITECTURE
    } else {
        graphsage::ARCHITECTURE
    }));
    let shopper_vectors = keys.iter().zip(shopper_vectors).filter_map(|(&key, vector)| Some((key, vector?))).collect();
    report.finish(job, Model::Links(LinkModel { products: job.product_ids(), scorer }.into()), shopper_vectors)
}

#[tracing::instrument(name = "trial", skip_all)]
fn measure(
    job: &Job,
    catalog: &CatalogFeatures,
    log: &OrderLog,
    options: &TrainOptions,
    report: &mut Report,
) -> Result<()> {
    let split = log.split(1);
    let Some(trial) = fit(job, catalog, &split.before, TRIAL_BUDGET, options)? else {
        report.notes.push("There are no held-out figures: too few shoppers have ordered more than once.".into());
        return Ok(());
    };
    let _stage = Stage::start("Evaluating");
    let evaluation_set = LinkEvaluationSet::new(&split, job.products());
    let (ours, baseline) = (
        evaluation_set.evaluate(&trial.served(job)),
        evaluation_set.evaluate(&Popular::new(&split.before, job.products(), true)),
    );
    report.figures.add(MODEL, ours.ranking().into_iter().chain(ours.probability()));
    report.figures.add("buy again", baseline.ranking());
    report.calibration = ours.calibration();
    if let Some((ours, theirs)) = clearly_worse(&ours.next_ndcg.into_iter().zip(baseline.next_ndcg).collect_vec()) {
        report.failed_checks.push(format!(
            "its NDCG@10 on later orders is {ours:.3}, and offering what a shopper bought before gives {theirs:.3}"
        ));
    }
    Ok(())
}
