//! The trainer's command line. `standin train` and `standin compare` run this program.

mod source;
mod train;

use std::{
    fmt::Display,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Result;
use clap::{Parser, Subcommand};
use serde_json::json;
use source::{Source, SourceOptions};
use standin_core::model::Task;
use standin_trainer::{Job, TrainOptions, bench, links, substitutes};

/// Trains Standin's models and makes them live
#[derive(Parser)]
#[command(name = "standin train", bin_name = "standin train", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    train: TrainCommand,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct TrainCommand {
    /// The model to train [default: both]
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

#[derive(clap::Args)]
struct Common {
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: TrainOptions,
    #[command(flatten)]
    source: SourceOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Train the published variants and the baselines, and print one table. Nothing is stored
    Compare {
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

fn execute(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        None => return train::train(cli.train, cli.common),
        Some(Command::Compare { task, common: Common { json, options, source } }) => {
            let (device, source) = (options.device.open()?, Source::open(source)?);
            let snapshot = source.snapshot(Some(task), options.seed)?;
            let encoded = source.encode(&snapshot, &options.encoders, device)?;
            let compare = if task == Task::Substitutes { substitutes::compare } else { links::compare };
            let figures = compare(&Job::new(snapshot, &encoded, device)?, &options)?;
            println!(
                "{}",
                if json { json!({"task": task, "figures": figures}).to_string() } else { figures.to_string() }
            );
        }
        Some(Command::Bench { what, common: Common { options, source, .. } }) => {
            let (device, source) = (options.device.open()?, Source::open(source)?);
            let encode = |snapshot: &_| source.encode(snapshot, &options.encoders, device);
            print(bench::measure(what, source.snapshot(None, options.seed)?, encode, &options)?);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Unlike `println`, it does not stop a training when the reader has gone, as after `| head`.
fn print(text: impl Display) {
    writeln!(io::stdout(), "{text}").ok();
}

fn main() -> ExitCode {
    execute(Cli::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
