//! The trainer's command line. `standin train` and `standin compare` run this program.

mod command;
mod source;
mod train;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};
use command::{Common, print};
use serde_json::json;
use source::DataSource;
use standin_cli::{LogOptions, one_of};
use standin_core::model::Task;
use standin_trainer::{bench, links, substitutes};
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
    /// Write the signals that the general prior is fitted on
    #[command(hide = true)]
    Signals {
        file: PathBuf,
        #[command(flatten)]
        common: Common,
    },
}

fn execute(cli: TrainerCli) -> Result<ExitCode> {
    match cli.command {
        None => return train::train(cli.train, cli.common),
        Some(TrainerCommand::Compare { task, common: Common { json, options, source } }) => {
            let compare = if task == Task::Substitutes { substitutes::compare } else { links::compare };
            let figures = compare(&DataSource::open(source)?.job(task, &options)?, &options)?;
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
        Some(TrainerCommand::Signals { file, common: Common { options, source, .. } }) => {
            print(substitutes::signal_table::write(
                &DataSource::open(source)?.job(Task::Substitutes, &options)?,
                &file,
            )?);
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
