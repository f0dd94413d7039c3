//! A table of text, whatever format it came from.

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use csv::StringRecord;

use crate::{IngestError, Problem, error::BadRow};

/// The text of a cell whose bytes are not text. That is a fault only in a column that is read.
pub const BINARY: &str = "\0binary";

pub struct Table {
    pub path: PathBuf,
    /// The path, and the sheet if there is one.
    pub label: String,
    pub names: Vec<String>,
    rows: Box<dyn RowSource>,
}

/// A table's column names and its rows.
pub(super) type Opened = (Vec<String>, Box<dyn RowSource>);

/// Is given each row with its line number.
pub(super) type Visitor<'a> = dyn FnMut(u64, Result<&Cells, BadRow>) -> ControlFlow<()> + 'a;

/// A problem, and its line if that is known.
pub(super) type Fault = (Problem, Option<u64>);

pub(super) trait RowSource: Send {
    fn visit(&self, visitor: &mut Visitor) -> Result<(), Fault>;

    fn may_have_decimal_commas(&self) -> bool {
        false
    }
}

impl Table {
    pub(super) fn new(path: &Path, sheet: Option<&str>, (names, rows): Opened) -> Self {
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
            if let Ok(cells) = cells {
                look(cells);
            }
            ControlFlow::Continue(())
        })
    }
}

pub(super) fn located(file: impl ToString) -> impl FnOnce(Fault) -> IngestError {
    move |(problem, line)| IngestError { line, ..problem.in_file(file) }
}

pub(super) fn unlocated(problem: impl Into<Problem>) -> Fault {
    (problem.into(), None)
}

/// One row, a cell for each of the table's names.
#[derive(Clone, Default)]
pub struct Cells {
    pub(super) texts: StringRecord,
    /// Empty for the formats in which every cell is there.
    pub(super) gaps: Vec<Option<Gap>>,
    /// The positions of the cells that the format itself calls numbers.
    pub(super) numbers: Vec<usize>,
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

    pub(super) fn is_blank(&self) -> bool {
        self.texts.as_slice().trim().is_empty()
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.texts.iter().map(|name| name.trim().to_owned()).collect()
    }
}
