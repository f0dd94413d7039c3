//! The trainer's command line. `standin train` and `standin compare` run this program.

mod command;
mod source;
mod train;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use command::{Common, print};
use serde_json::json;
use source::DataSource;
use standin_cli::{LogOptions, one_of};
use standin_core::model::Task;
use standin_trainer::{Job, bench, links, substitutes};
use train::TrainCommand;

/// Trains Standin's models and makes them live
#[derive(Parser)]
#[command(name = "standin train", bin_name = "standin train", version, args_conflicts_with_subcommands = true)]
struct TrainerCli {
    #[command(subcommand)]
    command: Option<TrainerCommand>,
    #[command(flatten)]
    train: TrainCommand,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    log: LogOptions,
}

#[derive(Subcommand)]
enum TrainerCommand {
    /// Train the published variants and the baselines, and print one table. Nothing is stored
    Compare {
        #[arg(value_parser = one_of::<Task>())]
        task: Task,
        #[command(flatten)]
        common: Common,
    },
    /// Time one part of training, or check a GPU against the CPU. Nothing is stored
    Bench {
        what: bench::Measurement,
        #[command(flatten)]
        common: Common,
    },
}

fn execute(cli: TrainerCli) -> Result<ExitCode> {
    match cli.command {
        None => return train::train(cli.train, cli.common),
        Some(TrainerCommand::Compare { task, common: Common { json, options, source } }) => {
            let (device, source) = (options.device.open()?, DataSource::open(source)?);
            let snapshot = source.snapshot(Some(task), options.seed)?;
            let encoded = source.encode(&snapshot, &options.encoders, device)?;
            let compare = if task == Task::Substitutes { substitutes::compare } else { links::compare };
            let figures = compare(&Job::new(snapshot, &encoded, device)?, &options)?;
            println!(
                "{}",
                if json { json!({"task": task, "figures": figures}).to_string() } else { figures.to_string() }
            );
        }
        Some(TrainerCommand::Bench { what, common: Common { options, source, .. } }) => {
            let (device, source) = (options.device.open()?, DataSource::open(source)?);
            let encode = |snapshot: &_| source.encode(snapshot, &options.encoders, device);
            print(bench::measure(what, source.snapshot(None, options.seed)?, encode, &options)?);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let cli = TrainerCli::parse();
    cli.log.start_logging();
    execute(cli).unwrap_or_else(|error| {
        standin_cli::report_failure(error);
        ExitCode::FAILURE
    })
}
