//! All that one process of the service holds.

use std::{sync::Arc, time::Duration};

use parking_lot::RwLock;
use standin_core::Revision;
use standin_engine::{CachePolicy, QueryError, Shop};
use standin_store::Store;
use tokio::sync::{Notify, Semaphore, watch};

use crate::{
    ServeOptions, StartError, access::Gate, error::ApiError, metrics::Metrics, progress::Progress,
    response_cache::ResponseCache, workers::Workers,
};

pub struct Replica {
    /// Only the follower writes. A request keeps its read lock while it answers, so it sees one model.
    pub shop: RwLock<Shop>,
    pub progress: watch::Sender<Progress>,
    pub store: Store,
    pub gate: Gate,
    pub metrics: Metrics,
    pub responses: ResponseCache,
    pub in_flight: Arc<Semaphore>,
    pub timeout: Duration,
    /// Makes the follower poll now.
    pub wake: Notify,
    pub workers: Workers,
}

impl Replica {
    pub fn new(options: &ServeOptions, store: Store) -> Result<Self, StartError> {
        Ok(Self {
            shop: RwLock::default(),
            progress: watch::Sender::default(),
            store,
            gate: Gate::new(options)?,
            metrics: Metrics::new(),
            responses: ResponseCache::new(),
            in_flight: Semaphore::new(options.max_in_flight.into()).into(),
            timeout: Duration::from_secs(options.timeout.into()),
            wake: Notify::new(),
            workers: Workers::current(),
        })
    }

    /// Returns once this replica's answers show the write that took `revision`.
    pub async fn reach(&self, revision: Revision) {
        self.wake.notify_one();
        self.progress.subscribe().wait_for(|progress| progress.revision >= revision).await.ok();
    }

    /// Answers on this thread if the caches suffice and the follower is not writing, and otherwise on a worker.
    pub async fn look_up_or_compute<T: Send + 'static>(
        self: Arc<Self>,
        answer: impl Fn(&Self, &Shop, CachePolicy) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        match self.shop.try_read().map(|shop| answer(&self, &shop, CachePolicy::CachedOnly)) {
            None | Some(Err(ApiError::Query(QueryError::CacheMiss))) => {}
            Some(outcome) => return outcome,
        }
        let replica = self.clone();
        self.workers.run(async move { answer(&replica, &replica.shop.read(), CachePolicy::Compute) }).await?
    }

    /// For work that may take more than a few milliseconds.
    pub async fn compute_at_length<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let replica = self.clone();
        self.workers.run_long(move || work(&replica)).await?
    }
}
