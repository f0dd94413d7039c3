//! Finds a table's header, which need not be its first row.

use std::ops::ControlFlow;

use super::{Cells, Fault, RowSource};
use crate::ReadOptions;

/// How many rows may stand above a header, such as a report's title.
const MAX_TITLE_ROWS: usize = 20;

pub(super) struct Header {
    /// How many columns it names.
    pub known: usize,
    pub line: u64,
    pub names: Vec<String>,
}

/// The header among a table's first rows: the one that names the most columns.
pub(super) fn find_header(rows: &dyn RowSource, options: &ReadOptions) -> Result<Option<Header>, Fault> {
    let (mut best, mut seen) = (None::<Header>, 0);
    let outcome = rows.visit(&mut |line, cells| {
        let names = cells.map(Cells::names).unwrap_or_default();
        let known = crate::layout::known_columns(&names, options);
        if best.as_ref().is_none_or(|best| known > best.known) {
            best = Some(Header { known, line, names });
        }
        seen += 1;
        if seen < MAX_TITLE_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    // A fault below the header is reported when the rows are read.
    if best.as_ref().is_some_and(|best| best.known > 0) { Ok(best) } else { outcome.map(|()| best) }
}
