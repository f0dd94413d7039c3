//! The active substitute model beside the live catalog: each product's ranked list, unfiltered and cached.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use foldhash::{HashMap, HashSet};
use quick_cache::{Weighter, sync::Cache};
use standin_core::{ModelVersion, Product};

use super::{
    Effort, QueryError,
    binding::Binding,
    catalog::{Catalog, Slot},
    newcomers::{Newcomers, likeness},
    replies::Replies,
};
use crate::{
    content::Description,
    index,
    math::dot,
    prefetch::prefetch,
    substitutes::{Finder, Ranked, Reason},
};

const CACHE_BYTES: u64 = 512 << 20;
const LIST_LENGTH: usize = 256;
const NEARBY: usize = 400;
const LIKELY_READ_OF_NEARBY: usize = 64;
/// How many newcomers a list considers, and how many of the model's products a newcomer's list starts from.
const CONTENT_MATCHES: usize = 100;
/// How many of a list's best entries pass their score on to products that are described like them.
const LENDERS: usize = 10;

pub struct LiveSubstitutes {
    pub(super) version: ModelVersion,
    finder: Arc<Finder>,
    binding: Binding,
    newcomers: Newcomers,
    /// Part of each cache key. Raising it outdates every list at once.
    generation: u64,
    cache: Cache<(Slot, u64), Arc<Lists>, ListBytes>,
    pub(super) replies: Replies,
    hits: AtomicU64,
    misses: AtomicU64,
}

pub(super) struct Lists {
    /// Best first; `product` holds slots.
    pub ranked: Box<[Ranked]>,
    nearby: OnceLock<Box<[Slot]>>,
}

impl Lists {
    /// Asks for what a query is likely to read, if its filters pass over most products.
    pub fn prefetch(&self) {
        prefetch(&*self.ranked);
        self.nearby.get().into_iter().for_each(|nearby| prefetch(&nearby[..nearby.len().min(LIKELY_READ_OF_NEARBY)]));
    }
}

#[derive(Clone)]
struct ListBytes;

impl Weighter<(Slot, u64), Arc<Lists>> for ListBytes {
    fn weight(&self, _: &(Slot, u64), lists: &Arc<Lists>) -> u64 {
        (size_of_val(&*lists.ranked) + size_of::<[Slot; NEARBY]>() + 128) as u64
    }
}

impl LiveSubstitutes {
    pub(super) fn new(version: ModelVersion, finder: Arc<Finder>, catalog: &Catalog) -> Self {
        let binding = Binding::new(&finder.model().products, catalog);
        let mut newcomers = Newcomers::default();
        for (slot, product) in catalog.iter().filter(|&(slot, _)| binding.position(slot).is_none()) {
            newcomers.update(slot, product, &finder.model().content);
        }
        let cache = Cache::with_weighter(catalog.len().clamp(1, 200_000), CACHE_BYTES, ListBytes);
        let (replies, hits, misses) = (Replies::new(), 0.into(), 0.into());
        Self { version, finder, binding, newcomers, generation: 0, cache, replies, hits, misses }
    }

    pub(super) fn product_changed(&mut self, catalog: &Catalog, slot: Slot, old: &Product) {
        let model = self.finder.model();
        self.binding.catch_up(&model.products, catalog);
        let outdates_lists = match self.binding.position(slot) {
            None => self.newcomers.update(slot, &catalog[slot], &model.content),
            // Lists leave out the model's products that have no slot, and this one may just have got its own.
            Some(_) => old.status == standin_core::Status::Deleted,
        };
        self.generation += u64::from(outdates_lists);
    }

    /// Hits and misses of the caches, and the number of products that are newer than the model.
    pub fn counts(&self) -> (u64, u64, usize) {
        (self.hits.load(Relaxed), self.misses.load(Relaxed), self.newcomers.len())
    }

    /// Once for each answer, however many attempts it took.
    pub(super) fn count_lookup(&self, is_hit: bool) {
        if is_hit { &self.hits } else { &self.misses }.fetch_add(1, Relaxed);
    }

    /// Also says whether they were cached.
    pub(super) fn lists(
        &self,
        catalog: &Catalog,
        query: Slot,
        effort: Effort,
    ) -> Result<(Arc<Lists>, bool), QueryError> {
        if let Some(lists) = self.cache.get(&(query, self.generation)) {
            return Ok((lists, true));
        }
        effort.allow_work()?;
        let lists = Arc::new(Lists { ranked: self.rank(catalog, query).into(), nearby: OnceLock::new() });
        self.cache.insert((query, self.generation), lists.clone());
        Ok((lists, false))
    }

