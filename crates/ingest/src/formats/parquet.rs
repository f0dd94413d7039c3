//! A Parquet file, or a folder of parts as Spark writes it. A row's number stands for its line.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use parquet::{
    basic::ConvertedType,
    errors::ParquetError,
    file::reader::{FileReader, SerializedFileReader},
    record::reader::RowIter,
    schema::types::{Type, TypePtr},
};

use super::{
    Fault, Format,
    bytes::{BOMB, expansion_limit, unpacked_file},
    objects::{Object, ObjectSource, ObjectVisitor},
    parquet_values::Values,
    unlocated, visible_entries,
};
use crate::{IngestError, Problem};

/// Each part, with the `column=value` folders above it.
pub(super) struct Parts(Vec<(PathBuf, Object)>);

/// Whether a folder is one table, and not a collection of files: it holds only partitions, or Spark's `part-` files.
pub fn holds_parts(folder: &Path) -> bool {
    holds_only_parts(folder, "part-")
}

fn holds_only_parts(folder: &Path, prefix: &str) -> bool {
    let is_part = |path: &PathBuf| match partition(path) {
        Some(_) => holds_only_parts(path, ""),
        None => {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
                && Format::of(path) == Some(Format::Parquet)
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

    fn add(&mut self, path: &Path, mut values: Object) -> std::io::Result<()> {
        if !path.is_dir() {
            self.0.push((path.to_owned(), values));
            return Ok(());
        }
        if let Some((column, value)) = partition(path) {
            let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
            values.insert(column.into(), (value != "__HIVE_DEFAULT_PARTITION__").then_some(value).into());
        }
        visible_entries(path)?.iter().try_for_each(|entry| self.add(entry, values.clone()))
    }

    fn visit_rows(&self, rows_wanted: impl Fn(&Type) -> usize, visitor: &mut ObjectVisitor) -> Result<(), Fault> {
        let mut count = 0;
        for (path, partition) in &self.0 {
            let file = open(path).map_err(unlocated)?;
            let schema = file.metadata().file_metadata().schema_descr();
            let values = Values::new(schema);
            let rows = RowIter::from_file(readable(&schema.root_schema_ptr()).as_deref().cloned(), &file);
            for row in rows.map_err(|cause| unlocated(invalid(cause)))?.take(rows_wanted(schema.root_schema())) {
                let mut object = values.object(row.map_err(|cause| unlocated(invalid(cause)))?);
                object.extend(partition.clone());
                count += 1;
                if visitor(count, Ok(object)).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl ObjectSource for Parts {
    fn visit(&self, visitor: &mut ObjectVisitor) -> Result<(), Fault> {
        self.visit_rows(|_| usize::MAX, visitor)
    }

    /// Each row of a flat table has every field.
    fn visit_for_names(&self, visitor: &mut ObjectVisitor) -> Result<(), Fault> {
        let is_flat = |schema: &Type| schema.get_fields().iter().all(|field| field.is_primitive());
        self.visit_rows(|schema| if is_flat(schema) { 1 } else { usize::MAX }, visitor)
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

/// Leaves out intervals, which no column of ours holds, and on which the library panics.
fn readable(column: &TypePtr) -> Option<TypePtr> {
    let Type::GroupType { basic_info, fields } = &**column else {
        return (column.get_basic_info().converted_type() != ConvertedType::INTERVAL).then(|| column.clone());
    };
    let fields: Vec<_> = fields.iter().filter_map(readable).collect();
    (!fields.is_empty()).then(|| Type::GroupType { basic_info: basic_info.clone(), fields }.into())
}
