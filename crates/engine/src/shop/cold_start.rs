//! Cold start: products that are newer than the model. They are matched by words, brand and category, in an exact scan.

use foldhash::HashMap;
use standin_core::{Product, Status, model::Content};

use super::Slot;
use crate::content::Description;

#[derive(Default)]
pub(super) struct ColdStartProducts(HashMap<Slot, Description<'static>>);

impl ColdStartProducts {
    /// Says whether that changed anything.
    pub fn update(&mut self, slot: Slot, product: &Product, content: &Content) -> bool {
        let new =
            (product.status != Status::Deleted && product.has_content()).then(|| Description::new(product, content));
        let changed = self.0.get(&slot) != new.as_ref();
        match new {
            Some(description) => self.0.insert(slot, description),
            None => self.0.remove(&slot),
        };
        changed
    }

    pub fn get(&self, slot: Slot) -> Option<&Description<'static>> {
        self.0.get(&slot)
    }

    pub fn similarities<'a>(&'a self, to: &'a Description) -> impl Iterator<Item = (Slot, f32)> + 'a {
        self.0.iter().map(|(&slot, description)| (slot, description.similarity(to)))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
