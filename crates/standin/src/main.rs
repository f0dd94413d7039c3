//! The command line.

mod context;
mod db;
mod export;
mod import;
mod models;
mod run;
mod sample;
mod serve;
mod trainer;

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};
use context::Context;
use standin_server::ServeOptions;

/// With glibc's allocator, memory grows with each model swap.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tells a shop what to offer when a product is unavailable, and how likely a shopper is to buy a product
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Import a folder, train and serve; without a folder, a synthetic sample shop
    Run(Box<run::RunOptions>),
    /// Store files of products, events, edges, substitutes, stock or needs, all in one transaction
    Import(import::ImportCommand),
    /// Train models and make them live
    #[command(disable_help_flag = true)]
    Train(Forwarded),
    /// Answer HTTP requests
    Serve(ServeOptions),
    /// Train the published variants and the baselines, and print one table
    #[command(disable_help_flag = true)]
    Compare(Forwarded),
    /// List, roll back, prune and publish model versions
    #[command(subcommand)]
    Models(models::ModelsCommand),
    /// Write substitutes, embeddings or a training snapshot to a file
    #[command(subcommand)]
    Export(export::ExportCommand),
    /// Write the files of a synthetic shop whose true substitutes are known
    Sample(sample::SampleCommand),
    /// Migrate the database, or stop the private one
    #[command(subcommand)]
    Db(db::DbCommand),
}

/// Arguments for `standin-train`.
#[derive(clap::Args)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

async fn execute(Cli { command, context }: Cli) -> Result<()> {
    match command {
        Command::Run(options) => run::run(*options, context).await,
        Command::Import(command) => import::import(command.paths, command.options, &context).await,
        Command::Train(train) => trainer::replace_this_process(&context, train.arguments),
        Command::Compare(compare) => {
            trainer::replace_this_process(&context, [vec!["compare".into()], compare.arguments].concat())
        }
        Command::Serve(options) => serve::serve(&options, &context).await,
        Command::Models(command) => command.execute(&context).await,
        Command::Export(command) => command.execute(&context).await,
        Command::Sample(command) => command.execute(&context),
        Command::Db(command) => command.execute(&context).await,
    }
}

fn main() -> Result<ExitCode> {
    let cli = Cli::parse();
    cli.context.log.start_logging();
    // A service's tasks can each take milliseconds, and the database must be heard between any two of them.
    let runtime = tokio::runtime::Builder::new_multi_thread().event_interval(1).enable_all().build()?;
    if let Err(error) = runtime.block_on(execute(cli)) {
        standin_cli::report_failure(error);
        std::process::exit(1);
    }
    // The follower's thread uses the runtime until the process ends.
    std::mem::forget(runtime);
    Ok(ExitCode::SUCCESS)
}
