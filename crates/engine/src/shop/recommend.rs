//! Answers what a shopper is likely to buy: for given products, or as a list.

use foldhash::HashSet;
use itertools::Itertools;
use standin_core::Product;

use super::{
    CachePolicy, LiveLinks, QueryError, RecommendationQuery, Shop, Slot, catalog::Catalog, filter::Filter,
    live_links::CachedShopper,
};
use crate::links::DEPTHS;

/// If the filters leave fewer retrieved products than this, better ones are likely among the rest.
const MIN_RETRIEVED: usize = 30;
/// How many of the rest are scored together: several times the longest list.
const BLOCK: usize = 5000;

pub struct Forecast<'a> {
    pub known_user: bool,
    pub predictions: Vec<Prediction<'a>>,
}

pub struct Prediction<'a> {
    pub product: &'a Product,
    /// The chance that the product is in the shopper's next order.
    pub probability: f32,
    pub bought_before: bool,
    pub price: Option<f64>,
}

impl Shop {
    /// A group scores as the chance that any of its variants is bought.
    pub fn score(
        &self,
        user_id: &str,
        product_ids: &[String],
        policy: CachePolicy,
    ) -> Result<Forecast<'_>, QueryError> {
        let links = self.live_links()?;
        let key = self.secret.key(user_id);
        let known = self.histories.get(&key).map(|history| (key, history));
        let shopper = links.shopper(known, policy)?;
        let slots = product_ids.iter().map(|id| self.resolve(id)).collect::<Result<Vec<_>, _>>()?;
        let predict = |((&slot, probability), id): ((&Slot, f32), &String)| {
            let product = &self.catalog[slot];
            let mut prediction =
                Prediction { product, probability, bought_before: links.has_bought(&shopper, slot), price: None };
            if *product.id != **id {
                let variants = self.catalog.group(id);
                prediction.probability =
                    1.0 - links.probabilities(&shopper, variants).iter().map(|p| 1.0 - p).product::<f32>();
                prediction.bought_before = variants.iter().any(|&variant| links.has_bought(&shopper, variant));
            }
            prediction
        };
        let predictions =
            slots.iter().zip(links.probabilities(&shopper, &slots)).zip(product_ids).map(predict).collect();
        Ok(Forecast { known_user: known.is_some(), predictions })
    }

    pub fn recommendations(
        &self,
        user_id: &str,
        query: &RecommendationQuery,
        policy: CachePolicy,
    ) -> Result<Forecast<'_>, QueryError> {
        let links = self.live_links()?;
        let (filter, k) = (Filter::new(self, query.filters())?, query.k.0);
        policy.allow_list_of(k)?;
        let key = self.secret.key(user_id);
        let known = self.histories.get(&key).map(|history| (key, history));
        let shopper = links.shopper(known, policy)?;
        let search =
            Search { catalog: &self.catalog, links, shopper: &shopper, filter: &filter, new_only: query.new_only, k };
        let predict = |(slot, probability): (Slot, f32)| Prediction {
            product: &self.catalog[slot],
            probability,
            bought_before: links.has_bought(&shopper, slot),
            price: filter.price(slot),
        };
        Ok(Forecast {
            known_user: known.is_some(),
            predictions: search.run(policy)?.into_iter().map(predict).collect(),
        })
    }
}

/// Looks for a shopper's `k` likeliest products, no deeper than it must.
struct Search<'a> {
    catalog: &'a Catalog,
    links: &'a LiveLinks,
    shopper: &'a CachedShopper,
    filter: &'a Filter<'a>,
    new_only: bool,
    k: usize,
}

impl Search<'_> {
    fn run(&self, policy: CachePolicy) -> Result<Vec<(Slot, f32)>, QueryError> {
        let likely = |level| self.links.likely(self.shopper, level, self.catalog, policy);
        let deepest = DEPTHS.len() - 1;
        // Only repeat purchases come out of a shallow search.
        let first = if self.new_only || self.shopper.state.distinct_products() < self.k { deepest } else { 0 };
        for level in first..deepest {
            let chosen = self.choose(likely(level)?.iter().copied());
            if chosen.len() == self.k {
                return Ok(chosen);
            }
        }
        let likely = likely(deepest)?;
        let mut allowed = likely.iter().filter(|&&(slot, _)| self.is_wanted(slot) && self.filter.allows(slot));
        let retrieved = if allowed.nth(MIN_RETRIEVED).is_some() { likely } else { &[] };
        let chosen = self.choose(retrieved.iter().copied());
        if chosen.len() == self.k || retrieved.last().is_some_and(|&(_, least)| !self.filter.allows_score(least)) {
            return Ok(chosen);
        }
        policy.allow_work()?;
        Ok(self.choose(retrieved.iter().copied().chain(self.all_but(retrieved))))
    }

    fn is_wanted(&self, slot: Slot) -> bool {
        !(self.new_only && self.links.has_bought(self.shopper, slot))
    }

    fn choose(&self, offered: impl Iterator<Item = (Slot, f32)>) -> Vec<(Slot, f32)> {
        let mut filter = self.filter.clone();
        let likely_enough = offered.filter(|&(_, chance)| self.filter.allows_score(chance));
        likely_enough
            .filter(|&(slot, _)| self.is_wanted(slot) && filter.allows(slot) && filter.take_group(slot))
            .take(self.k)
            .collect()
    }

    /// The other allowed products. They are scored a block at a time, by their retrieval scores, until a block has none
    /// that is likely enough.
    fn all_but(&self, seen: &[(Slot, f32)]) -> impl Iterator<Item = (Slot, f32)> {
        let Self { catalog, links, shopper, filter, .. } = *self;
        let seen: HashSet<Slot> = seen.iter().map(|&(slot, _)| slot).collect();
        let rest = filter.all_allowed().filter(|slot| !seen.contains(slot)).collect_vec();
        let by_retrieval_score =
            catalog.in_order(rest.iter().copied().zip(links.retrieval_scores(shopper, &rest)).collect());
        let blocks = by_retrieval_score.batching(move |rest| {
            let block = rest.take(BLOCK).map(|(slot, _)| slot).collect_vec();
            let scored = block.iter().copied().zip(links.probabilities(shopper, &block)).collect_vec();
            scored.iter().any(|&(_, chance)| filter.allows_score(chance)).then(|| catalog.in_order(scored))
        });
        blocks.flatten()
    }
}
