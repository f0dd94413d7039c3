//! axum answering every request with a constant, on as many threads as the service has: a baseline for benchmarks.

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use standin_server::connection_runtime;
use tokio::net::TcpListener;

fn main() -> std::io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:9000".into());
    let router = Router::new().fallback(get(async || ([(CONTENT_TYPE, "application/json")], r#"{"status":"ok"}"#)));
    connection_runtime()?.block_on(async {
        let listener = TcpListener::bind(address).await?;
        tokio::spawn(axum::serve(listener, router).into_future()).await?
    })
}
