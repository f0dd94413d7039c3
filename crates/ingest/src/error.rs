//! Why a file cannot be imported, in words that say what to do.

use standin_core::input::{BadValue, Column, RecordKind};

#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {problem}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct IngestError {
    pub file: String,
    pub line: Option<u64>,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    #[error("is not valid {0}: {1}")]
    Format(&'static str, String),
    #[error("is not a regular file. Save the data to a file, and import that")]
    NotAFile,
    #[error("the folder holds no CSV, TSV, JSON Lines, Parquet, xlsx or XML file. Its subfolders are not read")]
    NoFiles,
    #[error("the file is empty. Export it again, with a header and at least one row")]
    Empty,
    #[error("the bytes are not valid text in {0}. Name the file's encoding, as in --encoding windows-1252")]
    NotText(&'static str),
    #[error("the {0} is binary data. Export that column as text, such as hexadecimal")]
    Binary(Column),
    #[error("a row is longer than the limit of 4 MiB. Look for a quotation mark that is never closed")]
    RowTooLong,
    #[error(
        "it expands to more than {0} times its size, which real data does not. If it is real, import it as plain CSV"
    )]
    Bomb(u64),
    #[error(
        "a file of {kind} needs the column {missing}, but the header has: {found}. \
         Name the column with --column OURS=THEIRS, or the kind of file with --as"
    )]
    MissingColumn { kind: RecordKind, missing: String, found: String },
    #[error("both {first} and {second} could be the {column}. Choose one, as in --column {column}={first:?}")]
    TwoColumns { column: Column, first: String, second: String },
    #[error("the header has the column {0} twice. Remove or rename one")]
    RepeatedColumn(String),
    #[error("no file has the column that --column {0}=… names")]
    NoSuchColumn(Column),
    #[error("the event codes {0} are not known. Say what they mean, as in --event view=1 --event purchase=2")]
    UnknownEvents(String),
    #[error("no row can be kept{0}, so nothing was imported")]
    NoRows(String),
    #[error("a quotation mark is never closed")]
    OpenQuote,
    #[error("{column} is {value:?}, and nothing in the file says whether {question}. Pass {flags}")]
    Ambiguous { column: Column, value: String, question: &'static str, flags: &'static str },
    #[error("{0}. Correct it, or pass --skip-bad-rows")]
    BadRow(#[from] BadRow),
}

/// A fault of one row, which leaves the rest of the file readable.
#[derive(Debug, thiserror::Error)]
pub enum BadRow {
    #[error("the row has {found} cells and the header {expected}; text that holds a separator needs quotation marks")]
    Length { expected: usize, found: usize },
    #[error("the line is not one JSON object ({0})")]
    Json(String),
    #[error(transparent)]
    Value(#[from] BadValue),
    #[error("in the column {0:?}, {1}")]
    ValueIn(String, BadValue),
}

impl From<BadValue> for Problem {
    fn from(value: BadValue) -> Self {
        Self::BadRow(value.into())
    }
}

impl Problem {
    pub(crate) fn in_file(self, file: impl ToString) -> IngestError {
        IngestError { file: file.to_string(), line: None, problem: self }
    }

    pub(crate) fn at(self, file: impl ToString, line: u64) -> IngestError {
        IngestError { line: Some(line), ..self.in_file(file) }
    }
}
