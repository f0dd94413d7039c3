//! All the tables of one command, read in an order that lets each use the others.

use std::{ops::ControlFlow, path::PathBuf};

use itertools::Itertools;
use standin_core::{
    ProductId,
    input::{Authority, Record, RecordKind},
};

use crate::{
    IngestError, Problem, ReadOptions, Summary,
    exports::{self, KnownProducts, Plan},
    files::open_tables,
    joins::near_misses,
    layout::{Names, renamed},
    reading::Reading,
    summary::MALFORMED,
};

pub trait Sink {
    /// Breaks if it wants no more.
    fn take(&mut self, record: Record) -> ControlFlow<()>;
    fn end_file(&mut self);
}

pub struct Importer {
    plans: Vec<Plan>,
    options: ReadOptions,
    /// Kept only if a file names products by title.
    known_products: Option<KnownProducts>,
}

impl Importer {
    /// Checks every header, before any row is stored.
    pub fn open(paths: &[PathBuf], options: ReadOptions) -> Result<Self, IngestError> {
        let tables = open_tables(paths, &options)?;
        let found: Vec<_> =
            tables.iter().flat_map(|table| renamed(&Names::new(&table.names), &options).collect_vec()).collect();
        if let Some(&(column, _)) =
            options.columns.iter().find(|(ours, _)| found.iter().all(|(column, _)| column != ours))
        {
            return Err(Problem::NoSuchColumn(column).in_file(paths.iter().map(|path| path.display()).join(", ")));
        }
        let mut plans = exports::plan(tables, &options)?;
        plans.sort_by_key(|plan| plan.layout.kind != RecordKind::Products);
        let known_products =
            plans.iter().any(|plan| plan.export.names_products_by_title()).then(KnownProducts::default);
        Ok(Self { plans, options, known_products })
    }

    /// Whether [`Importer::know_product`] should be told of the stored catalog.
    pub fn needs_stored_titles(&self) -> bool {
        self.known_products.is_some()
    }

    pub fn know_product(&mut self, id: &ProductId, title: Option<&str>) {
        if let Some(known) = &mut self.known_products {
            known.insert(id, title);
        }
    }

    pub fn read(self, sink: &mut impl Sink) -> Result<Summary, IngestError> {
        let Self { plans, options, mut known_products } = self;
        let (mut summary, mut ids) = (Summary::default(), Vec::new());
        for Plan { table, layout, mut export } in plans {
            let _span = tracing::info_span!("file", file = table.label, kind = %layout.kind).entered();
            export.use_catalog(&known_products);
            let mut take = |record| {
                if let (Some(known), Record::Product(patch)) = (&mut known_products, &record)
                    && patch.authority == Authority::Catalog
                {
                    known.insert(&patch.product_id, patch.fields.get("title").and_then(|title| title.as_str()));
                }
                sink.take(record)
            };
            let read = Reading::new(&table, &layout, &mut *export, &options)?.read(&mut take)?;
            sink.end_file();
            tracing::debug!(rows = read.summary.rows_read, "read");
            let may_set_stock = matches!(layout.kind, RecordKind::Products | RecordKind::Stock);
            summary.stock_has_holes |= may_set_stock && read.summary.rows_skipped.contains_key(MALFORMED);
            summary.files.push(read.summary);
            summary.catalog_has_holes |= read.has_holes;
            ids.push(read.ids);
        }
        if summary.files.iter().all(|file| file.rows_stored == 0) {
            let skipped =
                summary.files.iter().map(|file| file.skipped()).filter(|reasons| !reasons.is_empty()).join("; ");
            let why =
                if skipped.is_empty() { ": there is only a header".into() } else { format!(" (skipped: {skipped})") };
            return Err(Problem::NoRows(why).in_file(summary.files.iter().map(|file| &file.file).join(", ")));
        }
        summary.warnings = near_misses(&summary.files.iter().map(|file| file.file.as_str()).zip(&ids).collect_vec());
        Ok(summary)
    }
}
