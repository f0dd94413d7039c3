//! Starting, accepting connections, and stopping without dropping a request.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::serve::Listener;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use standin_engine::CachePolicy;
use standin_store::Store;
use tokio::{
    net::TcpListener,
    runtime::Handle,
    signal::unix::{Signal, SignalKind, signal},
};

use crate::{
    ServeOptions, StartError, follower::Follower, replica::Replica, service::Dispatcher, workers::connection_runtime,
};

/// Longer than the usual load balancer's 60 s, so that it is never the service that closes a connection in use.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

pub struct Server {
    listener: std::net::TcpListener,
    replica: Arc<Replica>,
    service: &'static Dispatcher,
    stop_signals: [Signal; 2],
}

impl Server {
    /// Reports what would keep the service from starting, before any long work is spent.
    pub fn check(options: &ServeOptions) -> Result<(), StartError> {
        crate::access::Gate::new(options)?;
        std::net::TcpListener::bind(options.listen).map(drop).map_err(|cause| StartError::Listen(options.listen, cause))
    }

    /// Returns once the shop and its active models are in memory.
    pub async fn start(options: &ServeOptions, store: Store) -> Result<Self, StartError> {
        let replica = Arc::new(Replica::new(options, store)?);
        let follower = Follower::start(replica.clone()).await?;
        let listener =
            TcpListener::bind(options.listen).await.map_err(|cause| StartError::Listen(options.listen, cause))?;
        let runtime = Handle::current();
        std::thread::Builder::new().name("follower".into()).spawn(move || {
            // A replica that has stopped following would serve stale stock and look healthy.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runtime.block_on(follower.run())));
            std::process::exit(1);
        })?;
        let stop_signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        // It lasts as long as the process, and so requests need not count their references to it.
        let service = Box::leak(Box::new(Dispatcher::new(&replica, &options.allow_origin)));
        Ok(Self { listener: listener.into_std()?, service, replica, stop_signals })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// A product that has good substitutes, to show in an example.
    pub fn example_product(&self) -> Option<String> {
        let shop = self.replica.shop.read();
        let quality = |id: &str| {
            shop.substitutes(id, &Default::default(), CachePolicy::Compute)
                .map_or(0, |all| all.entries.iter().filter(|s| s.confident).count())
        };
        let first = shop.products().take(20).min_by_key(|product| std::cmp::Reverse(quality(&product.id)));
        first.map(|product| product.id.to_string())
    }

    /// Serves until SIGTERM or Ctrl-C, then finishes the requests in progress.
    pub async fn run(self) -> io::Result<()> {
        let runtime = connection_runtime()?;
        let outcome = runtime.spawn(self.accept()).await;
        runtime.shutdown_background();
        outcome?
    }

    async fn accept(self) -> io::Result<()> {
        let Self { listener, service, replica, stop_signals: [mut terminate, mut interrupt] } = self;
        let mut listener = TcpListener::from_std(listener)?;
        let connections = GracefulShutdown::new();
        let mut http = http1::Builder::new();
        // Copying a reply behind its headers costs less than a vectored write does.
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).writev(false);
        loop {
            let (stream, _) = tokio::select! {
                accepted = Listener::accept(&mut listener) => accepted,
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
            };
            stream.set_nodelay(true).ok();
            let connection = http.serve_connection(TokioIo::new(stream), service_fn(|request| service.answer(request)));
            tokio::spawn(connections.watch(connection));
        }
        drop(listener);
        tracing::info!("stopping");
        tokio::time::timeout(replica.timeout, connections.shutdown()).await.ok();
        Ok(())
    }
}
