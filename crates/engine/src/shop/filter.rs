//! Which products a query may be given. Every path to an answer ends here.

use foldhash::HashSet;
use itertools::{Either, Itertools};
use standin_core::{Product, Status, input::Rule};

use super::{QueryError, Same, Shop, Slot, SubstituteQuery, query::Filters, stock::StoreStock};

/// Lets a price of exactly `max_price_ratio` times the query's pass, however the product rounds.
const PRICE_TOLERANCE: f64 = 1e-9;

#[derive(Clone)]
pub(super) struct Filter<'a> {
    shop: &'a Shop,
    /// Only for substitutes.
    original: Option<Original<'a>>,
    store: Option<&'a StoreStock>,
    /// The feed that names no store. Its prices hold where a store has none.
    shop_wide: Option<&'a StoreStock>,
    excluded: HashSet<Slot>,
    with_tags: Vec<String>,
    without_tags: Vec<String>,
    max_price: Option<f64>,
    min_score: Option<f64>,
    allows_variants: bool,
    groups_given: HashSet<&'a str>,
}

/// The product to replace, and the query that says what its substitutes must share with it.
#[derive(Clone, Copy)]
struct Original<'a> {
    slot: Slot,
    query: &'a SubstituteQuery,
}

impl<'a> Filter<'a> {
    /// Allows what is listed and in stock.
    pub fn in_store(shop: &'a Shop, store_id: Option<&str>) -> Result<Self, QueryError> {
        let store = |id: &str| shop.stock.store(id).ok_or_else(|| QueryError::UnknownStore(id.into()));
        Ok(Self {
            shop,
            original: None,
            store: store_id.map(store).transpose()?,
            shop_wide: shop.stock.store(""),
            excluded: HashSet::default(),
            with_tags: Vec::new(),
            without_tags: Vec::new(),
            max_price: None,
            min_score: None,
            allows_variants: false,
            groups_given: HashSet::default(),
        })
    }

    pub fn new(shop: &'a Shop, filters: Filters) -> Result<Self, QueryError> {
        let known_tag = |tag: &String| {
            let tag = tag.trim().to_lowercase();
            if shop.catalog.has_tag(&tag) { Ok(tag) } else { Err(QueryError::UnknownTag(tag)) }
        };
        Ok(Self {
            with_tags: filters.with_tag.iter().map(known_tag).try_collect()?,
            without_tags: filters.without_tag.iter().map(known_tag).try_collect()?,
            excluded: filters.exclude.iter().flat_map(|id| shop.catalog.named(id)).collect(),
            max_price: *filters.max_price,
            min_score: *filters.min_score,
            allows_variants: *filters.variants,
            ..Self::in_store(shop, filters.store_id.as_deref())?
        })
    }

    pub fn replacing(shop: &'a Shop, slot: Slot, query: &'a SubstituteQuery) -> Result<Self, QueryError> {
        let mut filter = Self { original: Some(Original { slot, query }), ..Self::new(shop, query.filters())? };
        filter.excluded.extend(shop.ruled(slot, Rule::Block));
        filter.groups_given.extend(shop.catalog[slot].group_id.as_deref());
        if let Some(ratio) = query.max_price_ratio {
            // Nothing is known to be within a ratio of an unknown price.
            let limit = filter.price(slot).map_or(-1.0, |price| price * ratio * (1.0 + PRICE_TOLERANCE));
            filter.max_price = Some(limit.min(query.max_price.unwrap_or(limit)));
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
        let has_tag = |tag: &String| Some(product.tags.as_ref()?.iter().any(|own| own == tag));
        self.stock_test()(slot)
            && product.status == Status::Listed
            && !self.shop.catalog.is_only_a_group(slot)
            && !self.excluded.contains(&slot)
            && self.with_tags.iter().all(|tag| has_tag(tag) == Some(true))
            && self.without_tags.iter().all(|tag| has_tag(tag) == Some(false))
            && self.max_price.is_none_or(|limit| self.price(slot).is_some_and(|price| price <= limit))
            && self.original.is_none_or(|original| original.slot != slot && self.can_replace(original, product))
    }

    fn can_replace(&self, Original { slot, query }: Original, product: &Product) -> bool {
        let original = &self.shop.catalog[slot];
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
        (query.new_allergens || original.allergens.is_none() || within(&product.allergens, &original.allergens))
            && query.same.iter().all(shares)
    }

    pub fn allows_score(&self, score: f32) -> bool {
        self.min_score.is_none_or(|least| score >= least as f32)
    }

    /// Like [`Filter::allows`], and then refuses the product's other variants.
    pub fn take(&mut self, slot: Slot) -> bool {
        self.allows(slot)
            && (self.allows_variants
                || self.shop.catalog[slot].group_id.as_deref().is_none_or(|id| self.groups_given.insert(id)))
    }

    /// Every allowed product. With a store, the cost depends on its stock and not on the catalog.
    pub fn all_allowed(&self) -> impl Iterator<Item = Slot> {
        let slots = match self.store {
            Some(store) => Either::Left(store.slots()),
            None => Either::Right((0..self.shop.catalog.len()).map(Slot::new)),
        };
        slots.filter(|&slot| self.allows(slot))
    }
}
