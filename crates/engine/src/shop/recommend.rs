//! Answers what a shopper is likely to buy: for given products, or as a list.

use foldhash::HashSet;
use standin_core::Product;

use super::{QueryError, RecommendationQuery, Shop, SubstituteQuery, catalog::Slot, filter::Filter};
use crate::links::DEPTHS;

/// If the filters leave fewer retrieved products than this, better ones are likely among the rest, and all are scored.
const MIN_RETRIEVED: usize = 30;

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
    pub fn score(&self, user_id: &str, product_ids: &[String]) -> Result<Forecast<'_>, QueryError> {
        let links = self.live_links()?;
        let key = self.secret.key(user_id);
        let known = self.histories.get(&key).map(|history| (key, history));
        let shopper = links.shopper(known);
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

    pub fn recommendations(&self, user_id: &str, query: RecommendationQuery) -> Result<Forecast<'_>, QueryError> {
        let links = self.live_links()?;
        let (new_only, query) = (query.new_only, SubstituteQuery::from(query));
        let filter = Filter::new(self, &query, None)?;
        let key = self.secret.key(user_id);
        let known = self.histories.get(&key).map(|history| (key, history));
        let shopper = links.shopper(known);
        let is_wanted = |slot: Slot| !(new_only && links.has_bought(&shopper, slot));

        let admit =
            |filter: &mut Filter, (slot, chance)| is_wanted(slot) && filter.allows_score(chance) && filter.take(slot);
        let choose = |filter: &mut Filter, offered: &[(Slot, f32)]| -> Vec<_> {
            offered.iter().copied().filter(|&entry| admit(filter, entry)).take(query.k).collect()
        };
        let likely = |level| links.likely(&shopper, level, &self.catalog);
        let deepest = DEPTHS.len() - 1;
        // Only repeat purchases come out of a shallow search.
        let first = if new_only || shopper.profile.range() < query.k { deepest } else { 0 };
        let mut shallow = (first..deepest).map(|level| choose(&mut filter.clone(), likely(level)));

        let chosen = shallow.find(|chosen| chosen.len() == query.k).unwrap_or_else(|| {
            let (mut filter, mut retrieved) = (filter.clone(), likely(deepest));
            let mut allowed = retrieved.iter().filter(|&&(slot, _)| is_wanted(slot) && filter.allows(slot));
            if allowed.nth(MIN_RETRIEVED).is_none() {
                retrieved = &[];
            }
            let mut chosen = choose(&mut filter, retrieved);
            if chosen.len() < query.k && retrieved.last().is_none_or(|&(_, least)| filter.allows_score(least)) {
                let seen: HashSet<Slot> = retrieved.iter().map(|&(slot, _)| slot).collect();
                let rest: Vec<_> = filter.all_allowed().filter(|slot| !seen.contains(slot)).collect();
                let scored = rest.iter().copied().zip(links.probabilities(&shopper, &rest)).collect();
                let wanted = query.k - chosen.len();
                chosen.extend(self.catalog.in_order(scored).filter(|&entry| admit(&mut filter, entry)).take(wanted));
            }
            chosen
        });
        let predict = |(slot, probability): (Slot, f32)| Prediction {
            product: &self.catalog[slot],
            probability,
            bought_before: links.has_bought(&shopper, slot),
            price: filter.price(slot),
        };
        Ok(Forecast { known_user: known.is_some(), predictions: chosen.into_iter().map(predict).collect() })
    }
}
