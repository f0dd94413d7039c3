//! What a replica holds of a shop, and how changes and new models are applied to it.

use foldhash::HashMap;
use standin_core::{Change, History, ModelVersion, ShopperKey, ShopperSecret, input::Rule, model::Task};

use super::{BoundModel, LiveLinks, LiveSubstitutes, LoadedModel, QueryError, Slot, catalog::Catalog, stock::Stock};

#[derive(Default)]
pub struct Shop {
    pub secret: ShopperSecret,
    pub(super) catalog: Catalog,
    pub(super) stock: Stock,
    /// Each product's pins and blocks, ascending by the other product's id.
    pub(super) rules: HashMap<Slot, Vec<(Slot, Rule)>>,
    product_and_rule_edits: u64,
    pub(super) histories: HashMap<ShopperKey, History<Slot>>,
    pub(super) substitutes: Option<LiveSubstitutes>,
    pub(super) links: Option<LiveLinks>,
}

/// While it stays the same, so does the answer to any substitute query that names no shopper.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AnswerVersion {
    model_instance: u64,
    edits: u64,
}

impl Shop {
    pub fn apply(&mut self, change: Change) {
        self.product_and_rule_edits +=
            u64::from(matches!(change, Change::Product(_) | Change::Rule(..) | Change::Needs(_)));
        match change {
            Change::Product(product) => {
                let slot = self.catalog.slot_for(&product.id);
                let outdates_lists = self.catalog.replace(slot, *product);
                if let Some(substitutes) = &mut self.substitutes {
                    substitutes.product_changed(&self.catalog, slot, outdates_lists);
                }
                if let Some(links) = &mut self.links {
                    links.catch_up(&self.catalog);
                }
            }
            Change::Needs(rules) => {
                self.catalog.set_need_rules(&rules);
                if let Some(substitutes) = &mut self.substitutes {
                    substitutes.outdate_lists();
                }
            }
            Change::Stock { store_id, product_id, in_stock, packs, price } => {
                self.stock.set(store_id, self.catalog.slot_for(&product_id), in_stock, packs, price);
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
    pub fn bind(&self, version: ModelVersion, model: LoadedModel) -> BoundModel {
        match model {
            LoadedModel::Substitutes(ranker) => {
                BoundModel::Substitutes(LiveSubstitutes::new(version, ranker, &self.catalog))
            }
            LoadedModel::Links(predictor, vectors) => {
                BoundModel::Links(LiveLinks::new(version, predictor, vectors, &self.catalog))
            }
        }
    }

    /// Gives the model that served until now, for the caller to free at leisure. No change may be applied between
    /// [`Shop::bind`] and this.
    pub fn swap(&mut self, model: BoundModel) -> Option<BoundModel> {
        match model {
            BoundModel::Substitutes(model) => self.substitutes.replace(model).map(BoundModel::Substitutes),
            BoundModel::Links(model) => self.links.replace(model).map(BoundModel::Links),
        }
    }

    pub fn version(&self, task: Task) -> Result<ModelVersion, QueryError> {
        match task {
            Task::Substitutes => Ok(self.live_substitutes()?.version),
            Task::Links => Ok(self.live_links()?.version),
        }
    }

    /// For queries in this store, or else for those that name none.
    pub fn answer_version(&self, store_id: Option<&str>) -> Option<AnswerVersion> {
        let edits = self.product_and_rule_edits + self.stock.edits(store_id);
        Some(AnswerVersion { model_instance: self.substitutes.as_ref()?.instance, edits })
    }

    pub(super) fn live_substitutes(&self) -> Result<&LiveSubstitutes, QueryError> {
        self.substitutes.as_ref().ok_or(QueryError::NoModel(Task::Substitutes))
    }

    pub(super) fn live_links(&self) -> Result<&LiveLinks, QueryError> {
        let why = if self.histories.is_empty() { QueryError::NoPurchases } else { QueryError::NoModel(Task::Links) };
        self.links.as_ref().ok_or(why)
    }

    /// A group's id stands for its first product.
    pub(super) fn resolve(&self, id: &str) -> Result<Slot, QueryError> {
        let slot = self.catalog.find(id).or_else(|| self.catalog.group(id).first().copied());
        slot.ok_or_else(|| QueryError::UnknownProduct(id.to_owned()))
    }

    /// Either side of a rule may name a group.
    pub(super) fn ruled(&self, product: Slot, wanted: Rule) -> impl Iterator<Item = Slot> {
        let group = self.catalog[product].group_id.as_deref().and_then(|id| self.catalog.slot(id));
        let rules = [product].into_iter().chain(group).filter_map(|owner| self.rules.get(&owner)).flatten();
        rules
            .filter(move |&&(_, rule)| rule == wanted)
            .flat_map(|&(other, _)| self.catalog.named(&self.catalog[other].id))
    }
}
