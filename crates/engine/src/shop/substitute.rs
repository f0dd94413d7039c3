//! Answers a substitute query: pins, then the product's own variants, then its ranked list, then everything else.

use std::borrow::Cow;

use standin_core::{Product, input::Rule};

use super::{QueryError, Shop, SubstituteQuery, catalog::Slot, filter::Filter};
use crate::{
    Tally,
    substitutes::{CONFIDENT_FROM, Ranked, Reason},
};

/// Nothing that the ranker has not seen scores above this.
const MAX_FALLBACK_SCORE: f32 = 0.01;
/// What a shopper's certain purchase adds to a substitute's score, for ordering.
const MAX_PERSONAL_LIFT: f32 = 0.5;
/// The purchase probability that earns half of that lift.
const HALF_LIFT_PROBABILITY: f32 = 0.1;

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
    pub fn substitutes(&self, id: &str, query: &SubstituteQuery) -> Result<Vec<Substitute<'_>>, QueryError> {
        let live = self.live_substitutes()?;
        let original = self.resolve(id)?;
        let mut filter = Filter::new(self, query, Some(original))?;

        let ranked = live.ranked(&self.catalog, original);
        let personal = self.reordered_for(query.user_id.as_deref(), &ranked);
        let certain = |reason| move |product| Ranked { product, score: 1.0, reason };
        let pins = self.ruled(original, Rule::Pin).map(certain(Reason::Pinned));
        let group = self.catalog[original].group_id.as_deref().filter(|_| query.variants);
        let variants = group.into_iter().flat_map(|id| self.catalog.group(id)).copied().map(certain(Reason::Variant));

        // A ranked product stands for its group, so another variant steps in for one that is sold out.
        let with_variants = |&entry: &Ranked| {
            let group = self.catalog[entry.product].group_id.as_deref().map_or(&[][..], |id| self.catalog.group(id));
            std::iter::once(entry).chain(group.iter().map(move |&product| Ranked { product, ..entry }))
        };
        let listed = pins.chain(variants).chain(personal.iter().flat_map(with_variants));
        let mut seen = Tally::<()>::new(self.catalog.len());
        let mut chosen = Vec::with_capacity(query.k);
        chosen.extend(listed.filter(|entry| seen.insert(entry.product) && admit(&mut filter, entry)).take(query.k));

        let ceiling = ranked.last().map_or(0.0, |last| last.score.min(MAX_FALLBACK_SCORE));
        if chosen.len() < query.k && filter.allows_score(ceiling) {
            let affinity = live.affinity_to(original);
            let rest = filter.all_allowed().filter(|&slot| seen.get(slot).is_none()).map(|slot| (slot, affinity(slot)));
            let rest = self.catalog.in_order(rest.collect());
            let rest =
                rest.map(|(product, affinity)| Ranked { product, score: affinity * ceiling, reason: Reason::Fallback });
            let wanted = query.k - chosen.len();
            chosen.extend(rest.filter(|entry| admit(&mut filter, entry)).take(wanted));
        }
        Ok(chosen.into_iter().map(|entry| self.describe(original, entry, &filter)).collect())
    }

    /// Only the confident entries change places, so a shopper's habits never lift a product that is no substitute.
    fn reordered_for<'a>(&self, user_id: Option<&str>, ranked: &'a [Ranked]) -> Cow<'a, [Ranked]> {
        let shopper = user_id.map(|user_id| self.secret.key(user_id));
        let known = shopper.and_then(|shopper| Some((shopper, self.histories.get(&shopper)?, self.links.as_ref()?)));
        let Some((shopper, history, links)) = known else { return ranked.into() };
        let (close, rest) = ranked.split_at(ranked.partition_point(|entry| entry.score >= CONFIDENT_FROM));
        let slots: Vec<Slot> = close.iter().map(|entry| entry.product).collect();
        let chances = links.probabilities(&links.shopper(Some((shopper, history))), &slots);
        let lifted = |(entry, chance): (&Ranked, f32)| {
            (*entry, entry.score + MAX_PERSONAL_LIFT * chance / (chance + HALF_LIFT_PROBABILITY))
        };
        let mut close: Vec<_> = close.iter().zip(chances).map(lifted).collect();
        close.sort_by(|a, b| b.1.total_cmp(&a.1));
        close.into_iter().map(|(entry, _)| entry).chain(rest.iter().copied()).collect()
    }

    fn describe(&self, original: Slot, entry: Ranked, filter: &Filter) -> Substitute<'_> {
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

fn admit(filter: &mut Filter, entry: &Ranked) -> bool {
    filter.allows_score(entry.score) && filter.take(entry.product)
}
