//! Answers a substitute query: pins, then the product's own variants, then its ranked list, then everything else.

use std::borrow::Cow;

use foldhash::{HashSet, HashSetExt};
use standin_core::{Product, input::Rule};

use super::{CachePolicy, QueryError, Shop, Slot, SubstituteQuery, filter::Filter};
use crate::substitutes::{CONFIDENT_FROM, Ranked, Reason};

/// Nothing that the ranker has not seen scores above this.
const MAX_FALLBACK_SCORE: f32 = 0.01;
/// What a shopper's certain purchase adds to a substitute's score, for ordering.
const MAX_PERSONAL_LIFT: f32 = 0.5;
/// The purchase probability that earns half of that lift.
const HALF_LIFT_PROBABILITY: f32 = 0.1;

pub struct SubstituteList<'a> {
    pub entries: Vec<Substitute<'a>>,
    /// Whether the product's ranked list was in the cache.
    pub was_cached: bool,
}

pub struct Substitute<'a> {
    pub product: &'a Product,
    pub score: f32,
    pub reason: Reason,
    pub confident: bool,
    /// At the query's store, if it names one.
    pub price: Option<f64>,
    /// How many packs replace one of the query product.
    pub quantity: Option<u32>,
}

impl Shop {
    pub fn substitutes(
        &self,
        id: &str,
        query: &SubstituteQuery,
        policy: CachePolicy,
    ) -> Result<SubstituteList<'_>, QueryError> {
        let live = self.live_substitutes()?;
        let original = self.resolve(id)?;
        let filter = Filter::replacing(self, original, query)?;
        let k = query.k.0;

        policy.allow_list_of(k)?;
        let (lists, was_cached) = live.lists(&self.catalog, original, policy)?;
        let personal = self.reordered_for(query.user_id.as_deref(), &lists.ranked, policy)?;
        let certain = |reason| move |product| Ranked { product, score: 1.0, reason };
        let pins = self.ruled(original, Rule::Pin).map(certain(Reason::Pinned));
        let variants = self.catalog.variants(original).iter().copied().map(certain(Reason::Variant));
        // A ranked product stands for its group, so another variant steps in for one that is sold out.
        let with_variants = |&entry: &Ranked<Slot>| {
            let variants = self.catalog.variants(entry.product).iter();
            std::iter::once(entry).chain(variants.map(move |&product| Ranked { product, ..entry }))
        };
        let in_stock = filter.stock_test();
        let (entries, seen) = (Vec::with_capacity(k), HashSet::with_capacity(2 * k));
        let mut chosen = Chosen { entries, seen, filter, k };
        chosen.fill(pins.chain(variants));
        let is_hopeful = |entry: &&Ranked<Slot>| in_stock(entry.product) || self.catalog.is_grouped(entry.product);
        chosen.fill(personal.iter().filter(is_hopeful).flat_map(with_variants));

        // The nearby products take the upper half of the scores that are left, and all others the lower.
        let half = lists.ranked.last().map_or(0.0, |last| last.score.min(MAX_FALLBACK_SCORE)) / 2.0;
        let fallback = |product, share: f32| Ranked { product, score: share * half, reason: Reason::Fallback };
        if chosen.has_room_for(2.0 * half) {
            let nearby = live.nearby(&lists, original, policy)?.iter().zip(1..).filter(|&(&slot, _)| in_stock(slot));
            chosen.fill(nearby.map(|(&slot, rank)| fallback(slot, 1.0 + 1.0 / rank as f32)));
        }
        if chosen.has_room_for(half) {
            policy.allow_work()?;
            let affinity = live.affinity_to(original);
            let rest = chosen.filter.all_allowed().map(|slot| (slot, affinity(slot))).collect();
            chosen.fill(self.catalog.in_order(rest).map(|(slot, affinity)| fallback(slot, affinity)));
        }
        let entries = chosen.entries.iter().map(|&entry| self.describe(original, entry, &chosen.filter)).collect();
        Ok(SubstituteList { entries, was_cached })
    }

    /// Only the confident entries change places, so a shopper's history never lifts a product that is no substitute.
    fn reordered_for<'a>(
        &self,
        user_id: Option<&str>,
        ranked: &'a [Ranked<Slot>],
        policy: CachePolicy,
    ) -> Result<Cow<'a, [Ranked<Slot>]>, QueryError> {
        let shopper = user_id.map(|user_id| self.secret.key(user_id));
        let known = shopper.and_then(|shopper| Some((shopper, self.histories.get(&shopper)?, self.links.as_ref()?)));
        let Some((shopper, history, links)) = known else { return Ok(ranked.into()) };
        let (close, rest) = ranked.split_at(ranked.partition_point(|entry| entry.score >= CONFIDENT_FROM));
        let slots: Vec<Slot> = close.iter().map(|entry| entry.product).collect();
        let chances = links.probabilities(&*links.shopper(Some((shopper, history)), policy)?, &slots);
        let lifted = |(entry, chance): (&Ranked<Slot>, f32)| {
            (*entry, entry.score + MAX_PERSONAL_LIFT * chance / (chance + HALF_LIFT_PROBABILITY))
        };
        let mut close: Vec<_> = close.iter().zip(chances).map(lifted).collect();
        close.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(close.into_iter().map(|(entry, _)| entry).chain(rest.iter().copied()).collect())
    }

    fn describe(&self, original: Slot, entry: Ranked<Slot>, filter: &Filter) -> Substitute<'_> {
        let sizes = self.catalog.size(original).zip(self.catalog.size(entry.product));
        Substitute {
            product: &self.catalog[entry.product],
            score: entry.score,
            reason: entry.reason,
            confident: entry.score >= CONFIDENT_FROM,
            price: filter.price(entry.product),
            quantity: sizes.and_then(|(wanted, offered)| wanted.in_packs_of(offered)),
        }
    }
}

/// An answer as it fills.
struct Chosen<'a> {
    entries: Vec<Ranked<Slot>>,
    seen: HashSet<Slot>,
    filter: Filter<'a>,
    k: usize,
}

impl Chosen<'_> {
    fn has_room_for(&self, score: f32) -> bool {
        self.entries.len() < self.k && self.filter.allows_score(score)
    }

    fn fill(&mut self, mut offered: impl Iterator<Item = Ranked<Slot>>) {
        let in_stock = self.filter.stock_test();
        while self.entries.len() < self.k
            && let Some(entry) = offered.next()
        {
            let is_open = in_stock(entry.product) && self.seen.insert(entry.product);
            if is_open && self.filter.allows_score(entry.score) && self.filter.take(entry.product) {
                self.entries.push(entry);
            }
        }
    }
}
