//! The threads that do the work. Those that hold the connections only give what is cached, so that such an answer
//! never waits behind one that must be computed.

use std::{io, sync::Arc, thread::available_parallelism};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    sync::Semaphore,
};
use tokio_util::task::AbortOnDropHandle;

use tracing::{Instrument, Span};

use crate::error::ApiError;

fn cores() -> usize {
    available_parallelism().map_or(1, usize::from)
}

/// One thread answers tens of thousands of requests a second, and waking more than they need only costs time.
pub fn connection_runtime() -> io::Result<Runtime> {
    Builder::new_multi_thread().worker_threads(cores().div_ceil(2)).thread_name("connections").enable_all().build()
}

pub struct Workers {
    runtime: Handle,
    long_jobs: Arc<Semaphore>,
}

impl Workers {
    /// The threads of the runtime that calls this.
    pub fn current() -> Self {
        Self { runtime: Handle::current(), long_jobs: Semaphore::new(cores()).into() }
    }

    /// Work that nobody waits for any more is dropped.
    pub async fn run<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> Result<T, ApiError> {
        Ok(AbortOnDropHandle::new(self.runtime.spawn(work.in_current_span())).await?)
    }

    /// Gives the work a thread of its own, one job a core, so that short work does not wait behind it.
    pub async fn run_long<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, ApiError> {
        let turn = self.long_jobs.clone().acquire_owned().await;
        let span = Span::current();
        let job = move || {
            let _turn = turn;
            span.in_scope(work)
        };
        Ok(self.runtime.spawn_blocking(job).await?)
    }
}
