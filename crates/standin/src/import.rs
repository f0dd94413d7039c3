//! `standin import`: one thread reads the files while another sends their records to the database.

use std::{any::Any, ops::ControlFlow, panic, path::PathBuf, thread};

use anyhow::{Result, anyhow};
use itertools::Itertools;
use serde_json::json;
use standin_cli::Stage;
use standin_core::input::Record;
use standin_ingest::{Importer, ReadOptions, Sink, Summary};
use standin_store::{Replace, Store, Write, Written};
use tokio::sync::mpsc;

use crate::Context;

const RECORDS_PER_BATCH: usize = 4096;

#[derive(clap::Args)]
pub struct ImportCommand {
    /// Files, or folders whose files to read
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub options: ImportOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Import")]
pub struct ImportOptions {
    #[command(flatten)]
    read: ReadOptions,
    /// Read and check the files, and store nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Retire the products that these files lack, and unstock what a store's feed lacks
    #[arg(long)]
    replace: bool,
    /// Let --replace retire more than a tenth of the catalog
    #[arg(long, requires = "replace")]
    force: bool,
}

enum Message {
    Records(Vec<Record>),
    EndOfFile,
}

struct Batcher {
    sender: mpsc::Sender<Message>,
    batch: Vec<Record>,
}

impl Batcher {
    fn send(&mut self) -> ControlFlow<()> {
        let batch = std::mem::replace(&mut self.batch, Vec::with_capacity(RECORDS_PER_BATCH));
        self.sender.blocking_send(Message::Records(batch)).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }
}

impl Sink for Batcher {
    fn take(&mut self, record: Record) -> ControlFlow<()> {
        self.batch.push(record);
        if self.batch.len() < RECORDS_PER_BATCH { ControlFlow::Continue(()) } else { self.send() }
    }

    fn end_file(&mut self) {
        if self.send().is_continue() {
            self.sender.blocking_send(Message::EndOfFile).ok();
        }
    }
}

#[tracing::instrument(skip_all)]
pub async fn import(paths: Vec<PathBuf>, options: ImportOptions, context: &Context) -> Result<()> {
    let open = || panic::catch_unwind(|| Importer::open(&paths, options.read));
    let mut importer = Stage::run("Opening the files", open).map_err(damaged)??;
    let store = match (options.dry_run, importer.needs_stored_titles()) {
        (false, _) => Some(Store::open_and_migrate(&context.database).await?),
        (true, true) => Store::open(&context.database).await.ok(),
        (true, false) => None,
    };
    if let Some(store) = store.as_ref().filter(|_| importer.needs_stored_titles()) {
        store
            .titles()
            .await?
            .iter()
            .for_each(|(id, title)| importer.know_product(&id.as_str().into(), title.as_deref()));
    }
    let mut write =
        if let Some(store) = store.filter(|_| !options.dry_run) { Some(store.begin_write().await?) } else { None };

    let mut summary = stage(importer, write.as_mut()).await?;
    if options.replace && summary.catalog_has_holes {
        summary.warnings.push("A skipped row's id could not be read, so --replace retired no product.".into());
    }
    if options.replace && summary.stock_has_holes {
        summary.warnings.push("Rows were skipped, so --replace took nothing out of stock.".into());
    }
    let replace = Replace {
        catalog: options.replace && !summary.catalog_has_holes,
        stock: options.replace && !summary.stock_has_holes,
        former_products: true,
        forced: options.force,
    };
    let storing = Stage::start("Storing");
    let written = if let Some(write) = write { Some(write.commit(replace).await?) } else { None };
    drop(storing);

    let outcome = written.as_ref().map_or("This was a dry run, and nothing was stored.".into(), describe);
    context.print(
        &json!({"files": summary.files, "warnings": summary.warnings, "written": written}),
        format!("{summary}{outcome}"),
    )
}

async fn stage(importer: Importer, mut write: Option<&mut Write>) -> Result<Summary> {
    let (reading, span) = (Stage::counting("Reading records"), tracing::Span::current());
    let (sender, mut messages) = mpsc::channel(16);
    let reader = thread::spawn(move || span.in_scope(|| importer.read(&mut Batcher { sender, batch: Vec::new() })));
    while let Some(message) = messages.recv().await {
        match (message, &mut write) {
            (Message::Records(records), write) => {
                reading.advance(records.len());
                let Some(write) = write else { continue };
                for record in records {
                    write.add(record).await?;
                }
            }
            (Message::EndOfFile, Some(write)) => write.next_file(),
            (Message::EndOfFile, None) => {}
        }
    }
    Ok(reader.join().map_err(damaged)??)
}

/// The formats' libraries panic on some kinds of damage.
fn damaged(_panic: Box<dyn Any + Send>) -> anyhow::Error {
    anyhow!("a file is damaged beyond reading, and nothing was imported")
}

fn describe(written: &Written) -> String {
    let changed = written.changed.iter().map(|(kind, count)| format!("{count} {kind}")).join(", ");
    let notes = [
        (written.skipped_erased, "Rows of erased shoppers, skipped"),
        (written.retired, "Products retired"),
        (written.unstocked, "Stock rows that their store's feed no longer lists"),
    ];
    let notes = notes.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("\n{what}: {count}")).join("");
    format!("New or changed: {changed}. The database is at revision {}.{notes}", written.revision)
}
