//! Translates between a model's product numbers and the catalog's slots.

use standin_core::ProductId;

use super::catalog::{Catalog, Slot};

pub(crate) struct Binding {
    slots: Vec<Option<Slot>>,
    positions: Vec<Option<u32>>,
}

impl Binding {
    pub fn new(model_ids: &[ProductId], catalog: &Catalog) -> Self {
        let slots: Vec<_> = model_ids.iter().map(|id| catalog.slot(id)).collect();
        let mut positions = vec![None; catalog.len()];
        (0..)
            .zip(&slots)
            .filter_map(|(at, slot)| Some((at, (*slot)?)))
            .for_each(|(at, slot)| positions[slot as usize] = Some(at));
        Self { slots, positions }
    }

    /// Takes in the slots that the catalog has gained since the last call.
    pub fn catch_up(&mut self, model_ids: &[ProductId], catalog: &Catalog) {
        for slot in self.positions.len() as Slot..catalog.len() as Slot {
            let position = model_ids.binary_search(&catalog[slot].id).ok();
            self.positions.push(position.map(|position| position as u32));
            position.into_iter().for_each(|position| self.slots[position] = Some(slot));
        }
    }

    pub fn slot(&self, position: u32) -> Option<Slot> {
        self.slots[position as usize]
    }

    /// `None` for a product that is newer than the model.
    pub fn position(&self, slot: Slot) -> Option<u32> {
        self.positions.get(slot as usize).copied().flatten()
    }
}
