//! Every file format as a table of text, which can be read any number of times and is never held in memory.

mod bytes;
mod delimited;
mod header;
mod json_lines;
mod names;
mod objects;
mod open;
mod parquet;
mod parquet_values;
mod table;
mod workbook;
mod xml;

use header::{Header, find_header};
pub use names::{Format, visible_entries};
pub use open::open;
pub use parquet::holds_parts;
pub use table::{BINARY, Cells, Gap, Table};
use table::{Fault, Opened, RowSource, Visitor, located, unlocated};
