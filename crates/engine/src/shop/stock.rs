//! What each store has, how much of it and at which price, in a little over six bytes for each store and product.

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexSet;
use standin_core::StoreId;

use super::Slot;

const SLOTS_PER_PAGE: usize = 64;

#[derive(Default)]
pub(crate) struct Stock {
    stores: HashMap<StoreId, StoreStock>,
    /// For each product, how many stores have it.
    stores_with: Vec<u32>,
    /// The products that a feed has named and that no store has.
    out_everywhere: FixedBitSet,
    /// The bits of every price seen. Stores share few prices, so they keep four-byte positions in this set.
    prices: IndexSet<u64, RandomState>,
    /// How often `out_everywhere` has changed.
    availability_edits: u64,
    /// Updates of the feed that names no store, whose prices show in every store.
    shop_wide_edits: u64,
}

#[derive(Default)]
pub(crate) struct StoreStock {
    in_stock: FixedBitSet,
    /// One more than a position in `prices`, or zero.
    prices: Paged<u32>,
    /// Zero where the feed does not count, or counts more than this can hold.
    packs: Paged<u16>,
    edits: u64,
}

/// A number for each slot. A page exists only if a number on it was set to more than zero.
#[derive(Default)]
struct Paged<T>(Vec<Option<Box<[T; SLOTS_PER_PAGE]>>>);

impl<T: Copy + Default + PartialEq> Paged<T> {
    fn set(&mut self, index: usize, value: T) {
        let page = index / SLOTS_PER_PAGE;
        if value != T::default() {
            self.0.resize(self.0.len().max(page + 1), None);
            self.0[page].get_or_insert_with(|| Box::new([T::default(); SLOTS_PER_PAGE]));
        }
        if let Some(Some(page)) = self.0.get_mut(page) {
            page[index % SLOTS_PER_PAGE] = value;
        }
    }

    /// `None` for zero.
    fn get(&self, index: usize) -> Option<T> {
        let page = self.0.get(index / SLOTS_PER_PAGE)?.as_ref()?;
        Some(page[index % SLOTS_PER_PAGE]).filter(|&value| value != T::default())
    }
}

impl Stock {
    pub fn set(&mut self, store_id: StoreId, slot: Slot, in_stock: bool, packs: Option<i32>, price: Option<f64>) {
        self.shop_wide_edits += u64::from(store_id.is_empty());
        let (store, slot) = (self.stores.entry(store_id).or_default(), slot.index());
        store.edits += 1;
        store.in_stock.grow(slot + 1);
        self.stores_with.resize(self.stores_with.len().max(slot + 1), 0);
        let count = &mut self.stores_with[slot];
        *count = *count + u32::from(in_stock) - u32::from(store.in_stock[slot]);
        store.in_stock.set(slot, in_stock);
        self.out_everywhere.grow(slot + 1);
        self.availability_edits += u64::from(self.out_everywhere[slot] != (*count == 0));
        self.out_everywhere.set(slot, *count == 0);
        store.prices.set(slot, price.map_or(0, |price| self.prices.insert_full(price.to_bits()).0 as u32 + 1));
        store.packs.set(slot, packs.and_then(|packs| packs.try_into().ok()).unwrap_or(0));
    }

    pub fn store(&self, store_id: &str) -> Option<&StoreStock> {
        self.stores.get(store_id)
    }

    /// Counts the updates that a query in this store can notice, or else one that names no store.
    pub fn edits(&self, store_id: Option<&str>) -> u64 {
        let store = store_id.and_then(|id| self.store(id));
        self.shop_wide_edits + store.map_or(self.availability_edits, |store| store.edits)
    }

    pub fn store_ids(&self) -> impl Iterator<Item = &StoreId> {
        self.stores.keys().filter(|store_id| !store_id.is_empty())
    }

    /// A product that no feed has named is not out of stock.
    pub fn is_out_everywhere(&self, slot: Slot) -> bool {
        self.out_everywhere.contains(slot.index())
    }

    pub fn price(&self, store: &StoreStock, slot: Slot) -> Option<f64> {
        Some(f64::from_bits(self.prices[store.prices.get(slot.index())? as usize - 1]))
    }
}

impl StoreStock {
    pub fn has(&self, slot: Slot) -> bool {
        self.in_stock.contains(slot.index())
    }

    /// How many packs it is known to hold.
    pub fn packs(&self, slot: Slot) -> Option<u32> {
        self.packs.get(slot.index()).map(u32::from)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.in_stock.ones().map(Slot::new)
    }
}
