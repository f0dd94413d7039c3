//! What a shop sends in, by file or by request: columns of text, and the validated records they become.

mod columns;
mod records;
mod row;

pub use columns::{Column, RecordKind};
pub use records::{Authority, Edge, Event, EventKind, Feedback, Origin, Pair, ProductPatch, Record, Rule, StockUpdate};
pub use row::{BadValue, Row, cell_text, parse_time};
