//! The live catalog, by slot.

use std::cmp::Ordering;

use compact_str::CompactString;
use fixedbitset::FixedBitSet;
use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexSet;
use standin_core::{PackContents, Product, ProductId, Status, input::NeedRule};

use super::{Slot, needs_index::NeedsIndex};
use crate::prefetch::prefetch;

#[derive(Default)]
pub(crate) struct Catalog {
    ids: IndexSet<ProductId, RandomState>,
    products: Vec<Product>,
    contents: Vec<PackContents>,
    pub needs: NeedsIndex,
    /// A query passes over hundreds of products for each that it gives, and this saves it reading them.
    is_grouped: FixedBitSet,
    /// How many products have each tag.
    tags: HashMap<CompactString, u32>,
    groups: HashMap<CompactString, Vec<Slot>>,
}

impl Catalog {
    pub fn len(&self) -> usize {
        self.products.len()
    }

    /// Stock and rules may name an id that is no product. It gets a slot all the same, as a deleted one.
    pub fn slot_for(&mut self, id: &ProductId) -> Slot {
        self.slot(id).unwrap_or_else(|| {
            self.products.push(Product { id: id.clone(), status: Status::Deleted, ..Product::default() });
            self.contents.push(PackContents::default());
            Slot::new(self.ids.insert_full(id.clone()).0)
        })
    }

    pub fn slot(&self, id: &str) -> Option<Slot> {
        self.ids.get_index_of(id).map(Slot::new)
    }

    /// Like [`Catalog::slot`], but not for deleted products or for groups.
    pub fn find(&self, id: &str) -> Option<Slot> {
        self.slot(id).filter(|&slot| self[slot].status != Status::Deleted && !self.is_only_a_group(slot))
    }

    /// An event that names a group, as views of a product's page often do, makes a product without content of that id.
    pub fn is_only_a_group(&self, slot: Slot) -> bool {
        let product = &self[slot];
        product.is_bare() && !self.group(&product.id).is_empty()
    }

    /// The product of this id, and the variants of the group of this id.
    pub fn named(&self, id: &str) -> impl Iterator<Item = Slot> {
        self.slot(id).into_iter().chain(self.group(id).iter().copied())
    }

    pub fn contents(&self, slot: Slot) -> PackContents {
        self.contents[slot.index()]
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.get(tag).is_some_and(|&count| count > 0)
    }

    /// Ascending by id.
    pub fn group(&self, group_id: &str) -> &[Slot] {
        self.groups.get(group_id).map_or(&[], Vec::as_slice)
    }

    pub fn is_grouped(&self, slot: Slot) -> bool {
        self.is_grouped.contains(slot.index())
    }

    /// The product's group, itself included; empty if it has none.
    pub fn variants(&self, slot: Slot) -> &[Slot] {
        if self.is_grouped(slot)
            && let Some(group_id) = &self[slot].group_id
        {
            return self.group(group_id);
        }
        &[]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Product)> {
        (0..).map(Slot::new).zip(&self.products)
    }

    /// Starts loading what a filter and a reply will read of these products.
    pub fn warm_up(&self, slots: impl Iterator<Item = Slot> + Clone) {
        for slot in slots.clone() {
            prefetch(&self[slot]);
            prefetch(&self.contents[slot.index()]);
        }
        for slot in slots {
            prefetch(self.needs.of(slot));
            prefetch(self[slot].title.as_deref().unwrap_or_default());
        }
    }

    /// Puts the higher score first. Slots differ between replicas, so ties break by id.
    pub fn best_first(&self, a: (Slot, f32), b: (Slot, f32)) -> Ordering {
        b.1.total_cmp(&a.1).then_with(|| self[a.0].id.cmp(&self[b.0].id))
    }

    /// Yields the best first, and sorts only as far as it is read.
    pub fn in_order(&self, mut scored: Vec<(Slot, f32)>) -> impl Iterator<Item = (Slot, f32)> {
        let (mut given, mut sorted) = (0, 0);
        std::iter::from_fn(move || {
            if given == sorted {
                let rest = &mut scored[sorted..];
                let step = (3 * sorted + 64).min(rest.len());
                if step < rest.len() {
                    rest.select_nth_unstable_by(step, |a, b| self.best_first(*a, *b));
                }
                rest[..step].sort_unstable_by(|a, b| self.best_first(*a, *b));
                sorted += step;
            }
            let next = *scored.get(given)?;
            given += 1;
            Some(next)
        })
    }

    pub fn set_need_rules(&mut self, rules: &[NeedRule]) {
        self.needs = NeedsIndex::new(rules, &self.products);
        self.contents =
            self.iter().map(|(slot, product)| PackContents::of(product, self.needs.of(slot).states_capacity)).collect();
    }

    /// Says whether that can change which products are retrieved for another.
    pub fn replace(&mut self, slot: Slot, product: Product) -> bool {
        let needs_changed = self.needs.update(slot, &product);
        self.contents[slot.index()] = PackContents::of(&product, self.needs.of(slot).states_capacity);
        self.is_grouped.grow(self.products.len());
        self.is_grouped.set(slot.index(), product.group_id.is_some());
        let old = std::mem::replace(&mut self.products[slot.index()], product);
        let new = &self.products[slot.index()];
        old.tags.iter().flatten().for_each(|tag| *self.tags.entry(tag.clone()).or_default() -= 1);
        new.tags.iter().flatten().for_each(|tag| *self.tags.entry(tag.clone()).or_default() += 1);
        if let Some(members) = old.group_id.as_ref().and_then(|group_id| self.groups.get_mut(group_id)) {
            members.retain(|&member| member != slot);
        }
        if let Some(group_id) = &new.group_id {
            let members = self.groups.entry(group_id.clone()).or_default();
            members.insert(members.partition_point(|&member| self.products[member.index()].id < new.id), slot);
        }
        // Lists leave out the model's products that have no slot, and a deleted one may just have got its own.
        needs_changed || old.status == Status::Deleted
    }
}

impl std::ops::Index<Slot> for Catalog {
    type Output = Product;

    fn index(&self, slot: Slot) -> &Product {
        &self.products[slot.index()]
    }
}
