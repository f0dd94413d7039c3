//! An xlsx workbook. Each sheet with a header that we know is a table.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
};

use calamine::{DataRef, Reader, Xlsx};

use super::{
    Cells, Fault, Header, RowSource, Table, Visitor,
    bytes::{BOMB, expansion_limit, unpacked_file},
    find_header, located, unlocated,
};
use crate::{IngestError, Problem, ReadOptions};

/// As in Excel.
const MAX_COLUMNS: usize = 16_384;

struct Sheet {
    path: PathBuf,
    name: String,
    header_line: u64,
    width: usize,
}

fn invalid(cause: impl ToString) -> Problem {
    Problem::Format("xlsx", cause.to_string())
}

fn workbook(path: &Path) -> Result<Xlsx<BufReader<File>>, Problem> {
    Xlsx::new(BufReader::new(unpacked_file(path)?)).map_err(invalid)
}

/// The reader keeps a workbook's shared strings in memory, so their real size is checked first.
fn refuse_a_bomb(path: &Path) -> Result<(), Problem> {
    let mut archive = zip::ZipArchive::new(unpacked_file(path)?).map_err(invalid)?;
    let mut allowance = expansion_limit(path.metadata()?.len());
    for position in 0..archive.len() {
        allowance -= io::copy(&mut archive.by_index(position).map_err(invalid)?.take(allowance), &mut io::sink())?;
    }
    if allowance == 0 { Err(BOMB) } else { Ok(()) }
}

pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Vec<Table>, IngestError> {
    let sheet_names = refuse_a_bomb(path)
        .and_then(|()| Ok(workbook(path)?.sheet_names()))
        .map_err(|cause| cause.in_file(path.display()))?;
    let mut tables = Vec::new();
    for name in &sheet_names {
        let sheet = Sheet { path: path.to_owned(), name: name.clone(), header_line: 0, width: 0 };
        if let Some(Header { known, line: header_line, names }) =
            find_header(&sheet, options).map_err(located(path.display()))?
        {
            let rows = Box::new(Sheet { header_line, width: names.len(), ..sheet });
            tables.push((known, Table::new(path, (sheet_names.len() > 1).then_some(name), (names, rows))));
        }
    }
    // Sheets of notes are passed over. If there is nothing else, the first one shows what is missing.
    let has_data = tables.iter().any(|&(known, _)| known >= 2);
    let wanted = tables.into_iter().filter(|&(known, _)| known >= 2 || !has_data).map(|(_, table)| table);
    Ok(wanted.take(if has_data { usize::MAX } else { 1 }).collect())
}

impl RowSource for Sheet {
    fn visit(&self, visitor: &mut Visitor) -> Result<(), Fault> {
        let mut workbook = workbook(&self.path).map_err(unlocated)?;
        let mut reader = workbook.worksheet_cells_reader(&self.name).map_err(|cause| unlocated(invalid(cause)))?;
        let (mut cells, mut line) = (Cells::default(), 0);
        loop {
            let cell = reader.next_cell().map_err(|cause| (invalid(cause), Some(line)))?;
            let position =
                cell.as_ref().map(|cell| (u64::from(cell.get_position().0) + 1, cell.get_position().1 as usize));
            if position.is_none_or(|(cell_line, _)| cell_line != line) {
                pad(&mut cells, self.width);
                if line > self.header_line && !cells.is_blank() && visitor(line, Ok(&cells)).is_break() {
                    return Ok(());
                }
                cells.texts.clear();
                cells.numbers.clear();
            }
            let Some((cell, (cell_line, column))) = cell.zip(position) else { return Ok(()) };
            line = cell_line;
            pad(&mut cells, column.min(MAX_COLUMNS));
            cells.numbers.extend(matches!(cell.get_value(), DataRef::Float(_)).then_some(cells.texts.len()));
            cells.texts.push_field(&text(cell.get_value()));
        }
    }
}

/// A sheet leaves its empty cells out.
fn pad(cells: &mut Cells, width: usize) {
    (cells.texts.len()..width).for_each(|_| cells.texts.push_field(""));
}

fn text(value: &DataRef) -> String {
    match value {
        DataRef::DateTime(time) => time.as_datetime().map_or_else(|| time.to_string(), |time| time.to_string()),
        other => calamine::Data::from(other.clone()).to_string(),
    }
}
