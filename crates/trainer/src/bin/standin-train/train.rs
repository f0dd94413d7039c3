//! `standin train`: read, train, and publish.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use standin_cli::{EXIT_NOT_ACTIVATED, Stage, note, one_of};
use standin_core::model::{Stored, Task, Trained};
use standin_store::{Activation, Encoding};
use standin_trainer::{Job, TrainingOutcome, links, substitutes};

use crate::{
    command::{Common, print},
    source::DataSource,
};

#[derive(clap::Args)]
pub struct TrainCommand {
    /// The model to train [default: both]
    #[arg(value_parser = one_of::<Task>())]
    task: Option<Task>,
    /// Embed new and changed products with the active substitute model's weights, without training
    #[arg(long)]
    refresh: bool,
    /// Activate a model even if it fails its checks
    #[arg(long)]
    force: bool,
    /// Write the models to this file, for `standin models publish`, and not to the database
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn train(command: TrainCommand, Common { json, mut options, source }: Common) -> Result<ExitCode> {
    ensure!(
        !(command.refresh && command.task == Some(Task::Links)),
        "--refresh is for substitutes. The link model follows new purchases by itself"
    );
    let tasks = if command.refresh {
        vec![Task::Substitutes]
    } else {
        command.task.map_or(Task::ALL.into(), |task| vec![task])
    };
    let (device, source) = (options.device.open()?, DataSource::open(source)?);
    ensure!(
        source.is_database() || command.output.is_some(),
        "without the database, the models need a file to go to: add --output FILE"
    );
    let mut active = Ok(None);
    if command.refresh {
        let model = source
            .active_substitutes()?
            .context("no substitute model is active, so there is none to refresh. Run `standin train`")?;
        options.encoders = model.encoders();
        active = Ok(Some(model));
    } else if tasks.contains(&Task::Substitutes) && source.is_database() {
        active = source.active_substitutes();
    }

    let snapshot = source.snapshot(command.task, options.seed)?;
    let encoded = source.encode(&snapshot, &options.encoders, device)?;
    let (job, new_encodings) = (Job::new(snapshot, &encoded, device)?, { encoded }.new);
    let mut result = json!({});
    let mut models = Vec::new();
    // Nothing is stored until every task has trained, so that a failure leaves the database as it was.
    for task in tasks {
        let _span = tracing::info_span!("train", %task).entered();
        let outcome = match (task, std::mem::replace(&mut active, Ok(None))) {
            (Task::Links, _) => links::train(&job, &options)?,
            (Task::Substitutes, Ok(Some(active))) if command.refresh => substitutes::refresh(&job, &options, active)?,
            (Task::Substitutes, active) => substitutes::train(&job, &options, active)?,
        };
        let text;
        (text, result[task.to_string()]) = match outcome {
            TrainingOutcome::Skipped(why) => (format!("{task}: skipped, because {why}."), json!({"skipped": why})),
            TrainingOutcome::Trained(trained, report) => {
                models.push(*trained);
                (report.to_string(), json!(report))
            }
        };
        if json { note(text) } else { print(text) }
    }
    drop(job);
    let first = models.first().context("nothing was trained")?.model.task();
    result["pairs_per_second"] = result[first.to_string()]["pairs_per_second"].clone();

    let (lines, is_refused) = store(models, &command, &source, new_encodings, &mut result)?;
    if json {
        note(&lines);
    }
    print(if json { result.to_string() } else { lines });
    Ok(if is_refused { EXIT_NOT_ACTIVATED.into() } else { ExitCode::SUCCESS })
}

/// Says what became of the models, and whether one failed its checks.
fn store(
    models: Vec<Trained>,
    command: &TrainCommand,
    source: &DataSource,
    mut encodings: Vec<Encoding>,
    result: &mut Value,
) -> Result<(String, bool)> {
    let _stage = Stage::start("Storing the models");
    if let Some(file) = &command.output {
        fs::write(file, models.to_bytes()).with_context(|| format!("cannot write {}", file.display()))?;
        return Ok((format!("Wrote the models. `standin models publish {}` makes them live.", file.display()), false));
    }
    let (mut lines, mut is_refused) = (Vec::new(), false);
    for trained in models {
        let publication = source.publish(&trained, command.force, &std::mem::take(&mut encodings))?;
        let entry = &mut result[publication.task.to_string()];
        (entry["version"], entry["activation"]) = (json!(publication.version), json!(publication.activation));
        is_refused |= publication.activation == Activation::Refused;
        lines.push(publication.to_string());
    }
    Ok((lines.join("\n"), is_refused))
}
