//! `standin serve`

use std::io::{IsTerminal, stderr};

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use standin_server::{ServeOptions, Server};
use standin_store::Store;
use tracing_subscriber::EnvFilter;

use crate::Context;

/// Leaves nothing in an id that a shell or a URL would take for its own.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub async fn serve(options: &ServeOptions, context: &Context) -> Result<()> {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,sqlx=error".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal())
        .init();
    Server::check(options)?;
    let server = Server::start(options, Store::open(&context.database).await?).await?;

    let url = format!("http://{}", server.address()?);
    let keys = [
        ("STANDIN_READ_KEY", &options.read_key),
        ("STANDIN_WRITE_KEY", &options.write_key),
        ("STANDIN_PUBLIC_KEY", &options.public_key),
    ];
    let key = keys.iter().find(|(_, key)| key.as_ref().is_some_and(|key| !key.is_empty()));
    let header = key.map(|(name, _)| format!("-H \"Authorization: Bearer ${name}\" ")).unwrap_or_default();
    let next = match server.example_product() {
        Some(id) => format!("Try:\n\n  curl {header}'{url}/substitutes/{}?k=3'\n", utf8_percent_encode(&id, ESCAPED)),
        None => "No substitute model is active yet. Run `standin train`, and it goes live here by itself.".into(),
    };
    let shop = if context.database.sample { "the synthetic sample shop " } else { "" };
    context.print(&json!({"url": url}), format!("Serving {shop}at {url}\n{next}"))?;
    Ok(server.run().await?)
}
