//! Answers a substitute query: pins, then the product's own variants, then its ranked list, then everything else.

use std::borrow::Cow;

use itertools::{Either, Itertools};
use standin_core::{Product, input::Rule};
use standin_needs::{Name, Needs};

use super::{
    CachePolicy, QueryError, Shop, Slot, SubstituteQuery,
    assessment::{Assessor, Remarks},
    filter::Filter,
    packs::WantedPacks,
    selection::Selection,
};
use crate::substitutes::{CONFIDENT_FROM, Ranked, Reason};

/// Nothing that the ranker has not seen scores above this.
const MAX_FALLBACK_SCORE: f32 = 0.01;
/// What a shopper's certain purchase adds to a substitute's score, for ordering.
const MAX_PERSONAL_LIFT: f32 = 0.5;
/// The purchase probability that earns half of that lift.
const HALF_LIFT_PROBABILITY: f32 = 0.1;

pub struct SubstituteList<'a> {
    /// The query product's, as labels.
    pub needs: Vec<Name>,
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
    /// How many packs replace all the wanted ones.
    pub quantity: Option<u32>,
    pub total_price: Option<f64>,
    /// The needs that it breaks. It is then pinned, or they are relaxed.
    pub breaks: Vec<Name>,
    /// What else keeps it from being confident.
    pub warnings: Vec<Name>,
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
        let packs = WantedPacks { contents: self.catalog.contents(original), quantity: query.quantity };
        let filter = Filter::replacing(self, original, packs, query)?;
        let assessor = Assessor::new(&self.catalog, self.needs_of(id, original), packs, query)?;

        policy.allow_list_of(query.k.0)?;
        let (list, was_cached) = live.list(&self.catalog, original, &filter.needs, policy)?;
        let personal = self.reordered_for(query.user_id.as_deref(), &list.ranked, policy)?;
        let floor = list.ranked.last().map_or(0.0, |last| last.score.min(MAX_FALLBACK_SCORE));
        let in_stock = filter.stock_test();
        self.catalog.warm_up(personal.iter().map(|entry| entry.product).filter(|&slot| in_stock(slot)).take(query.k.0));
        let mut selection = Selection::new(filter, &assessor, query.k.0, floor);

        let certain = |reason| move |product| Ranked { product, score: 1.0, reason };
        selection.offer(self.pins(original, &assessor).into_iter().map(certain(Reason::Pinned)));
        selection.offer(self.catalog.variants(original).iter().copied().map(certain(Reason::Variant)));
        // A ranked product stands for its group, so another variant steps in for one that is sold out or does not fit.
        let with_variants = |&entry: &Ranked<Slot>| {
            let variants = self.catalog.variants(entry.product).iter();
            std::iter::once(entry).chain(variants.map(move |&product| Ranked { product, ..entry }))
        };
        let may_be_offered = |entry: &&Ranked<Slot>| in_stock(entry.product) || self.catalog.is_grouped(entry.product);
        selection.offer(personal.iter().filter(may_be_offered).flat_map(with_variants));
        selection.admit_demoted_from(floor);

        // The nearby products take the upper half of the scores that are left, and all others the lower.
        let fallback = |product, share: f32| Ranked { product, score: share * floor / 2.0, reason: Reason::Fallback };
        if selection.has_room_for(floor) {
            let nearby = live.nearby(&list, original, policy)?.iter().zip(1..).filter(|&(&slot, _)| in_stock(slot));
            selection.offer(nearby.map(|(&slot, rank)| fallback(slot, 1.0 + 1.0 / rank as f32)));
        }
        if selection.has_room_for(floor / 2.0) {
            policy.allow_work()?;
            let affinity = live.affinity_to(original);
            let rest = match assessor.only_possible() {
                Some(keepers) => Either::Left(keepers.into_iter().filter(|&slot| selection.filter.allows(slot))),
                None => Either::Right(selection.filter.all_allowed()),
            };
            let rest = rest.filter(|&slot| !assessor.leaves_out(slot));
            let rest = rest.map(|slot| (slot, affinity(slot))).collect();
            selection.offer(self.catalog.in_order(rest).map(|(slot, affinity)| fallback(slot, affinity)));
        }
        let entries =
            selection.entries.iter().map(|&entry| self.describe(entry, &selection.filter, &assessor)).collect();
        Ok(SubstituteList { needs: assessor.needs.labels().collect(), entries, was_cached })
    }

    /// `id` may be a group's, which `original` then stands for.
    fn needs_of(&self, id: &str, original: Slot) -> Cow<'_, Needs> {
        let mut needs = Cow::Borrowed(self.catalog.needs.of(original));
        if *self.catalog[original].id != *id {
            for &variant in self.catalog.group(id) {
                needs.to_mut().keep_fits_shared_with(self.catalog.needs.of(variant));
            }
        }
        needs
    }

    /// Of a pinned group, the variants that keep the needs come first.
    fn pins(&self, original: Slot, assessor: &Assessor) -> Vec<Slot> {
        let mut pins = self.ruled(original, Rule::Pin).collect_vec();
        let are_variants = |&a: &Slot, &b: &Slot| self.catalog.variants(a).contains(&b);
        for variants in pins.chunk_by_mut(are_variants) {
            variants.sort_by_key(|&slot| assessor.breaks_a_need(slot));
        }
        pins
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

    fn describe(&self, entry: Ranked<Slot>, filter: &Filter, assessor: &Assessor) -> Substitute<'_> {
        let (slot, in_stock) = (entry.product, filter.packs_in_stock(entry.product));
        let (price, quantity) = (filter.price(slot), assessor.packs_to_pick(slot, in_stock));
        let Remarks { breaks, warnings } = assessor.remarks(slot, in_stock);
        // Rounded, so that three at 2.79 cost 8.37 and not 8.370000000000001.
        let total = |price: f64| (price * f64::from(quantity.unwrap_or(1)) * 1e6).round() / 1e6;
        Substitute {
            product: &self.catalog[slot],
            score: entry.score,
            reason: entry.reason,
            confident: entry.score >= CONFIDENT_FROM,
            price,
            quantity,
            total_price: price.map(total),
            breaks,
            warnings,
        }
    }
}
