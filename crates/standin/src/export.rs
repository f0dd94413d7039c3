//! `standin export`

use std::{
    borrow::Cow,
    fs::Permissions,
    io::{BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use standin_cli::Stage;
use standin_core::{
    ModelVersion, Product, SnapshotScope,
    model::{Model, Stored, Task},
};
use standin_engine::{
    CachePolicy, ListLength, LoadedModel, MAX_K, QueryError, Shop, SubstituteQuery, substitutes::Reason,
};
use standin_store::Store;

use crate::Context;

const PRODUCTS_PER_ROUND: usize = 4096;

#[derive(clap::Subcommand)]
pub enum ExportCommand {
    /// Every product's substitutes as the service gives them: CSV, or JSON Lines if FILE ends in .jsonl
    Substitutes {
        file: PathBuf,
        /// How many for each product
        #[arg(long, short, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=MAX_K as i64))]
        k: u16,
        /// Only what this store has in stock
        #[arg(long, value_name = "ID")]
        store_id: Option<String>,
    },
    /// The active substitute model's vectors, as JSON Lines
    Embeddings { file: PathBuf },
    /// All that training reads, for `standin train --snapshot` on a machine without the database
    Snapshot {
        file: PathBuf,
        /// Leave out events that are this many days older than the newest
        #[arg(long, value_name = "N")]
        history_days: Option<u32>,
    },
}

impl ExportCommand {
    pub async fn execute(self, context: &Context) -> Result<()> {
        let store = Store::open(&context.database).await?;
        let (file, products) = match self {
            Self::Substitutes { file, k, store_id } => {
                let (version, model) = active_model(&store).await?;
                let mut shop = Shop::default();
                store.offer(|change| shop.apply(change)).await?;
                let model = LoadedModel::new(model, Vec::new());
                shop.swap(
                    shop.bind(version, model.with_context(|| format!("model version {version} cannot be used"))?),
                );
                let query = SubstituteQuery { k: ListLength(k.into()), store_id, ..SubstituteQuery::default() };
                let as_json = file.extension().is_some_and(|extension| extension == "jsonl");
                (file.clone(), write_whole(&file, |out| write_substitutes(out, &shop, &query, as_json))?)
            }
            Self::Embeddings { file } => {
                let (_, model) = active_model(&store).await?;
                (file.clone(), write_whole(&file, |out| write_embeddings(out, &model))?)
            }
            Self::Snapshot { file, history_days } => {
                let snapshot = store.snapshot(SnapshotScope { history_days, only_purchases: false }).await?;
                write_whole(&file, |out| Ok(out.write_all(&snapshot.to_bytes())?))?;
                (file, snapshot.products.len())
            }
        };
        context.print(
            &json!({"file": file, "products": products}),
            format!("Wrote {products} products to {}", file.display()),
        )
    }
}

async fn active_model(store: &Store) -> Result<(ModelVersion, Model)> {
    let version = store.active_version(Task::Substitutes).await?.ok_or(QueryError::NoModel(Task::Substitutes))?;
    Ok((version, store.model(version).await?))
}

/// Writes beside the file and then renames, so that a failure leaves the last export as it was.
fn write_whole<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    // Renaming would replace a device or a pipe, such as /dev/stdout, instead of writing to it.
    if path.metadata().is_ok_and(|target| !target.is_file()) {
        return write(&mut BufWriter::new(std::fs::File::create(path).with_context(cannot_write)?));
    }
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    let unfinished = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    let mut out = BufWriter::new(unfinished.with_context(cannot_write)?);
    let written = write(&mut out)?;
    out.into_inner()?.persist(path).with_context(cannot_write)?;
    Ok(written)
}

fn write_json_line(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    Ok(writeln!(out)?)
}

fn write_embeddings(out: &mut dyn Write, model: &Model) -> Result<usize> {
    #[derive(Serialize)]
    struct Line<'a> {
        product_id: &'a str,
        embedding: &'a [f32],
    }
    let Model::Substitutes(model) = model else { bail!("the active substitute model is of another task") };
    for (product_id, embedding) in model.products.iter().zip(model.index.vectors.iter()) {
        write_json_line(out, &Line { product_id, embedding })?;
    }
    Ok(model.products.len())
}

#[derive(Serialize)]
struct SubstituteRow<'a> {
    product_id: Cow<'a, str>,
    rank: usize,
    substitute_id: Cow<'a, str>,
    title: Option<Cow<'a, str>>,
    score: f32,
    reason: Reason,
    confident: bool,
    /// The needs that a pin breaks, as `a|b`.
    breaks: String,
}

fn write_substitutes(out: &mut dyn Write, shop: &Shop, query: &SubstituteQuery, as_json: bool) -> Result<usize> {
    let cell: fn(&str) -> Cow<str> = if as_json { |text| text.into() } else { spreadsheet_text };
    let products: Vec<&Product> = shop.products().sorted_by_key(|product| &product.id).collect();
    let stage = Stage::of_length("Exporting", products.len());
    for (round, products) in products.chunks(PRODUCTS_PER_ROUND).enumerate() {
        let lists = products
            .par_iter()
            .map(|product| shop.substitutes(&product.id, query, CachePolicy::Compute))
            .collect::<Result<Vec<_>, _>>()?;
        stage.advance(products.len());
        let mut rows = products.iter().zip(&lists).flat_map(|(product, list)| {
            list.entries.iter().zip(1..).map(|(found, rank)| SubstituteRow {
                product_id: cell(&product.id),
                rank,
                substitute_id: cell(&found.product.id),
                title: found.product.title.as_deref().map(cell),
                score: found.score,
                reason: found.reason,
                confident: found.confident,
                breaks: cell(&found.breaks.join("|")).into(),
            })
        });
        if as_json {
            rows.try_for_each(|row| write_json_line(out, &row))?;
        } else {
            let mut csv = csv::WriterBuilder::new().has_headers(round == 0).from_writer(&mut *out);
            rows.try_for_each(|row| csv.serialize(row))?;
            csv.flush()?;
        }
    }
    Ok(products.len())
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}
