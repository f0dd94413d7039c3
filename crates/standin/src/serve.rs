//! `standin serve`

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use standin_cli::Stage;
use standin_server::{ServeOptions, Server};
use standin_store::Store;

use crate::Context;

/// Leaves nothing in an id that a shell or a URL would take for its own.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub async fn serve(options: &ServeOptions, context: &Context) -> Result<()> {
    Server::check(options)?;
    let store = Store::open(&context.database).await?;
    let loading = Stage::start("Loading the shop");
    let server = Server::start(options, store).await?;
    drop(loading);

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
