//! CSV and its kin.

use std::{io::Read, path::Path};

use super::{
    Cells, Fault, Header, Opened, RowSource, Visitor,
    bytes::{MAX_ROW_BYTES, TextFile},
    find_header, located, unlocated,
};
use crate::{IngestError, Problem, ReadOptions, error::BadRow};

const SEPARATORS: &[u8] = b",\t;|";
/// Read after the file's last byte. It arrives as a row of its own unless a quotation mark is still open.
const END: &str = "\n\u{4}";

#[derive(Clone)]
struct Delimited {
    file: TextFile,
    separator: u8,
    /// Its line and its names. Until it is found, every row counts.
    header: Option<(u64, Vec<String>)>,
}

/// Takes the separator under which a header names the most columns, and of those the one that splits it most.
pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Opened, IngestError> {
    let attempts = SEPARATORS.iter().rev().map(|&separator| {
        let rows = Delimited { file: TextFile::new(path, options), separator, header: None };
        (find_header(&rows, options), rows)
    });
    let merit = |found: &Result<Option<Header>, Fault>| {
        found.as_ref().ok()?.as_ref().map(|header| (header.known, header.names.len()))
    };
    let (found, rows) = attempts.max_by_key(|(found, _)| merit(found)).expect("there are separators");
    let Header { line, names, .. } =
        found.map_err(located(path.display()))?.ok_or_else(|| Problem::Empty.in_file(path.display()))?;
    Ok((names.clone(), Box::new(Delimited { header: Some((line, names)), ..rows })))
}

impl RowSource for Delimited {
    /// Spreadsheets write semicolons where the comma is taken for decimals.
    fn may_have_decimal_commas(&self) -> bool {
        self.separator == b';'
    }

    fn visit(&self, visitor: &mut Visitor) -> Result<(), Fault> {
        let text = self.file.open().map_err(unlocated)?.chain(END.as_bytes()).take(MAX_ROW_BYTES);
        let mut builder = csv::ReaderBuilder::new();
        let mut reader = builder
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16)
            .from_reader(text);
        let (mut cells, mut line) = (Cells::default(), 0);
        loop {
            let outcome = reader.read_record(&mut cells.texts);
            // The parser counts line feeds only. It stops before the one in a CRLF, and old Macs write none.
            let inner_breaks = cells.texts.as_slice().bytes().filter(|&byte| byte == b'\n').count() as u64;
            line = (line + 1).max(reader.position().line().saturating_sub(inner_breaks + 1));
            let fault = |problem| Err((problem, Some(line)));
            match outcome.map_err(csv::Error::into_kind) {
                _ if reader.get_ref().limit() == 0 => return fault(Problem::RowTooLong),
                Err(csv::ErrorKind::Io(cause)) => return Err(unlocated(cause)),
                Err(_) => return fault(self.file.not_text()),
                Ok(more) if !more || cells.texts.as_slice() == &END[1..] => return Ok(()),
                Ok(_) if cells.texts.as_slice().ends_with(END) => return fault(Problem::OpenQuote),
                Ok(_) if cells.is_blank() || self.is_heading(line, &cells) => continue,
                Ok(_) => self.file.check(cells.texts.as_slice()).or_else(fault)?,
            }
            // The allowance is per row, so that no file can make one row fill the memory.
            reader.get_mut().set_limit(MAX_ROW_BYTES);
            if visitor(line, self.check_length(&cells)).is_break() {
                return Ok(());
            }
        }
    }
}

impl Delimited {
    /// Files that were joined end to end repeat their header.
    fn is_heading(&self, line: u64, cells: &Cells) -> bool {
        self.header.as_ref().is_some_and(|(header_line, names)| line <= *header_line || cells.texts.iter().eq(names))
    }

    fn check_length<'a>(&self, cells: &'a Cells) -> Result<&'a Cells, BadRow> {
        let Some((_, names)) = &self.header else { return Ok(cells) };
        let (expected, found) =
            (names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1), cells.texts.len());
        let overflows = cells.texts.iter().skip(names.len()).any(|cell| !cell.trim().is_empty());
        if found < expected || overflows { Err(BadRow::Length { expected, found }) } else { Ok(cells) }
    }
}
