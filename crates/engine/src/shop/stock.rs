//! What each store has, and at which price, in a little over four bytes for each store and product.

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexSet;
use standin_core::StoreId;

use super::Slot;

const PRICES_PER_PAGE: usize = 64;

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
    /// One more than a position in `prices`, or zero. A page exists only if the store has a price on it.
    price_pages: Vec<Option<Box<[u32; PRICES_PER_PAGE]>>>,
    edits: u64,
}

impl Stock {
    pub fn set(&mut self, store_id: StoreId, slot: Slot, in_stock: bool, price: Option<f64>) {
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

        let page = slot / PRICES_PER_PAGE;
        if price.is_some() {
            store.price_pages.resize(store.price_pages.len().max(page + 1), None);
            store.price_pages[page].get_or_insert_with(|| Box::new([0; PRICES_PER_PAGE]));
        }
        if let Some(Some(page)) = store.price_pages.get_mut(page) {
            page[slot % PRICES_PER_PAGE] =
                price.map_or(0, |price| self.prices.insert_full(price.to_bits()).0 as u32 + 1);
        }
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
        let page = store.price_pages.get(slot.index() / PRICES_PER_PAGE)?.as_ref()?;
        Some(f64::from_bits(self.prices[page[slot.index() % PRICES_PER_PAGE].checked_sub(1)? as usize]))
    }
}

impl StoreStock {
    pub fn has(&self, slot: Slot) -> bool {
        self.in_stock.contains(slot.index())
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.in_stock.ones().map(Slot::new)
    }
}
