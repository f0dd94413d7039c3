//! The active substitute model beside the live catalog: each product's ranked list, unfiltered and cached.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use foldhash::{HashMap, HashSet};
use quick_cache::{Weighter, sync::Cache};
use standin_core::ModelVersion;
use standin_needs::Name;

use super::{
    CachePolicy, QueryError, Slot,
    binding::Binding,
    catalog::Catalog,
    cold_start::ColdStartProducts,
    keepers::{ADDED_KEEPERS, Demand},
};
use crate::{
    ModelRow,
    content::Description,
    substitutes::{Ranked, Reason, SubstituteRanker},
};

const CACHE_BYTES: u64 = 512 << 20;
const LIST_LENGTH: usize = 256;
const NEARBY: usize = 400;
/// How many cold-start products a list considers, and how many of the model's products their own list starts from.
const CONTENT_MATCHES: usize = 100;
/// A new product takes over the list of a trained one that is at least this like it, as far as they are alike.
const MIN_ANCHOR_SIMILARITY: f32 = 0.6;

const COMMON_NEED_FROM: usize = 300;
const MAX_SCANNED_KEEPERS: usize = 20_000;
const MIN_NEARBY_KEEPERS: usize = 3;
const NEARBY_KEEPER_POOL: usize = 64;

/// What a keeper gains by the words of the best look-alike, beside its affinity to the query.
const KIND_WEIGHT: f32 = 4.0;

static INSTANCES: AtomicU64 = AtomicU64::new(0);

pub struct LiveSubstitutes {
    pub(super) version: ModelVersion,
    /// Tells this model from any other that the process has served, even under the same version.
    pub(super) instance: u64,
    ranker: Arc<SubstituteRanker>,
    binding: Binding,
    cold_start: ColdStartProducts,
    /// Part of each cache key. Raising it outdates every list at once.
    generation: u64,
    cache: Cache<ListKey, Arc<RankedList>, ListBytes>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ListKey {
    query: Slot,
    requested_needs: Box<[Name]>,
    generation: u64,
}

pub(super) struct RankedList {
    /// Best first.
    pub ranked: Box<[Ranked<Slot>]>,
    nearby: OnceLock<Box<[Slot]>>,
}

#[derive(Clone)]
struct ListBytes;

impl Weighter<ListKey, Arc<RankedList>> for ListBytes {
    fn weight(&self, _: &ListKey, list: &Arc<RankedList>) -> u64 {
        (size_of_val(&*list.ranked) + size_of::<[Slot; NEARBY]>() + 128) as u64
    }
}

impl LiveSubstitutes {
    pub(super) fn new(version: ModelVersion, ranker: Arc<SubstituteRanker>, catalog: &Catalog) -> Self {
        let binding = Binding::new(&ranker.model().products, catalog);
        let mut cold_start = ColdStartProducts::default();
        for (slot, product) in catalog.iter().filter(|&(slot, _)| binding.row(slot).is_none()) {
            cold_start.update(slot, product, &ranker.model().content);
        }
        let cache = Cache::with_weighter(catalog.len().clamp(1, 200_000), CACHE_BYTES, ListBytes);
        Self { version, instance: INSTANCES.fetch_add(1, Relaxed), ranker, binding, cold_start, generation: 0, cache }
    }

    pub(super) fn product_changed(&mut self, catalog: &Catalog, slot: Slot, outdates_lists: bool) {
        let model = self.ranker.model();
        self.binding.catch_up(&model.products, catalog);
        let is_cold = self.binding.row(slot).is_none();
        if (is_cold && self.cold_start.update(slot, &catalog[slot], &model.content)) || outdates_lists {
            self.outdate_lists();
        }
    }

    pub(super) fn outdate_lists(&mut self) {
        self.generation += 1;
    }

    pub(super) fn cold_start_count(&self) -> usize {
        self.cold_start.len()
    }