    /// The nearest by embedding that the list lacks, nearest first. They spare a small store the scan of its stock.
    pub(super) fn nearby<'a>(&self, lists: &'a Lists, query: Slot, effort: Effort) -> Result<&'a [Slot], QueryError> {
        effort.get_or_compute(&lists.nearby, || {
            let found = self
                .binding
                .position(query)
                .map(|position| index::nearest(&self.finder.model().index, position, NEARBY));
            let listed: HashSet<Slot> = lists.ranked.iter().map(|entry| entry.product).collect();
            let slots = found.into_iter().flatten().filter_map(|(position, _)| self.binding.slot(position));
            slots.filter(|slot| !listed.contains(slot)).collect()
        })
    }

    fn rank(&self, catalog: &Catalog, query: Slot) -> Vec<Ranked> {
        let description = self.description(query);
        let mut list = match (self.binding.position(query), &description) {
            (Some(position), _) => self.in_slots(self.finder.ranked(position)),
            (None, Some(description)) => self.rank_for_newcomer(description),
            (None, None) => Vec::new(),
        };
        let sort = |list: &mut [Ranked]| {
            list.sort_unstable_by(|a, b| catalog.best_first((a.product, a.score), (b.product, b.score)))
        };
        sort(&mut list);
        if let Some(description) = description.filter(|_| self.newcomers.len() > 0) {
            let lenders =
                list.iter().take(LENDERS).filter_map(|entry| Some((self.description(entry.product)?, entry.score)));
            let lenders: Vec<_> = lenders.collect();
            let others = self.newcomers.similarities(&description).filter(|&(slot, _)| slot != query).collect();
            for (product, similarity) in catalog.in_order(others).take(CONTENT_MATCHES) {
                let Some(own) = self.newcomers.get(product) else { continue };
                let borrowed = lenders.iter().map(|(lender, score)| score * likeness(own.similarity(lender)));
                list.push(Ranked {
                    product,
                    score: borrowed.fold(likeness(similarity), f32::max),
                    reason: Reason::SimilarContent,
                });
            }
            sort(&mut list);
        }
        list.truncate(LIST_LENGTH);
        list
    }

    /// The model's products that are described like the newcomer, and the substitutes of the nearest of them.
    fn rank_for_newcomer(&self, description: &Description) -> Vec<Ranked> {
        let matches = self.finder.described_like(description, CONTENT_MATCHES);
        let mut scores: HashMap<u32, f32> =
            matches.iter().map(|&(at, similarity)| (at, likeness(similarity))).collect();
        for &(lender, similarity) in matches.iter().take(2) {
            for entry in self.finder.ranked(lender) {
                let score = scores.entry(entry.product).or_default();
                *score = score.max(entry.score * likeness(similarity));
            }
        }
        self.in_slots(scores.into_iter().map(|(product, score)| Ranked {
            product,
            score,
            reason: Reason::SimilarContent,
        }))
    }

    fn in_slots(&self, list: impl IntoIterator<Item = Ranked>) -> Vec<Ranked> {
        list.into_iter()
            .filter_map(|entry| Some(Ranked { product: self.binding.slot(entry.product)?, ..entry }))
            .collect()
    }

    fn description(&self, slot: Slot) -> Option<Description<'_>> {
        match self.binding.position(slot) {
            Some(position) => Some(Description::stored(&self.finder.model().content, position)),
            None => self.newcomers.get(slot).map(Description::borrowed),
        }
    }

    /// A cheap measure from 0 to 1, which orders the products that follow a ranked list.
    pub(super) fn affinity_to(&self, query: Slot) -> impl Fn(Slot) -> f32 {
        let vectors = &self.finder.model().index.vectors;
        let (position, description) = (self.binding.position(query), self.description(query));
        move |other| match position.zip(self.binding.position(other)) {
            Some((a, b)) => (1.0 + dot(&vectors[a], &vectors[b])).clamp(0.0, 2.0) / 2.0,
            None => description.as_ref().zip(self.description(other)).map_or(0.0, |(a, b)| a.similarity(&b)),
        }
    }
}
