//! Which tables a command's paths stand for.

use std::path::{Path, PathBuf};

use crate::{
    IngestError, Problem, ReadOptions,
    formats::{self, Format, Table, visible_entries},
    layout,
};

/// A folder means the files directly in it, in the order of their names.
pub fn open_tables(paths: &[PathBuf], options: &ReadOptions) -> Result<Vec<Table>, IngestError> {
    let mut tables = Vec::new();
    for path in paths {
        let before = tables.len();
        if path.is_dir() && !formats::holds_parts(path) {
            for entry in visible_entries(path).map_err(|cause| Problem::Io(cause).in_file(path.display()))? {
                tables.extend(open_found(&entry, options)?);
            }
        } else {
            tables.extend(formats::open(path, options)?);
        }
        if tables.len() == before {
            return Err(if path.is_dir() { Problem::NoFiles } else { Problem::Empty }.in_file(path.display()));
        }
    }
    Ok(tables)
}

/// Opens what the user did not name, and so may be no data at all.
fn open_found(path: &Path, options: &ReadOptions) -> Result<Vec<Table>, IngestError> {
    match Format::of(path) {
        _ if path.is_dir() && formats::holds_parts(path) => formats::open(path, options),
        Some(Format::Text) if path.is_file() => {
            let is_table = |table: &Table| layout::known_columns(&table.names, options) >= 2;
            Ok(formats::open(path, options).into_iter().flatten().filter(is_table).collect())
        }
        Some(_) if path.is_file() => formats::open(path, options),
        _ => Ok(Vec::new()),
    }
}
