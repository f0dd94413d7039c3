//! The live shop: catalog, stock, rules and purchases, with the active models bound to them.

mod binding;
mod browse;
mod catalog;
mod effort;
mod filter;
mod live_links;
mod live_substitutes;
mod newcomers;
mod query;
mod recommend;
mod replies;
mod stock;
mod substitute;

use std::sync::Arc;

pub use browse::Listing;
use catalog::{Catalog, Slot};
pub use effort::Effort;
use foldhash::HashMap;
pub use live_links::LiveLinks;
pub use live_substitutes::LiveSubstitutes;
pub use query::{MAX_K, QueryError, RecommendationQuery, Same, SubstituteQuery};
pub use recommend::{Forecast, Prediction};
pub use replies::{KeptReply, Outcome};
use standin_core::{
    Change, History, ModelVersion, ShopperKey, ShopperSecret,
    input::Rule,
    model::{Model, Task},
};
use stock::Stock;
pub use substitute::Substitute;

use crate::{links::Predictor, substitutes::Finder};

#[derive(Default)]
pub struct Shop {
    pub secret: ShopperSecret,
    catalog: Catalog,
    stock: Stock,
    /// Each product's pins and blocks, ascending by the other product's id.
    rules: HashMap<Slot, Vec<(Slot, Rule)>>,
    product_and_rule_edits: u64,
    histories: HashMap<ShopperKey, History>,
    substitutes: Option<LiveSubstitutes>,
    links: Option<LiveLinks>,
}

/// A model that is ready to be bound to a shop.
pub enum Loaded {
    Substitutes(Arc<Finder>),
    Links(Arc<Predictor>, HashMap<ShopperKey, Vec<f32>>),
}

impl Loaded {
    /// Derives what answers need from a stored model, which takes a while for a large one.
    pub fn new(model: Model, shopper_vectors: Vec<(ShopperKey, Vec<f32>)>) -> Self {
        match model {
            Model::Substitutes(model) => Self::Substitutes(Finder::new(*model).into()),
            Model::Links(model) => Self::Links(Predictor::new(*model).into(), shopper_vectors.into_iter().collect()),
        }
    }
}

/// A model that is bound to a shop's catalog.
pub enum Bound {
    Substitutes(LiveSubstitutes),
    Links(LiveLinks),
}

impl Shop {
    pub fn apply(&mut self, change: Change) {
        self.product_and_rule_edits += u64::from(matches!(change, Change::Product(_) | Change::Rule(..)));
        match change {
            Change::Product(product) => {
                let slot = self.catalog.slot_for(&product.id);
                let old = self.catalog.replace(slot, *product);
                if let Some(substitutes) = &mut self.substitutes {
                    substitutes.product_changed(&self.catalog, slot, &old);
                }
                if let Some(links) = &mut self.links {
                    links.catch_up(&self.catalog);
                }
            }
            Change::Stock { store_id, product_id, in_stock, price } => {
                self.stock.set(store_id, self.catalog.slot_for(&product_id), in_stock, price);
            }
            Change::Rule(pair, rule) => {
                let other = self.catalog.slot_for(&pair.substitute_id);
                let rules = self.rules.entry(self.catalog.slot_for(&pair.product_id)).or_default();
                rules.retain(|&(ruled, _)| ruled != other);
                if rule != Rule::None {
                    let place = rules.partition_point(|&(ruled, _)| self.catalog[ruled].id < pair.substitute_id);
                    rules.insert(place, (other, rule));
                }
            }
            Change::Purchases(shopper, purchases) => {
                let slots = purchases.iter().map(|(occasion, id)| (*occasion, self.catalog.slot_for(id)));
                match History::from_purchases(slots) {
                    history if history.is_empty() => self.histories.remove(&shopper),
                    history => self.histories.insert(shopper, history),
                };
                if let Some(links) = &mut self.links {
                    links.history_changed(&shopper, self.histories.contains_key(&shopper));
                }
            }
        }
    }

    /// The slow half of a model swap. It needs no exclusive access, so answers go on meanwhile.
    pub fn bind(&self, version: ModelVersion, model: Loaded) -> Bound {
        match model {
            Loaded::Substitutes(finder) => Bound::Substitutes(LiveSubstitutes::new(version, finder, &self.catalog)),
            Loaded::Links(predictor, vectors) => {
                Bound::Links(LiveLinks::new(version, predictor, vectors, &self.catalog))
            }
        }
    }

    /// Gives the model that served until now, for the caller to free at leisure. No change may be applied between
    /// [`Shop::bind`] and this.
    pub fn swap(&mut self, model: Bound) -> Option<Bound> {
        match model {
            Bound::Substitutes(model) => self.substitutes.replace(model).map(Bound::Substitutes),
            Bound::Links(model) => self.links.replace(model).map(Bound::Links),
        }
    }

    pub fn version(&self, task: Task) -> Result<ModelVersion, QueryError> {
        match task {
            Task::Substitutes => Ok(self.live_substitutes()?.version),
            Task::Links => Ok(self.live_links()?.version),
        }
    }

    fn live_substitutes(&self) -> Result<&LiveSubstitutes, QueryError> {
        self.substitutes.as_ref().ok_or(QueryError::NoModel(Task::Substitutes))
    }

    fn live_links(&self) -> Result<&LiveLinks, QueryError> {
        let why = if self.histories.is_empty() { QueryError::NoPurchases } else { QueryError::NoModel(Task::Links) };
        self.links.as_ref().ok_or(why)
    }

    /// A group's id stands for its first product.
    fn resolve(&self, id: &str) -> Result<Slot, QueryError> {
        let slot = self.catalog.find(id).or_else(|| self.catalog.group(id).first().copied());
        slot.ok_or_else(|| QueryError::UnknownProduct(id.to_owned()))
    }

    /// Either side of a rule may name a group.
    fn ruled(&self, product: Slot, wanted: Rule) -> impl Iterator<Item = Slot> {
        let group = self.catalog[product].group_id.as_deref().and_then(|id| self.catalog.slot(id));
        let rules = [product].into_iter().chain(group).filter_map(|owner| self.rules.get(&owner)).flatten();
        rules
            .filter(move |&&(_, rule)| rule == wanted)
            .flat_map(|&(other, _)| self.catalog.named(&self.catalog[other].id))
    }
}
