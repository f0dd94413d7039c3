//! Keeps a replica in step with the database: it applies each revision's changes, and swaps in newly active models.

use std::{collections::HashSet, sync::Arc, time::Duration};

use standin_core::{Change, ModelVersion, Revision, model::Task};
use standin_engine::{LoadedModel, Shop, features::FeatureError};
use standin_store::{ModelChoice, Store, StoreError};
use tokio::{task::JoinSet, time::timeout};

use crate::replica::Replica;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A connection that has gone silent must not stall the replica for ever.
const POLL_TIMEOUT: Duration = Duration::from_secs(5);
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(1800);
/// A write of up to this many rows shows all at once. A larger one shows in parts, and readers get a turn between them.
const CHANGES_PER_LOCK: usize = 20_000;

struct Load {
    version: ModelVersion,
    model: Result<LoadedModel, LoadError>,
}

#[derive(Debug, thiserror::Error)]
enum LoadError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Features(#[from] FeatureError),
}

pub struct Follower {
    replica: Arc<Replica>,
    store: Store,
    /// `None` until the shop has been read once.
    revision: Option<Revision>,
    models: ModelChoice,
    /// Models load one at a time, beside the polling.
    loading: JoinSet<Load>,
    refused: HashSet<ModelVersion>,
}

impl Follower {
    /// Reads the whole shop and its active models.
    pub async fn start(replica: Arc<Replica>) -> Result<Self, StoreError> {
        let store = replica.store.for_follower();
        let (models, loading, refused) = Default::default();
        let mut follower = Self { replica, store, revision: None, models, loading, refused };
        follower.poll().await?;
        while let Some(Ok(load)) = follower.loading.join_next().await {
            follower.install(load)?;
        }
        Ok(follower)
    }

    /// Blocks while it waits for locks, so it needs a thread of its own.
    pub async fn run(mut self) {
        loop {
            let outcome = tokio::select! {
                Some(Ok(load)) = self.loading.join_next() => self.install(load),
                () = self.replica.wake.notified() => self.poll().await,
                () = tokio::time::sleep(POLL_INTERVAL) => self.poll().await,
            };
            let was_up = self.replica.progress.borrow().database_up;
            match (&outcome, was_up) {
                (Err(cause), true) => tracing::warn!(%cause, "lost the database; reads go on from memory"),
                (Ok(()), false) => tracing::info!("the database is back"),
                _ => continue,
            }
            self.replica.progress.send_modify(|progress| progress.database_up = outcome.is_ok());
        }
    }

    async fn poll(&mut self) -> Result<(), StoreError> {
        let silent = |_| StoreError::Unreachable("it stopped answering".into());
        let (latest, secret) = timeout(POLL_TIMEOUT, self.store.revision()).await.map_err(silent)??;
        // Either means that a backup was restored, so what we hold may never have happened.
        if self.revision.is_some_and(|own| latest < own || secret != self.replica.shop.read().secret) {
            tracing::warn!("the database went back in time; reading it afresh");
            *self.replica.shop.write() = Shop::default();
            (self.revision, self.models, self.loading, self.refused) = Default::default();
        }
        if self.revision != Some(latest) {
            timeout(CATCH_UP_TIMEOUT, self.catch_up()).await.map_err(silent)??;
        }
        self.load_next();
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<(), StoreError> {
        let apply = |pending: &mut Vec<Change>| {
            let mut shop = self.replica.shop.write();
            pending.drain(..).for_each(|change| shop.apply(change));
        };
        let mut pending = Vec::new();
        let collect = |change| {
            pending.push(change);
            if pending.len() >= CHANGES_PER_LOCK {
                apply(&mut pending);
            }
        };
        let head = self.store.changes(self.revision, collect).await?;
        apply(&mut pending);
        self.replica.shop.write().secret = head.secret;

        let models = if head.models == self.models { None } else { Some(self.store.models().await?) };
        self.replica.progress.send_modify(|progress| {
            (progress.revision, progress.database_up) = (head.revision, true);
            progress.stock_updated_at = progress.stock_updated_at.max(head.stock_updated_at);
            if let Some(models) = models {
                progress.models = models;
            }
        });
        (self.revision, self.models) = (Some(head.revision), head.models);
        Ok(())
    }

    /// The active version of a task, unless it is serving or unusable. With nothing else to serve, the previous will do.
    fn wanted(&self, task: Task) -> Option<ModelVersion> {
        let active = self.models.active.iter().find(|active| active.task == task)?;
        let serving = self.replica.shop.read().version(task).ok();
        let choices = [Some(active.version), active.previous.filter(|_| serving.is_none())];
        choices
            .into_iter()
            .flatten()
            .find(|version| !self.refused.contains(version))
            .filter(|&wanted| Some(wanted) != serving)
    }

    fn load_next(&mut self) {
        if let Some(version) =
            Task::ALL.into_iter().find_map(|task| self.wanted(task)).filter(|_| self.loading.is_empty())
        {
            let store = self.store.clone();
            self.loading.spawn(async move { Load { version, model: load(&store, version).await } });
        }
    }

    fn install(&mut self, Load { version, model }: Load) -> Result<(), StoreError> {
        match model {
            Ok(model) => {
                let bound = self.replica.shop.read().bind(version, model);
                let replaced = self.replica.shop.write().swap(bound);
                drop(replaced);
                tracing::info!(version, "serving a model");
            }
            Err(LoadError::Store(cause @ (StoreError::Unreachable(_) | StoreError::Query(_) | StoreError::Pooler))) => {
                return Err(cause);
            }
            Err(cause) => {
                tracing::error!(version, %cause, "refused a model");
                self.replica.metrics.count_refused_model();
                self.refused.insert(version);
            }
        }
        self.load_next();
        Ok(())
    }
}

async fn load(store: &Store, version: ModelVersion) -> Result<LoadedModel, LoadError> {
    let (model, shopper_vectors) = (store.model(version).await?, store.shopper_vectors(version).await?);
    let prepared = tokio::task::spawn_blocking(|| LoadedModel::new(model, shopper_vectors));
    Ok(prepared.await.map_err(|_| StoreError::DamagedModel(version))??)
}
