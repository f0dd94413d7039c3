//! Translates between a model's rows and the catalog's slots.

use standin_core::ProductId;

use super::{Slot, catalog::Catalog};
use crate::ModelRow;

pub(crate) struct Binding {
    /// By row.
    slots: Vec<Option<Slot>>,
    /// By slot.
    rows: Vec<Option<ModelRow>>,
}

impl Binding {
    pub fn new(model_ids: &[ProductId], catalog: &Catalog) -> Self {
        let slots: Vec<_> = model_ids.iter().map(|id| catalog.slot(id)).collect();
        let mut rows = vec![None; catalog.len()];
        for (row, slot) in (0..).zip(&slots) {
            if let Some(slot) = slot {
                rows[slot.index()] = Some(ModelRow(row));
            }
        }
        Self { slots, rows }
    }

    /// Takes in the slots that the catalog has gained since the last call.
    pub fn catch_up(&mut self, model_ids: &[ProductId], catalog: &Catalog) {
        for slot in (self.rows.len()..catalog.len()).map(Slot::new) {
            let row = model_ids.binary_search(&catalog[slot].id).ok();
            self.rows.push(row.map(|row| ModelRow(row as u32)));
            if let Some(row) = row {
                self.slots[row] = Some(slot);
            }
        }
    }

    pub fn slot(&self, row: ModelRow) -> Option<Slot> {
        self.slots[row.0 as usize]
    }

    /// `None` for a product that is newer than the model.
    pub fn row(&self, slot: Slot) -> Option<ModelRow> {
        self.rows.get(slot.index()).copied().flatten()
    }
}
