//! The active link model beside the live histories, with a cache of what it derives from each.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use quick_cache::{Weighter, sync::Cache};
use standin_core::{History, ModelVersion, ShopperKey};

use super::{
    Effort, QueryError,
    binding::Binding,
    catalog::{Catalog, Slot},
};
use crate::links::{DEPTHS, Predictor, Profile};

const CACHE_BYTES: u64 = 256 << 20;

pub struct LiveLinks {
    pub(super) version: ModelVersion,
    predictor: Arc<Predictor>,
    /// Only the published models have these.
    learned_vectors: HashMap<ShopperKey, Vec<f32>>,
    binding: Binding,
    new_shopper: Arc<Shopper>,
    cache: Cache<ShopperKey, Arc<Shopper>, ShopperBytes>,
}

type Likely = Box<[(Slot, f32)]>;

pub(super) struct Shopper {
    pub profile: Profile,
    likely: [OnceLock<Likely>; DEPTHS.len()],
}

#[derive(Clone)]
struct ShopperBytes;

impl Weighter<ShopperKey, Arc<Shopper>> for ShopperBytes {
    fn weight(&self, _: &ShopperKey, shopper: &Arc<Shopper>) -> u64 {
        shopper.profile.bytes() as u64
    }
}

impl Shopper {
    fn new(profile: Profile) -> Arc<Self> {
        Arc::new(Self { profile, likely: Default::default() })
    }
}

impl LiveLinks {
    pub(super) fn new(
        version: ModelVersion,
        predictor: Arc<Predictor>,
        learned_vectors: HashMap<ShopperKey, Vec<f32>>,
        catalog: &Catalog,
    ) -> Self {
        Self {
            version,
            binding: Binding::new(&predictor.model().products, catalog),
            new_shopper: Shopper::new(predictor.profile(&History::default(), None)),
            cache: Cache::with_weighter(20_000, CACHE_BYTES, ShopperBytes),
            learned_vectors,
            predictor,
        }
    }

    pub(super) fn catch_up(&mut self, catalog: &Catalog) {
        self.binding.catch_up(&self.predictor.model().products, catalog);
    }

    pub(super) fn history_changed(&mut self, shopper: &ShopperKey, still_known: bool) {
        self.cache.remove(shopper);
        if !still_known {
            self.learned_vectors.remove(shopper);
        }
    }

    /// Products that are newer than the model are numbered after its own.
    fn number(&self, slot: Slot) -> u32 {
        self.binding.position(slot).unwrap_or(self.predictor.model().products.len() as u32 + slot)
    }

    fn slot(&self, number: u32) -> Option<Slot> {
        number.checked_sub(self.predictor.model().products.len() as u32).or_else(|| self.binding.slot(number))
    }

    pub(super) fn shopper(
        &self,
        known: Option<(ShopperKey, &History)>,
        effort: Effort,
    ) -> Result<Arc<Shopper>, QueryError> {
        let Some((key, history)) = known else { return Ok(self.new_shopper.clone()) };
        if let Some(shopper) = self.cache.get(&key) {
            return Ok(shopper);
        }
        effort.allow_work()?;
        // In the model's order, so that sums over a history round alike on every replica.
        let numbered = |order: &[Slot]| itertools::sorted(order.iter().map(|&slot| self.number(slot)));
        let history = History { orders: history.orders.iter().map(numbered).collect(), times: history.times.clone() };
        let shopper = Shopper::new(self.predictor.profile(&history, self.learned_vectors.get(&key).map(Vec::as_slice)));
        self.cache.insert(key, shopper.clone());
        Ok(shopper)
    }

    pub(super) fn has_bought(&self, shopper: &Shopper, slot: Slot) -> bool {
        shopper.profile.has_bought(self.number(slot))
    }

    fn numbers(&self, slots: &[Slot]) -> Vec<u32> {
        slots.iter().map(|&slot| self.number(slot)).collect()
    }

    pub(super) fn probabilities(&self, shopper: &Shopper, slots: &[Slot]) -> Vec<f32> {
        self.predictor.probabilities(&shopper.profile, &self.numbers(slots))
    }

    pub(super) fn rough_scores(&self, shopper: &Shopper, slots: &[Slot]) -> Vec<f32> {
        self.predictor.rough_scores(&shopper.profile, &self.numbers(slots))
    }

    /// Likeliest first. `level` counts in [`DEPTHS`].
    pub(super) fn likely<'a>(
        &self,
        shopper: &'a Shopper,
        level: usize,
        catalog: &Catalog,
        effort: Effort,
    ) -> Result<&'a [(Slot, f32)], QueryError> {
        effort.get_or_compute(&shopper.likely[level], || {
            let scored = self.predictor.likely(&shopper.profile, DEPTHS[level]).into_iter();
            let mut likely: Box<[_]> =
                scored.filter_map(|(number, chance)| Some((self.slot(number)?, chance))).collect();
            likely.sort_by(|a, b| catalog.best_first(*a, *b));
            likely
        })
    }
}
