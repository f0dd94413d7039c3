//! What an import read, for the user to check.

use std::{collections::BTreeMap, fmt};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use standin_core::input::RecordKind;

use crate::formats::Table;

/// A summary names this many different reasons or codes at most, whatever the file holds.
pub const MAX_LISTED: usize = 30;
pub const MALFORMED: &str = "malformed";

#[derive(Default, Serialize)]
pub struct Summary {
    pub files: Vec<FileSummary>,
    pub warnings: Vec<String>,
    /// A catalog row was skipped whose id is unknown, so a product that the files lack may still be for sale.
    #[serde(skip)]
    pub catalog_has_holes: bool,
    /// A row was skipped that may have set stock.
    #[serde(skip)]
    pub stock_has_holes: bool,
}

#[derive(Serialize)]
pub struct FileSummary {
    pub file: String,
    pub kind: RecordKind,
    /// The system that wrote it, if it is a known export.
    pub export: Option<&'static str>,
    /// Our name for each column that was read, with the file's.
    pub columns: IndexMap<String, String>,
    pub ignored_columns: Vec<String>,
    pub rows_read: u64,
    pub rows_stored: u64,
    /// By reason.
    pub rows_skipped: BTreeMap<String, u64>,
    /// What the stored rows hold.
    pub counts: BTreeMap<&'static str, u64>,
    pub notes: Vec<String>,
}

impl FileSummary {
    pub(crate) fn new(
        table: &Table,
        kind: RecordKind,
        export: Option<&'static str>,
        read: Vec<(String, usize)>,
    ) -> Self {
        // A known export has dozens of columns that nobody expects us to read.
        let is_ignored = |&(at, name): &(usize, &String)| {
            export.is_none() && !name.is_empty() && read.iter().all(|cell| cell.1 != at)
        };
        Self {
            file: table.label.clone(),
            kind,
            export,
            ignored_columns: table.names.iter().enumerate().filter(is_ignored).map(|(_, name)| name.clone()).collect(),
            columns: read.into_iter().map(|(ours, at)| (ours, table.names[at].clone())).collect(),
            rows_read: 0,
            rows_stored: 0,
            rows_skipped: BTreeMap::new(),
            counts: BTreeMap::new(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn skip(&mut self, reason: String) {
        let is_listed =
            self.rows_skipped.len() < MAX_LISTED || self.rows_skipped.contains_key(&reason) || reason == MALFORMED;
        *self.rows_skipped.entry(if is_listed { reason } else { "other reasons".into() }).or_default() += 1;
    }

    pub(crate) fn skipped(&self) -> String {
        self.rows_skipped.iter().map(|(reason, count)| format!("{reason}: {count}")).join("; ")
    }
}

impl fmt::Display for FileSummary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, kind, rows_read, rows_stored, .. } = self;
        let export = self.export.map(|export| format!(", {export}")).unwrap_or_default();
        writeln!(
            out,
            "{file} ({kind}{export}): {rows_read} rows read, {rows_stored} stored, {} skipped",
            rows_read - rows_stored
        )?;
        let column = |(ours, theirs): (&String, &String)| {
            if ours == theirs { ours.clone() } else { format!("{ours} = {theirs}") }
        };
        let lines = [
            ("columns: ", self.columns.iter().map(column).join(", ")),
            ("not read: ", self.ignored_columns.join(", ")),
            ("skipped: ", self.skipped()),
            ("holds: ", self.counts.iter().map(|(what, count)| format!("{count} {what}")).join(", ")),
        ];
        let notes = self.notes.iter().map(|note| ("", note.clone()));
        lines
            .into_iter()
            .chain(notes)
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(label, text)| writeln!(out, "  {label}{text}"))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| file.fmt(out))?;
        self.warnings.iter().try_for_each(|warning| writeln!(out, "warning: {warning}"))
    }
}
