//! A row in our columns, still as text that can be changed.

use std::borrow::Cow;

use compact_str::CompactString;
use itertools::Itertools;
use standin_core::input::{Column, Row, attribute_entries};

use crate::{
    formats::{Cells, Gap},
    layout::Layout,
};

pub struct Draft<'a> {
    /// `None` is a null.
    cells: Vec<(Column, Option<Cow<'a, str>>)>,
    /// What became of the row's order, where that does not stand in the row itself.
    pub order_state: Option<CompactString>,
}

impl<'a> Draft<'a> {
    pub fn new(layout: &Layout, cells: &'a Cells) -> Self {
        let present = layout
            .cells
            .iter()
            .map(|&(column, at)| (column, cells.get(at)))
            .filter(|(_, cell)| *cell != Err(Gap::Absent));
        let mut draft = Self { cells: Vec::with_capacity(layout.cells.len() + 2), order_state: None };
        draft.cells.extend(present.map(|(column, cell)| (column, cell.ok().map(Cow::from))));
        if !layout.category_levels.is_empty() {
            let levels = layout.category_levels.iter().map(|&position| cells.text(Some(position)));
            let path = [draft.get(Column::Category)].into_iter().chain(levels);
            let path = path.filter(|name| !name.is_empty() && *name != "(not set)").join(" > ");
            draft.set(Column::Category, path);
        }
        for (name, position) in &layout.attributes {
            if let Ok(value) = cells.get(*position) {
                draft.add_attribute(name, value);
            }
        }
        draft
    }

    /// Even a blank one makes the cell present, so that the stored attributes are replaced.
    pub fn add_attribute(&mut self, name: &str, values: &str) {
        self.set(Column::Attributes, self.get(Column::Attributes).to_owned() + &attribute_entries(name, values));
    }

    /// Fills a cell that the file has left blank. An absent or null one stays as it is.
    pub fn fill_blank(&mut self, column: Column, text: &'a str) {
        if self.cells.iter().any(|(own, cell)| *own == column && cell.as_deref() == Some("")) {
            self.set(column, text);
        }
    }

    /// Blank if the cell is absent or null.
    pub fn get(&self, column: Column) -> &str {
        self.cells.iter().find(|(own, _)| *own == column).and_then(|(_, text)| text.as_deref()).unwrap_or_default()
    }

    pub fn set(&mut self, column: Column, text: impl Into<Cow<'a, str>>) {
        self.remove(column);
        self.cells.push((column, Some(text.into())));
    }

    /// Changes a filled cell. An absent one stays absent, and so keeps the stored value.
    pub fn change(&mut self, column: Column, change: impl FnOnce(&str) -> String) {
        if !self.get(column).is_empty() {
            self.set(column, change(self.get(column)));
        }
    }

    /// Fills a blank cell.
    pub fn inherit(&mut self, column: Column, text: &str) {
        if self.get(column).is_empty() && !text.is_empty() {
            self.set(column, text.to_owned());
        }
    }

    pub fn remove(&mut self, column: Column) {
        self.cells.retain(|(own, _)| *own != column);
    }

    /// Lets `change` replace each filled cell.
    pub fn rewrite<E>(&mut self, mut change: impl FnMut(Column, &str) -> Result<Option<String>, E>) -> Result<(), E> {
        for (column, cell) in &mut self.cells {
            if let Some(text) = cell.as_mut().filter(|text| !text.is_empty())
                && let Some(changed) = change(*column, text)?
            {
                *text = changed.into();
            }
        }
        Ok(())
    }

    pub fn row(&self) -> Row<'_> {
        self.cells.iter().map(|(column, text)| (*column, text.as_deref())).collect()
    }
}
