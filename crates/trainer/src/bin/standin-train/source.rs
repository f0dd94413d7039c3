//! Where a training's data comes from: the database, a file, or the sample shop.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;
use standin_cli::Stage;
use standin_core::{
    Digest, Snapshot, SnapshotScope,
    model::{Model, Stored, Task, Trained},
};
use standin_sample::{SampleOptions, SampleShop};
use standin_store::{DatabaseOptions, Encoding, Publication, Store};
use standin_trainer::{
    Job, TrainOptions,
    encoders::{Encoded, EncoderChoice},
    substitutes::PreviousModel,
};
use tch::Device;
use tokio::runtime::Runtime;

#[derive(clap::Args)]
#[command(next_help_heading = "Data")]
pub struct SourceOptions {
    /// Leave out events that are this many days older than the newest
    #[arg(long, value_name = "N", conflicts_with = "elsewhere", value_parser = clap::value_parser!(u32).range(1..=36_500))]
    history_days: Option<u32>,
    /// Read a file from `standin export snapshot`, and not the database
    #[arg(long, value_name = "FILE", group = "elsewhere")]
    snapshot: Option<PathBuf>,
    /// Generate a synthetic shop of this many products, and do not read the database
    #[arg(long, value_name = "N", group = "elsewhere", value_parser = clap::value_parser!(u32).range(2..=10_000_000))]
    synthetic: Option<u32>,
    /// How many shoppers that shop has
    #[arg(long, value_name = "N", requires = "synthetic")]
    shoppers: Option<u32>,
    #[command(flatten)]
    database: DatabaseOptions,
}

pub struct DataSource {
    options: SourceOptions,
    database: Option<(Runtime, Store)>,
}

impl DataSource {
    pub fn open(options: SourceOptions) -> Result<Self> {
        let mut database = None;
        if options.snapshot.is_none() && options.synthetic.is_none() {
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
            let store = runtime.block_on(Store::open(&options.database))?;
            database = Some((runtime, store));
        }
        Ok(Self { options, database })
    }

    pub fn is_database(&self) -> bool {
        self.database.is_some()
    }

    fn database(&self) -> Result<&(Runtime, Store)> {
        self.database.as_ref().context("this needs the database, so it cannot go with --snapshot or --synthetic")
    }

    /// Without a task, it holds all that either needs.
    pub fn snapshot(&self, task: Option<Task>, seed: u64) -> Result<Snapshot> {
        let _stage = Stage::start("Reading the shop");
        let only_purchases = task == Some(Task::Links);
        let SourceOptions { history_days, snapshot, synthetic, shoppers, .. } = &self.options;
        if let Some(file) = snapshot {
            let read = || anyhow::Ok(Snapshot::from_bytes(&fs::read(file)?)?);
            return read().with_context(|| format!("cannot use {}", file.display()));
        }
        if let Some(products) = *synthetic {
            let shop = SampleShop::generate(SampleOptions { products, shoppers: *shoppers, seed });
            return Ok(shop.into_snapshot(only_purchases));
        }
        let (runtime, store) = self.database()?;
        Ok(runtime.block_on(store.snapshot(SnapshotScope { history_days: *history_days, only_purchases }))?)
    }

    pub fn encode(&self, snapshot: &Snapshot, choice: &EncoderChoice, device: Device) -> Result<Encoded> {
        let lookup = |encoder: &str, digests: &[Digest]| {
            let mut found = HashMap::default();
            if let Some((runtime, store)) = &self.database {
                runtime.block_on(
                    store.cached_encodings(encoder, digests, |digest, vector| drop(found.insert(digest, vector))),
                )?;
            }
            Ok(found)
        };
        Encoded::of(&snapshot.products, choice, &lookup, device)
    }

    /// For work that stores nothing.
    pub fn job(&self, task: Task, options: &TrainOptions) -> Result<Job> {
        let (device, snapshot) = (options.device.open()?, self.snapshot(Some(task), options.seed)?);
        let encoded = self.encode(&snapshot, &options.encoders, device)?;
        Job::new(snapshot, &encoded, device)
    }

    pub fn active_substitutes(&self) -> Result<Option<PreviousModel>> {
        let (runtime, store) = self.database()?;
        let Some(version) = runtime.block_on(store.active_version(Task::Substitutes))? else { return Ok(None) };
        let Model::Substitutes(model) = runtime.block_on(store.model(version))? else { return Ok(None) };
        Ok(Some(PreviousModel::of(*model)))
    }

    pub fn publish(&self, trained: &Trained, force: bool, encodings: &[Encoding]) -> Result<Publication> {
        let (runtime, store) = self.database()?;
        Ok(runtime.block_on(store.publish(trained, force, encodings))?)
    }
}
