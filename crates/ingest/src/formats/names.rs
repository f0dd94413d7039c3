//! What the names of files say: which ones count, and which format each has.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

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
            return has_parquet_signature(path).then_some(Self::Parquet);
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

fn has_parquet_signature(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"PAR1"
}

/// Without hidden files, Spark's markers and Office's lock files.
pub fn visible_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !path.file_name().unwrap_or_default().to_string_lossy().starts_with(['.', '_', '~']));
    paths.sort();
    Ok(paths)
}
