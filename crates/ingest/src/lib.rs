//! Reads a shop's files, as its systems wrote them, as validated records.
//!
//! A file in any of the `formats` is a table of text. Its `layout` says which cell is which column. A row is then
//! drafted in our columns, adjusted if it is from one of the known `exports`, tidied, and parsed by `core`.

mod draft;
mod error;
mod event_types;
mod exports;
mod files;
mod formats;
mod implied_catalog;
mod importer;
mod joins;
mod layout;
mod notation;
mod options;
mod reading;
mod row_counts;
mod summary;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use error::{IngestError, Problem};
pub use importer::{Importer, Sink};
pub use options::ReadOptions;
pub use summary::{FileSummary, Summary};
