//! The active substitute model beside the live catalog: each product's ranked list, unfiltered and cached.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use foldhash::{HashMap, HashSet};
use quick_cache::{Weighter, sync::Cache};
use standin_core::{ModelVersion, Product};

use super::{
    CachePolicy, QueryError, Slot,
    binding::Binding,
    catalog::Catalog,
    cold_start::{ColdStartProducts, cold_start_score},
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
/// How many of a list's best entries pass their score on to products that are described like them.
const ANCHORS: usize = 10;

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
    cache: Cache<(Slot, u64), Arc<RankedList>, ListBytes>,
}

pub(super) struct RankedList {
    /// Best first.
    pub ranked: Box<[Ranked<Slot>]>,
    nearby: OnceLock<Box<[Slot]>>,
}

#[derive(Clone)]
struct ListBytes;

impl Weighter<(Slot, u64), Arc<RankedList>> for ListBytes {
    fn weight(&self, _: &(Slot, u64), lists: &Arc<RankedList>) -> u64 {
        (size_of_val(&*lists.ranked) + size_of::<[Slot; NEARBY]>() + 128) as u64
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

    pub(super) fn product_changed(&mut self, catalog: &Catalog, slot: Slot, old: &Product) {
        let model = self.ranker.model();
        self.binding.catch_up(&model.products, catalog);
        let outdates_lists = match self.binding.row(slot) {
            None => self.cold_start.update(slot, &catalog[slot], &model.content),
            // RankedList leave out the model's products that have no slot, and this one may just have got its own.
            Some(_) => old.status == standin_core::Status::Deleted,
        };
        self.generation += u64::from(outdates_lists);
    }

    pub(super) fn cold_start_count(&self) -> usize {
        self.cold_start.len()
    }

    /// Also says whether they were cached.
    pub(super) fn lists(
        &self,
        catalog: &Catalog,
        query: Slot,
        policy: CachePolicy,
    ) -> Result<(Arc<RankedList>, bool), QueryError> {
        if let Some(lists) = self.cache.get(&(query, self.generation)) {
            return Ok((lists, true));
        }
        policy.allow_work()?;
        let lists = Arc::new(RankedList { ranked: self.rank(catalog, query).into(), nearby: OnceLock::new() });
        self.cache.insert((query, self.generation), lists.clone());
        Ok((lists, false))
    }

    /// The nearest by embedding that the list lacks, nearest first. They spare a small store the scan of its stock.
    pub(super) fn nearby<'a>(
        &self,
        lists: &'a RankedList,
        query: Slot,
        policy: CachePolicy,
    ) -> Result<&'a [Slot], QueryError> {
        policy.get_or_compute(&lists.nearby, || {
            let found = self.binding.row(query).map(|row| self.ranker.nearest(row, NEARBY));
            let listed: HashSet<Slot> = lists.ranked.iter().map(|entry| entry.product).collect();
            let slots = found.into_iter().flatten().filter_map(|(row, _)| self.binding.slot(row));
            slots.filter(|slot| !listed.contains(slot)).collect()
        })
    }

    fn rank(&self, catalog: &Catalog, query: Slot) -> Vec<Ranked<Slot>> {
        let description = self.description(query);
        let mut list = match (self.binding.row(query), &description) {
            (Some(row), _) => self.in_slots(self.ranker.ranked(row)),
            (None, Some(description)) => self.rank_cold_start(description),
            (None, None) => Vec::new(),
        };
        let sort = |list: &mut [Ranked<Slot>]| {
            list.sort_unstable_by(|a, b| catalog.best_first((a.product, a.score), (b.product, b.score)))
        };
        sort(&mut list);
        if let Some(description) = description.filter(|_| self.cold_start.len() > 0) {
            let anchors =
                list.iter().take(ANCHORS).filter_map(|entry| Some((self.description(entry.product)?, entry.score)));
            let anchors: Vec<_> = anchors.collect();
            let others = self.cold_start.similarities(&description).filter(|&(slot, _)| slot != query).collect();
            for (product, similarity) in catalog.in_order(others).take(CONTENT_MATCHES) {
                let Some(own) = self.cold_start.get(product) else { continue };
                let borrowed = anchors.iter().map(|(anchor, score)| score * cold_start_score(own.similarity(anchor)));
                list.push(Ranked {
                    product,
                    score: borrowed.fold(cold_start_score(similarity), f32::max),
                    reason: Reason::SimilarContent,
                });
            }
            sort(&mut list);
        }
        list.truncate(LIST_LENGTH);
        list
    }

    /// The model's products that are described like a new one, and the substitutes of the nearest of them.
    fn rank_cold_start(&self, description: &Description) -> Vec<Ranked<Slot>> {
        let matches = self.ranker.described_like(description, CONTENT_MATCHES);
        let mut scores: HashMap<ModelRow, f32> =
            matches.iter().map(|&(at, similarity)| (at, cold_start_score(similarity))).collect();
        for &(anchor, similarity) in matches.iter().take(2) {
            for entry in self.ranker.ranked(anchor) {
                let score = scores.entry(entry.product).or_default();
                *score = score.max(entry.score * cold_start_score(similarity));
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
