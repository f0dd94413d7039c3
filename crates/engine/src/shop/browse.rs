//! Looking at the shop's state: products by title, stores, rules and sizes.

use itertools::Itertools;
use standin_core::{Product, ProductId, Status, StoreId, input::Rule};
use standin_needs::Needs;

use super::{QueryError, Shop, filter::Filter};

pub struct Listing<'a> {
    pub product: &'a Product,
    pub price: Option<f64>,
    pub available: bool,
    pub needs: &'a Needs,
}

impl Shop {
    /// The product whose id is `text`, then by id those whose title holds every word of it.
    pub fn search(&self, text: &str, store_id: Option<&str>, count: usize) -> Result<Vec<Listing<'_>>, QueryError> {
        let filter = Filter::in_store(self, store_id)?;
        let words: Vec<_> = text.split_whitespace().map(str::to_lowercase).collect();
        let matches = |product: &Product| {
            let title = product.text().unwrap_or_default().to_lowercase();
            product.status != Status::Deleted && words.iter().all(|word| title.contains(word))
        };
        let by_title =
            self.catalog.iter().filter(|(_, product)| matches(product)).map(|(slot, product)| (&product.id, slot));
        let slots = self.catalog.find(text).into_iter().chain(by_title.k_smallest(count).map(|(_, slot)| slot));
        let listing = |slot| Listing {
            product: &self.catalog[slot],
            price: filter.price(slot),
            available: filter.allows(slot),
            needs: self.catalog.needs.of(slot),
        };
        Ok(slots.unique().take(count).map(listing).collect())
    }

    pub fn products(&self) -> impl Iterator<Item = &Product> {
        self.catalog.iter().map(|(_, product)| product).filter(|product| product.status != Status::Deleted)
    }

    pub fn store_ids(&self) -> Vec<&StoreId> {
        self.stock.store_ids().sorted().collect()
    }

    /// Every pin and block, ascending by the two ids.
    pub fn rules(&self) -> Vec<(&ProductId, &ProductId, Rule)> {
        let id = |slot| &self.catalog[slot].id;
        let by_product = self.rules.iter().sorted_by_key(|&(&product, _)| id(product));
        by_product
            .flat_map(|(&product, rules)| rules.iter().map(move |&(other, rule)| (id(product), id(other), rule)))
            .collect()
    }

    pub fn shopper_count(&self) -> usize {
        self.histories.len()
    }

    /// How many products are newer than the substitute model, if one serves.
    pub fn cold_start_count(&self) -> Option<usize> {
        Some(self.substitutes.as_ref()?.cold_start_count())
    }
}
