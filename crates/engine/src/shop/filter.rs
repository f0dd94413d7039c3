//! Which products a query may be given. Every path to an answer ends here.

use foldhash::HashSet;
use itertools::Either;
use standin_core::{Product, Status, input::Rule};

use super::{QueryError, Same, Shop, SubstituteQuery, catalog::Slot, stock::StoreStock};

/// Lets a price of exactly `max_price_ratio` times the query's pass, however the product rounds.
const PRICE_TOLERANCE: f64 = 1e-9;

#[derive(Clone)]
pub(super) struct Filter<'a> {
    shop: &'a Shop,
    query: &'a SubstituteQuery,
    /// The product to replace. Recommendations have none.
    original: Option<Slot>,
    store: Option<&'a StoreStock>,
    /// The feed that names no store. Its prices hold where a store has none.
    shop_wide: Option<&'a StoreStock>,
    excluded: HashSet<Slot>,
    /// Each tag, and whether it is wanted.
    tags: Vec<(String, bool)>,
    max_price: Option<f64>,
    groups_given: HashSet<&'a str>,
}

impl<'a> Filter<'a> {
    pub fn new(shop: &'a Shop, query: &'a SubstituteQuery, original: Option<Slot>) -> Result<Self, QueryError> {
        let store =
            query.store_id.as_ref().map(|id| shop.stock.store(id).ok_or_else(|| QueryError::UnknownStore(id.clone())));
        let wanted =
            query.with_tag.iter().map(|tag| (tag, true)).chain(query.without_tag.iter().map(|tag| (tag, false)));
        let tags: Vec<_> = wanted.map(|(tag, wanted)| (tag.trim().to_lowercase(), wanted)).collect();
        if let Some((tag, _)) = tags.iter().find(|(tag, _)| !shop.catalog.has_tag(tag)) {
            return Err(QueryError::UnknownTag(tag.clone()));
        }
        let blocked = original.into_iter().flat_map(|original| shop.ruled(original, Rule::Block));
        let mut filter = Self {
            shop,
            query,
            original,
            store: store.transpose()?,
            shop_wide: shop.stock.store(""),
            excluded: query.exclude.iter().flat_map(|id| shop.catalog.named(id)).chain(blocked).collect(),
            tags,
            max_price: query.max_price,
            groups_given: HashSet::default(),
        };
        if let Some((ratio, original)) = query.max_price_ratio.zip(original) {
            // Nothing is known to be within a ratio of an unknown price.
            let limit = filter.price(original).map_or(-1.0, |price| price * ratio * (1.0 + PRICE_TOLERANCE));
            filter.max_price = Some(limit.min(query.max_price.unwrap_or(limit)));
        }
        if let Some(own_group) = original.and_then(|original| shop.catalog[original].group_id.as_deref()) {
            filter.groups_given.insert(own_group);
        }
        Ok(filter)
    }

    pub fn price(&self, slot: Slot) -> Option<f64> {
        let at = |store: Option<&StoreStock>| self.shop.stock.price(store?, slot);
        at(self.store).or_else(|| at(self.shop_wide)).or(self.shop.catalog[slot].price)
    }

    /// The cheapest of the tests, and in a store the one that most products fail.
    pub fn stock_test(&self) -> impl Fn(Slot) -> bool + use<'a> {
        let (store, stock) = (self.store, &self.shop.stock);
        move |slot| store.map_or_else(|| !stock.is_out_everywhere(slot), |store| store.has(slot))
    }

    pub fn allows(&self, slot: Slot) -> bool {
        let product = &self.shop.catalog[slot];
        self.stock_test()(slot)
            && product.status == Status::Listed
            && !self.shop.catalog.is_only_a_group(slot)
            && Some(slot) != self.original
            && !self.excluded.contains(&slot)
            && self.tags.iter().all(|(tag, wanted)| {
                product.tags.as_ref().is_some_and(|tags| tags.iter().any(|own| own == tag) == *wanted)
            })
            && self.max_price.is_none_or(|limit| self.price(slot).is_some_and(|price| price <= limit))
            && self.original.is_none_or(|original| self.can_replace(&self.shop.catalog[original], product))
    }

    fn can_replace(&self, original: &Product, product: &Product) -> bool {
        let within = |some: &Option<Box<[_]>>, all: &Option<Box<[_]>>| {
            some.as_ref().zip(all.as_ref()).is_some_and(|(some, all)| some.iter().all(|name| all.contains(name)))
        };
        let shares = |same: &Same| match same {
            Same::Category => original.category.is_some() && original.category_path().eq(product.category_path()),
            Same::Brand => {
                original.brand.as_ref().zip(product.brand.as_ref()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
            }
            Same::Tags => {
                original.tags.as_ref().is_some_and(|tags| tags.is_empty()) || within(&original.tags, &product.tags)
            }
        };
        (self.query.new_allergens || original.allergens.is_none() || within(&product.allergens, &original.allergens))
            && self.query.same.iter().all(shares)
    }

    pub fn allows_score(&self, score: f32) -> bool {
        self.query.min_score.is_none_or(|least| score >= least as f32)
    }

    /// Like [`Filter::allows`], and then refuses the product's other variants.
    pub fn take(&mut self, slot: Slot) -> bool {
        self.allows(slot)
            && (self.query.variants
                || self.shop.catalog[slot].group_id.as_deref().is_none_or(|id| self.groups_given.insert(id)))
    }

    /// Every allowed product. With a store, the cost depends on its stock and not on the catalog.
    pub fn all_allowed(&self) -> impl Iterator<Item = Slot> {
        let slots =
            self.store.map_or(Either::Left(0..self.shop.catalog.len() as Slot), |store| Either::Right(store.slots()));
        slots.filter(|&slot| self.allows(slot))
    }
}
