//! What a shop sends in, by file or by request: columns of text, and the validated records they become.

mod columns;
mod need_rule;
mod records;
mod row;

pub use columns::{Column, RecordKind};
pub use need_rule::{NeedRule, NeedSort};
pub use records::{Authority, Edge, Event, EventKind, Feedback, Origin, Pair, ProductPatch, Record, Rule, StockUpdate};
pub use row::{BadValue, Row, attribute_entries, cell_text, parse_flag, parse_time};
