//! Every file format as a table of text, which can be read any number of times and is never held in memory.

mod bytes;
mod delimited;
mod json_lines;
mod objects;
mod parquet;
mod parquet_values;
mod workbook;
mod xml;

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use csv::StringRecord;
pub use parquet::holds_parts;

use crate::{IngestError, Problem, ReadOptions, error::BadRow};

/// How many rows may stand above a header, such as a report's title.
const MAX_TITLE_ROWS: usize = 20;
/// The text of a cell whose bytes are not text. That is a fault only in a column that is read.
pub const BINARY: &str = "\0binary";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Delimited,
    /// Delimited, or just prose.
    Text,
    JsonLines,
    Parquet,
    Workbook,
    Xml,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let Some((stem, extension)) = name.trim_end_matches(".gz").rsplit_once('.') else {
            // Warehouses give their Parquet files no extension.
            return parquet::has_signature(path).then_some(Self::Parquet);
        };
        Some(match extension {
            "csv" | "tsv" | "tab" | "psv" => Self::Delimited,
            "txt" => Self::Text,
            "jsonl" | "ndjson" | "json" => Self::JsonLines,
            "parquet" | "parq" | "pq" => Self::Parquet,
            // Only its pages are packed.
            "gzip" if stem.ends_with(".parquet") => Self::Parquet,
            "xlsx" | "xlsm" => Self::Workbook,
            "xml" | "rss" | "atom" => Self::Xml,
            _ => return None,
        })
    }
}

pub fn open(path: &Path, options: &ReadOptions) -> Result<Vec<Table>, IngestError> {
    let table = |rows: Result<Opened, IngestError>| rows.map(|opened| vec![Table::new(path, None, opened)]);
    match if path.is_dir() { Some(Format::Parquet) } else { Format::of(path) } {
        Some(Format::JsonLines) => table(objects::open(json_lines::JsonLines::new(path, options), path)),
        Some(Format::Xml) => table(objects::open(xml::Feed::new(path, options), path)),
        Some(Format::Parquet) => table(parquet::Parts::find(path).and_then(|parts| objects::open(parts, path))),
        Some(Format::Workbook) => workbook::open(path, options),
        Some(Format::Delimited | Format::Text) | None => table(delimited::open(path, options)),
    }
}

pub struct Table {
    pub path: PathBuf,
    /// The path, and the sheet if there is one.
    pub label: String,
    pub names: Vec<String>,
    rows: Box<dyn RowSource>,
}

/// A table's column names and its rows.
type Opened = (Vec<String>, Box<dyn RowSource>);

/// Is given each row with its line number.
type Visitor<'a> = dyn FnMut(u64, Result<&Cells, BadRow>) -> ControlFlow<()> + 'a;

/// A problem, and its line if that is known.
type Fault = (Problem, Option<u64>);

trait RowSource: Send {
    fn visit(&self, visitor: &mut Visitor) -> Result<(), Fault>;

    fn may_have_decimal_commas(&self) -> bool {
        false
    }
}

impl Table {
    fn new(path: &Path, sheet: Option<&str>, (names, rows): Opened) -> Self {
        let label = path.display().to_string() + &sheet.map(|sheet| format!(" (sheet {sheet})")).unwrap_or_default();
        Self { path: path.to_owned(), label, names, rows }
    }

    pub fn visit(
        &self,
        mut visitor: impl FnMut(u64, Result<&Cells, BadRow>) -> ControlFlow<()>,
    ) -> Result<(), IngestError> {
        self.rows.visit(&mut visitor).map_err(located(&self.label))
    }

    pub fn may_have_decimal_commas(&self) -> bool {
        self.rows.may_have_decimal_commas()
    }

    /// A look at every sound row, ahead of the reading that reports the others.
    pub fn survey(&self, mut look: impl FnMut(&Cells)) -> Result<(), IngestError> {
        self.visit(|_, cells| {
            cells.into_iter().for_each(&mut look);
            ControlFlow::Continue(())
        })
    }
}

fn located(file: impl ToString) -> impl FnOnce(Fault) -> IngestError {
    move |(problem, line)| IngestError { line, ..problem.in_file(file) }
}

fn unlocated(problem: impl Into<Problem>) -> Fault {
    (problem.into(), None)
}

/// One row, a cell for each of the table's names.
#[derive(Clone, Default)]
pub struct Cells {
    texts: StringRecord,
    /// Empty for the formats in which every cell is there.
    gaps: Vec<Option<Gap>>,
    /// The positions of the cells that the format itself calls numbers.
    numbers: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gap {
    Absent,
    Null,
}

impl Cells {
    pub fn get(&self, position: usize) -> Result<&str, Gap> {
        match self.gaps.get(position) {
            Some(&Some(gap)) => Err(gap),
            _ => self.texts.get(position).map(str::trim).ok_or(Gap::Absent),
        }
    }

    /// Blank where there is no such column or no value.
    pub fn text(&self, position: Option<usize>) -> &str {
        position.and_then(|position| self.get(position).ok()).unwrap_or_default()
    }

    /// Whether the format itself calls this cell a number, so that its point is a decimal point in any file.
    pub fn is_number(&self, text: &str) -> bool {
        self.numbers.iter().any(|&position| self.texts.get(position) == Some(text))
    }

    fn is_blank(&self) -> bool {
        self.texts.as_slice().trim().is_empty()
    }

    fn names(&self) -> Vec<String> {
        self.texts.iter().map(|name| name.trim().to_owned()).collect()
    }
}

struct Header {
    /// How many columns it names.
    known: usize,
    line: u64,
    names: Vec<String>,
}

/// The header among a table's first rows: the one that names the most columns.
fn find_header(rows: &dyn RowSource, options: &ReadOptions) -> Result<Option<Header>, Fault> {
    let (mut best, mut seen) = (None::<Header>, 0);
    let outcome = rows.visit(&mut |line, cells| {
        let names = cells.map(Cells::names).unwrap_or_default();
        let known = crate::layout::known_columns(&names, options);
        if best.as_ref().is_none_or(|best| known > best.known) {
            best = Some(Header { known, line, names });
        }
        seen += 1;
        if seen < MAX_TITLE_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    // A fault below the header is reported when the rows are read.
    if best.as_ref().is_some_and(|best| best.known > 0) { Ok(best) } else { outcome.map(|()| best) }
}