    /// Also says whether it was cached.
    pub(super) fn list(
        &self,
        catalog: &Catalog,
        query: Slot,
        requested_needs: &[Name],
        policy: CachePolicy,
    ) -> Result<(Arc<RankedList>, bool), QueryError> {
        let key = ListKey { query, requested_needs: requested_needs.into(), generation: self.generation };
        if let Some(list) = self.cache.get(&key) {
            return Ok((list, true));
        }
        policy.allow_work()?;
        let ranked = self.rank(catalog, query, &Demand::new(&catalog.needs, query, requested_needs));
        let list = Arc::new(RankedList { ranked: ranked.into(), nearby: OnceLock::new() });
        self.cache.insert(key, list.clone());
        Ok((list, false))
    }

    /// The nearest by embedding that the list lacks, nearest first. They spare a small store the scan of its stock.
    pub(super) fn nearby<'a>(
        &self,
        list: &'a RankedList,
        query: Slot,
        policy: CachePolicy,
    ) -> Result<&'a [Slot], QueryError> {
        policy.get_or_compute(&list.nearby, || {
            let found = self.binding.row(query).map(|row| self.ranker.nearest(row, NEARBY));
            let listed: HashSet<Slot> = list.ranked.iter().map(|entry| entry.product).collect();
            let slots = found.into_iter().flatten().filter_map(|(row, _)| self.binding.slot(row));
            slots.filter(|slot| !listed.contains(slot)).collect()
        })
    }

    fn rank(&self, catalog: &Catalog, query: Slot, demand: &Demand) -> Vec<Ranked<Slot>> {
        let more = |retrieved: &[ModelRow]| self.more_keepers(catalog, query, demand, retrieved);
        let description = self.description(query);
        let mut list = match (self.binding.row(query), &description) {
            (Some(row), _) => self.in_slots(self.ranker.ranked(row, more)),
            (None, Some(description)) => self.rank_cold_start(description, more),
            (None, None) => Vec::new(),
        };
        let sort = |list: &mut [Ranked<Slot>]| {
            list.sort_unstable_by(|a, b| catalog.best_first((a.product, a.score), (b.product, b.score)))
        };
        sort(&mut list);
        if let Some(description) = description.filter(|_| self.cold_start.len() > 0) {
            let others = self.cold_start.similarities(&description).filter(|&(slot, _)| slot != query).collect();
            let mut others = catalog.in_order(others);
            let mut matches: Vec<_> = others.by_ref().take(CONTENT_MATCHES).collect();
            if !demand.is_met_by(matches.iter().map(|&(slot, _)| slot)) {
                matches.extend(others.filter(|&(slot, _)| demand.allows(slot)).take(ADDED_KEEPERS));
            }
            for (product, _) in matches {
                let Some(own) = self.cold_start.get(product) else { continue };
                let score = self.ranker.described_score(&description, own);
                list.push(Ranked { product, score, reason: Reason::SimilarContent });
            }
            sort(&mut list);
        }
        // The products that keep the needs are often the least similar, and must not be cut off.
        let mut rank = 0..;
        list.retain(|entry| rank.next() < Some(LIST_LENGTH) || (!demand.is_empty() && demand.allows(entry.product)));
        list
    }

    /// Further products to rank, if too few of the retrieved ones keep the needs.
    fn more_keepers(&self, catalog: &Catalog, query: Slot, demand: &Demand, retrieved: &[ModelRow]) -> Vec<ModelRow> {
        if demand.is_met_by(retrieved.iter().filter_map(|&row| self.binding.slot(row))) {
            return Vec::new();
        }
        // The words of a need make all its keepers look alike. The best look-alike without them says what the thing is.
        let look_alike = retrieved.iter().filter_map(|&row| self.binding.slot(row)).find(|&slot| !demand.allows(slot));
        let kind = look_alike.and_then(|slot| self.description(slot));
        let (query_row, to_query) = (self.binding.row(query), self.affinity_to(query));
        let of_kind = |slot| kind.as_ref().zip(self.description(slot)).map_or(0.0, |(kind, own)| kind.similarity(&own));
        let keepers = demand.rarest_keepers();
        // The keepers of a common need are mostly found among the nearby products, which spares a scan of them all.
        let is_common = keepers.is_none_or(|keepers| keepers.len() > COMMON_NEED_FROM);
        let nearby =
            query_row.filter(|_| is_common).into_iter().flat_map(|row| self.ranker.nearest(row, NEARBY_KEEPER_POOL));
        let mut pool: Vec<_> =
            nearby.filter_map(|(row, _)| self.binding.slot(row)).filter(|&slot| demand.allows(slot)).collect();
        if pool.len() < MIN_NEARBY_KEEPERS {
            let all = keepers.filter(|keepers| keepers.len() <= MAX_SCANNED_KEEPERS).into_iter().flatten();
            pool.extend(all.filter(|&slot| *slot != query && !pool.contains(slot)).collect::<Vec<_>>());
        }
        let nearest_first = catalog
            .in_order(pool.into_iter().map(|slot| (slot, to_query(slot) + KIND_WEIGHT * of_kind(slot))).collect());
        let rows =
            nearest_first.filter(|&(slot, _)| demand.allows(slot)).filter_map(|(slot, _)| self.binding.row(slot));
        rows.take(ADDED_KEEPERS).filter(|row| !retrieved.contains(row)).collect()
    }

    /// The model's products that are described like a new one, and the substitutes of the nearest of them.
    fn rank_cold_start(
        &self,
        description: &Description,
        more: impl FnOnce(&[ModelRow]) -> Vec<ModelRow>,
    ) -> Vec<Ranked<Slot>> {
        let mut matches = self.ranker.described_like(description, CONTENT_MATCHES);
        let more = more(&matches.iter().map(|&(row, _)| row).collect::<Vec<_>>());
        matches.extend(more.into_iter().map(|row| (row, description.similarity(&self.ranker.description(row)))));
        let score = |row| self.ranker.described_entry(description, row).score;
        let mut scores: HashMap<ModelRow, f32> = matches.iter().map(|&(row, _)| (row, score(row))).collect();
        for &(anchor, _) in matches.iter().take(2).filter(|&&(_, similarity)| similarity >= MIN_ANCHOR_SIMILARITY) {
            let anchor_score = score(anchor);
            for entry in self.ranker.ranked(anchor, |_| Vec::new()) {
                let score = scores.entry(entry.product).or_default();
                *score = score.max(entry.score * anchor_score);
            }
        }
        self.in_slots(scores.into_iter().map(|(product, score)| Ranked {
            product,
            score,
            reason: Reason::SimilarContent,
        }))
    }

    fn in_slots(&self, list: impl IntoIterator<Item = Ranked<ModelRow>>) -> Vec<Ranked<Slot>> {
        list.into_iter()
            .filter_map(|entry| {
                Some(Ranked { product: self.binding.slot(entry.product)?, score: entry.score, reason: entry.reason })
            })
            .collect()
    }

    fn description(&self, slot: Slot) -> Option<Description<'_>> {
        match self.binding.row(slot) {
            Some(row) => Some(self.ranker.description(row)),
            None => self.cold_start.get(slot).map(Description::borrowed),
        }
    }

    /// A cheap measure from 0 to 1, which orders the products that follow a ranked list.
    pub(super) fn affinity_to(&self, query: Slot) -> impl Fn(Slot) -> f32 {
        let (row, description) = (self.binding.row(query), self.description(query));
        move |other| match row.zip(self.binding.row(other)) {
            Some((a, b)) => (1.0 + self.ranker.cosine(a, b)).clamp(0.0, 2.0) / 2.0,
            None => description.as_ref().zip(self.description(other)).map_or(0.0, |(a, b)| a.similarity(&b)),
        }
    }
}
