//! A row in our columns, still as text that can be changed.

use std::borrow::Cow;

use itertools::Itertools;
use standin_core::input::{Column, Row};

use crate::{
    formats::{Cells, Gap},
    layout::Layout,
};

/// `None` is a null.
pub struct Draft<'a>(Vec<(Column, Option<Cow<'a, str>>)>);

impl<'a> Draft<'a> {
    pub fn new(layout: &Layout, cells: &'a Cells) -> Self {
        let present = layout
            .cells
            .iter()
            .map(|&(column, at)| (column, cells.get(at)))
            .filter(|(_, cell)| *cell != Err(Gap::Absent));
        let mut draft = Self(Vec::with_capacity(layout.cells.len() + 2));
        draft.0.extend(present.map(|(column, cell)| (column, cell.ok().map(Cow::from))));
        if !layout.category_levels.is_empty() {
            let levels = layout.category_levels.iter().map(|&position| cells.text(Some(position)));
            let path = [draft.get(Column::Category)].into_iter().chain(levels);
            let path = path.filter(|name| !name.is_empty() && *name != "(not set)").join(" > ");
            draft.set(Column::Category, path);
        }
        draft
    }

    /// Blank if the cell is absent or null.
    pub fn get(&self, column: Column) -> &str {
        self.0.iter().find(|(own, _)| *own == column).and_then(|(_, text)| text.as_deref()).unwrap_or_default()
    }

    pub fn set(&mut self, column: Column, text: impl Into<Cow<'a, str>>) {
        self.remove(column);
        self.0.push((column, Some(text.into())));
    }

    /// Fills a blank cell.
    pub fn inherit(&mut self, column: Column, text: &str) {
        if self.get(column).is_empty() && !text.is_empty() {
            self.set(column, text.to_owned());
        }
    }

    pub fn remove(&mut self, column: Column) {
        self.0.retain(|(own, _)| *own != column);
    }

    /// Lets `change` replace each filled cell.
    pub fn rewrite<E>(&mut self, mut change: impl FnMut(Column, &str) -> Result<Option<String>, E>) -> Result<(), E> {
        for (column, cell) in &mut self.0 {
            if let Some(text) = cell.as_mut().filter(|text| !text.is_empty())
                && let Some(changed) = change(*column, text)?
            {
                *text = changed.into();
            }
        }
        Ok(())
    }

    pub fn row(&self) -> Row<'_> {
        self.0.iter().map(|(column, text)| (*column, text.as_deref())).collect()
    }
}
