//! `standin models`

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use comfy_table::{Table, presets};
use itertools::Itertools;
use serde_json::json;
use standin_cli::EXIT_NOT_ACTIVATED;
use standin_core::{
    ModelVersion,
    model::{Stored, Trained},
};
use standin_engine::check_features;
use standin_store::{Activation, ModelInfo, Store};

use crate::Context;

#[derive(clap::Subcommand)]
pub enum ModelsCommand {
    /// Show the stored versions
    List,
    /// Make a version live. An older one than the newest stays live until `release`
    Activate { version: ModelVersion },
    /// End a rollback, so that the next training goes live again
    Release,
    /// Delete old versions. The active and the previous one always stay
    Prune {
        /// How many of each task's newest versions to keep as well
        #[arg(long, default_value_t = 0, value_name = "N")]
        keep: u32,
    },
    /// Store and activate the models in a file from `standin train --output`
    Publish {
        file: PathBuf,
        /// Activate them even if they failed their checks
        #[arg(long)]
        force: bool,
    },
}

impl ModelsCommand {
    pub async fn execute(self, context: &Context) -> Result<()> {
        let store = Store::open(&context.database).await?;
        match self {
            Self::List => {
                let models = store.models().await?;
                context.print(&json!({"models": models}), table(&models))
            }
            Self::Activate { version } => {
                let model = store.model(version).await?;
                check_features(&model).with_context(|| format!("model version {version} cannot be used"))?;
                let held = store.activate(model.task(), version).await?;
                let hold = if held { " New trainings will not replace it until `standin models release`." } else { "" };
                context.print(&json!({"version": version, "held": held}), format!("Version {version} is active.{hold}"))
            }
            Self::Release => {
                let tasks = store.release().await?;
                let text = if tasks.is_empty() {
                    "No rollback was in force."
                } else {
                    "Released. The next training goes live."
                };
                context.print(&json!({"released": tasks}), text)
            }
            Self::Prune { keep } => {
                let deleted = store.prune(keep).await?;
                let versions = if deleted.is_empty() { "none".into() } else { deleted.iter().sorted().join(", ") };
                context.print(&json!({"deleted": deleted}), format!("Deleted versions: {versions}"))
            }
            Self::Publish { file, force } => {
                let models = read_models(&file).with_context(|| format!("cannot use {}", file.display()))?;
                publish(&store, models, force, context).await
            }
        }
    }
}

fn read_models(file: &Path) -> Result<Vec<Trained>> {
    let models = Vec::<Trained>::from_bytes(&fs::read(file)?)?;
    models.iter().try_for_each(|trained| check_features(&trained.model))?;
    Ok(models)
}

async fn publish(store: &Store, models: Vec<Trained>, force: bool, context: &Context) -> Result<()> {
    let mut publications = Vec::new();
    for trained in &models {
        publications.push(store.publish(trained, force, &[]).await?);
    }
    context.print(&json!({"models": publications}), publications.iter().join("\n"))?;
    if publications.iter().any(|publication| publication.activation == Activation::Refused) {
        std::process::exit(EXIT_NOT_ACTIVATED.into());
    }
    Ok(())
}

fn table(models: &[ModelInfo]) -> String {
    if models.is_empty() {
        return "No model is stored. Run `standin train`.".into();
    }
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header([
        "version",
        "task",
        "state",
        "preset",
        "published (UTC)",
        "MB",
        "held out",
    ]);
    for model in models {
        let state =
            [(model.held, "active, held"), (model.active, "active"), (!model.passed_checks(), "failed its checks")];
        let figures = model.report["figures"]["model"].as_object().into_iter().flatten();
        table.add_row([
            model.version.to_string(),
            model.task.clone(),
            state.iter().find(|(holds, _)| *holds).map_or("", |(_, state)| state).into(),
            model.report["preset"].as_str().unwrap_or_default().into(),
            model.created_at.format("%Y-%m-%d %H:%M").to_string(),
            format!("{:.1}", model.bytes as f64 / 1e6),
            figures.take(2).map(|(name, value)| format!("{name} {value}")).join(", "),
        ]);
    }
    table.trim_fmt()
}
