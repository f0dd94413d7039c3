//! axum answering every request with a constant: the ceiling that the benchmark compares the service with.

use axum::{Router, http::header::CONTENT_TYPE, routing::get};

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:9000".into());
    let router = Router::new().fallback(get(async || ([(CONTENT_TYPE, "application/json")], r#"{"status":"ok"}"#)));
    axum::serve(tokio::net::TcpListener::bind(address).await?, router).await
}
