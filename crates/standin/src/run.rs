//! `standin run`: import, train and serve.

use std::{ffi::OsString, path::PathBuf};

use anyhow::Result;
use standin_sample::SampleOptions;
use standin_server::{ServeOptions, Server};

use crate::{Context, import, sample, serve, trainer};

#[derive(clap::Args)]
pub struct RunOptions {
    /// Folders or files to import [default: a synthetic shop, in a private database of its own]
    #[arg(value_name = "DIR")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    import: import::ImportOptions,
    #[command(flatten)]
    training: Training,
    #[command(flatten)]
    serve: ServeOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Training (see `standin train --help`)")]
struct Training {
    #[arg(long, value_name = "NAME|DIR|none")]
    encoder: Option<String>,
    #[arg(long, value_name = "auto|cpu|cuda")]
    device: Option<String>,
    #[arg(long, value_name = "default|paper")]
    preset: Option<String>,
    #[arg(long, value_name = "N")]
    epochs: Option<String>,
    #[arg(long, value_name = "N")]
    seed: Option<String>,
}

impl Training {
    fn arguments(self) -> Vec<OsString> {
        let Self { encoder, device, preset, epochs, seed } = self;
        let flags = [("encoder", encoder), ("device", device), ("preset", preset), ("epochs", epochs), ("seed", seed)];
        flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?).into())).collect()
    }
}

pub async fn run(options: RunOptions, mut context: Context) -> Result<()> {
    Server::check(&options.serve)?;
    let dry_run = options.import.dry_run;
    if options.paths.is_empty() {
        context.database.sample = true;
        standin_cli::note(
            "No folder is named, so this is a synthetic sample shop. Other commands reach it with --sample.",
        );
        let folder = tempfile::Builder::new().prefix("synthetic-shop-").tempdir()?;
        sample::write(folder.path(), SampleOptions::default())?;
        import::import(vec![folder.path().into()], options.import, &context).await?;
    } else {
        import::import(options.paths, options.import, &context).await?;
    }
    if dry_run {
        return Ok(());
    }
    trainer::train(&context, options.training.arguments())?;
    serve::serve(&options.serve, &context).await
}
