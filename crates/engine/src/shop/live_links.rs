//! The active link model beside the live histories, with a cache of what it derives from each.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use quick_cache::{Weighter, sync::Cache};
use standin_core::{History, ModelVersion, ShopperKey};

use super::{CachePolicy, QueryError, Slot, binding::Binding, catalog::Catalog};
use crate::{
    ModelRow,
    links::{DEPTHS, Predictor, UserState},
};

const CACHE_BYTES: u64 = 256 << 20;

pub struct LiveLinks {
    pub(super) version: ModelVersion,
    predictor: Arc<Predictor>,
    /// Only the published models have these.
    learned_vectors: HashMap<ShopperKey, Vec<f32>>,
    binding: Binding,
    new_shopper: Arc<CachedShopper>,
    cache: Cache<ShopperKey, Arc<CachedShopper>, ShopperBytes>,
}

type Likely = Box<[(Slot, f32)]>;

pub(super) struct CachedShopper {
    pub state: UserState,
    likely: [OnceLock<Likely>; DEPTHS.len()],
}

#[derive(Clone)]
struct ShopperBytes;

impl Weighter<ShopperKey, Arc<CachedShopper>> for ShopperBytes {
    fn weight(&self, _: &ShopperKey, shopper: &Arc<CachedShopper>) -> u64 {
        shopper.state.bytes() as u64
    }
}

impl CachedShopper {
    fn new(state: UserState) -> Arc<Self> {
        Arc::new(Self { state, likely: Default::default() })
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
            new_shopper: CachedShopper::new(predictor.user_state(&History::default(), None)),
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

    /// Products that are newer than the model get rows after its own.
    fn row(&self, slot: Slot) -> ModelRow {
        self.binding.row(slot).unwrap_or(ModelRow((self.predictor.model().products.len() + slot.index()) as u32))
    }

    fn slot(&self, row: ModelRow) -> Option<Slot> {
        match (row.0 as usize).checked_sub(self.predictor.model().products.len()) {
            Some(index) => Some(Slot::new(index)),
            None => self.binding.slot(row),
        }
    }

    pub(super) fn shopper(
        &self,
        known: Option<(ShopperKey, &History<Slot>)>,
        policy: CachePolicy,
    ) -> Result<Arc<CachedShopper>, QueryError> {
        let Some((key, history)) = known else { return Ok(self.new_shopper.clone()) };
        if let Some(shopper) = self.cache.get(&key) {
            return Ok(shopper);
        }
        policy.allow_work()?;
        // In the model's order, so that sums over a history round alike on every replica.
        let history = history.renumbered(|slot| self.row(slot));
        let shopper =
            CachedShopper::new(self.predictor.user_state(&history, self.learned_vectors.get(&key).map(Vec::as_slice)));
        self.cache.insert(key, shopper.clone());
        Ok(shopper)
    }

    pub(super) fn has_bought(&self, shopper: &CachedShopper, slot: Slot) -> bool {
        shopper.state.has_bought(self.row(slot))
    }

    fn rows(&self, slots: &[Slot]) -> Vec<ModelRow> {
        slots.iter().map(|&slot| self.row(slot)).collect()
    }

    pub(super) fn probabilities(&self, shopper: &CachedShopper, slots: &[Slot]) -> Vec<f32> {
        self.predictor.probabilities(&shopper.state, &self.rows(slots))
    }

    pub(super) fn retrieval_scores(&self, shopper: &CachedShopper, slots: &[Slot]) -> Vec<f32> {
        self.predictor.retrieval_scores(&shopper.state, &self.rows(slots))
    }

    /// Likeliest first. `level` counts in [`DEPTHS`].
    pub(super) fn likely<'a>(
        &self,
        shopper: &'a CachedShopper,
        level: usize,
        catalog: &Catalog,
        policy: CachePolicy,
    ) -> Result<&'a [(Slot, f32)], QueryError> {
        policy.get_or_compute(&shopper.likely[level], || {
            let scored = self.predictor.likely(&shopper.state, DEPTHS[level]).into_iter();
            let mut likely: Box<[_]> = scored.filter_map(|(row, chance)| Some((self.slot(row)?, chance))).collect();
            likely.sort_by(|a, b| catalog.best_first(*a, *b));
            likely
        })
    }
}
