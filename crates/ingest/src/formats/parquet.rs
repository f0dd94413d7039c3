//! A Parquet file, or a folder of parts as Spark writes it. A row's number stands for its line.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use chrono::{DateTime, TimeDelta};
use parquet::{
    errors::ParquetError,
    file::reader::{FileReader, SerializedFileReader},
    record::{Field, Row},
};
use serde_json::Value;

use super::{
    Fault, Format,
    bytes::{BOMB, expansion_limit, unpacked_file},
    objects::{Object, ObjectSource, ObjectVisitor},
    unlocated,
};
use crate::{IngestError, Problem, files::visible_entries};

/// Each part, with the `column=value` folders above it.
pub(super) struct Parts(Vec<(PathBuf, Object)>);

/// Whether a folder is one table, and not a collection of files.
pub fn holds_parts(folder: &Path) -> bool {
    let is_part = |path: &PathBuf| match partition(path) {
        Some(_) => holds_parts(path),
        None => {
            Format::by_name(path) == Some(Format::Parquet)
                && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"part-"))
        }
    };
    visible_entries(folder).is_ok_and(|entries| !entries.is_empty() && entries.iter().all(is_part))
}

fn partition(path: &Path) -> Option<(&str, &str)> {
    path.file_name()?.to_str()?.split_once('=').filter(|_| path.is_dir())
}

impl Parts {
    pub fn find(path: &Path) -> Result<Self, IngestError> {
        let mut parts = Self(Vec::new());
        parts.add(path, Object::new()).map_err(|cause| Problem::Io(cause).in_file(path.display()))?;
        Ok(parts)
    }

    fn add(&mut self, path: &Path, values: Object) -> std::io::Result<()> {
        if !path.is_dir() {
            self.0.push((path.to_owned(), values));
            return Ok(());
        }
        for entry in visible_entries(path)? {
            let mut values = values.clone();
            if let Some((column, value)) = partition(&entry) {
                let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
                values.insert(column.into(), (value != "__HIVE_DEFAULT_PARTITION__").then_some(value).into());
            }
            self.add(&entry, values)?;
        }
        Ok(())
    }
}

impl ObjectSource for Parts {
    fn visit(&self, visitor: &mut ObjectVisitor) -> Result<(), Fault> {
        let mut count = 0;
        for (path, values) in &self.0 {
            for row in open(path).map_err(unlocated)? {
                let mut object = object(row.map_err(|cause| unlocated(invalid(cause)))?);
                object.extend(values.clone());
                count += 1;
                if visitor(count, Ok(object)).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

fn invalid(cause: ParquetError) -> Problem {
    Problem::Format("Parquet", cause.to_string())
}

fn open(path: &Path) -> Result<SerializedFileReader<File>, Problem> {
    let reader = SerializedFileReader::new(unpacked_file(path)?).map_err(invalid)?;
    let columns = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
    let expanded: u64 = columns.map(|column| column.uncompressed_size().unsigned_abs()).fold(0, u64::saturating_add);
    if expanded > expansion_limit(path.metadata()?.len()) { Err(BOMB) } else { Ok(reader) }
}

fn object(row: Row) -> Object {
    row.into_columns().into_iter().map(|(name, field)| (name, value(field))).collect()
}

fn value(field: Field) -> Value {
    let time = |since_1970: Option<TimeDelta>| {
        since_1970.and_then(|span| DateTime::UNIX_EPOCH.checked_add_signed(span)).map(|time| time.to_rfc3339())
    };
    match field {
        Field::Null => Value::Null,
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => bytes.as_utf8().ok().into(),
        // pandas turns whole numbers into floats as soon as one is missing, and writes the missing one as NaN.
        Field::Float(number) => (!number.is_nan()).then(|| number.to_string()).into(),
        Field::Double(number) => (!number.is_nan()).then(|| number.to_string()).into(),
        Field::Date(days) => time(TimeDelta::try_days(days.into())).into(),
        Field::TimestampMillis(count) => time(TimeDelta::try_milliseconds(count)).into(),
        Field::TimestampMicros(count) => time(Some(TimeDelta::microseconds(count))).into(),
        Field::Group(row) => object(row).into(),
        Field::ListInternal(list) => list.elements().iter().cloned().map(value).collect(),
        other => other.to_string().into(),
    }
}
