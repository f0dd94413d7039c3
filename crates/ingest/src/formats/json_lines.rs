//! One JSON object a line.

use std::{
    io::{BufRead, BufReader, ErrorKind, Read},
    path::Path,
};

use super::{
    Fault,
    bytes::{MAX_ROW_BYTES, TextFile},
    objects::{ObjectSource, ObjectVisitor},
    unlocated,
};
use crate::{Problem, ReadOptions, error::BadRow};

pub(super) struct JsonLines(TextFile);

impl JsonLines {
    pub fn new(path: &Path, options: &ReadOptions) -> Self {
        Self(TextFile::new(path, options))
    }
}

impl ObjectSource for JsonLines {
    fn visit(&self, visitor: &mut ObjectVisitor) -> Result<(), Fault> {
        let mut reader = BufReader::new(self.0.open().map_err(unlocated)?).take(MAX_ROW_BYTES);
        let mut text = String::new();
        for line in 1.. {
            text.clear();
            let fault = |problem| Err((problem, Some(line)));
            match reader.read_line(&mut text) {
                _ if reader.limit() == 0 => return fault(Problem::RowTooLong),
                Err(cause) if cause.kind() == ErrorKind::InvalidData => return fault(self.0.not_text()),
                Err(cause) => return Err(unlocated(cause)),
                Ok(0) => break,
                Ok(_) if text.trim().is_empty() => continue,
                Ok(_) => self.0.check(&text).or_else(fault)?,
            }
            reader.set_limit(MAX_ROW_BYTES);
            if visitor(line, serde_json::from_str(text.trim_end()).map_err(|cause| BadRow::Json(cause.to_string())))
                .is_break()
            {
                break;
            }
        }
        Ok(())
    }
}
