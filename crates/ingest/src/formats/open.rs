//! Opens a file with the reader of its format.

use std::path::Path;

use super::{Format, Opened, Table, delimited, json_lines, objects, parquet, workbook, xml};
use crate::{IngestError, ReadOptions};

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
