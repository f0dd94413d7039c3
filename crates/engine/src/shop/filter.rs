//! Which products a query may be given. Every path to an answer ends here.

use foldhash::HashSet;
use itertools::{Either, Itertools};
use standin_core::{Status, input::Rule};
use standin_needs::Name;

use super::{QueryError, Same, Shop, Slot, SubstituteQuery, packs::WantedPacks, query::Filters, stock::StoreStock};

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
    /// As labels.
    pub needs: Vec<Name>,
    without_allergens: Vec<Name>,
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
    packs: WantedPacks,
    max_total_price: Option<f64>,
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
            needs: Vec::new(),
            without_allergens: Vec::new(),
            max_price: None,
            min_score: None,
            allows_variants: false,
            groups_given: HashSet::default(),
        })
    }

    pub fn new(shop: &'a Shop, filters: Filters) -> Result<Self, QueryError> {
        let needs = &shop.catalog.needs;
        let known_tag = |tag: &String| {
            let tag = tag.trim().to_lowercase();
            if shop.catalog.has_tag(&tag) { Ok(tag) } else { Err(QueryError::UnknownTag(tag)) }
        };
        Ok(Self {
            with_tags: filters.with_tag.iter().map(known_tag).try_collect()?,
            without_tags: filters.without_tag.iter().map(known_tag).try_collect()?,
            excluded: filters.exclude.iter().flat_map(|id| shop.catalog.named(id)).collect(),
            needs: filters.need.iter().map(|need| needs.label(need)).try_collect()?,
            without_allergens: filters
                .without_allergen
                .iter()
                .map(|name| needs.allergens(name))
                .flatten_ok()
                .try_collect()?,
            max_price: *filters.max_price,
            min_score: *filters.min_score,
            allows_variants: *filters.variants,
            ..Self::in_store(shop, filters.store_id.as_deref())?
        })
    }

    pub fn replacing(
        shop: &'a Shop,
        slot: Slot,
        packs: WantedPacks,
        query: &'a SubstituteQuery,
    ) -> Result<Self, QueryError> {
        let mut filter = Self::new(shop, query.filters())?;
        filter.excluded.extend(shop.ruled(slot, Rule::Block));
        filter.groups_given.extend(shop.catalog[slot].group_id.as_deref());
        // Nothing is known to be within a ratio of an unknown price.
        let limit = |ratio: f64| {
            filter.price(slot).map_or(-1.0, |price| price * f64::from(packs.count()) * ratio * (1.0 + PRICE_TOLERANCE))
        };
        filter.original = Some(Original { slot, query, packs, max_total_price: query.max_price_ratio.map(limit) });
        Ok(filter)
    }

    pub fn price(&self, slot: Slot) -> Option<f64> {
        let at = |store: Option<&StoreStock>| self.shop.stock.price(store?, slot);
        at(self.store).or_else(|| at(self.shop_wide)).or(self.shop.catalog[slot].price)
    }

    /// How many packs the store is known to hold. Without a store, the feed that names none counts.
    pub fn packs_in_stock(&self, slot: Slot) -> Option<u32> {
        self.store.or(self.shop_wide)?.packs(slot)
    }

    /// The cheapest of the tests, and in a store the one that most products fail.
    pub fn stock_test(&self) -> impl Fn(Slot) -> bool + Copy + use<'a> {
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
            && self.keeps_requested_needs(slot)
            && self.max_price.is_none_or(|limit| self.price(slot).is_some_and(|price| price <= limit))
            && self.original.is_none_or(|original| original.slot != slot && self.can_replace(original, slot))
    }

    fn keeps_requested_needs(&self, slot: Slot) -> bool {
        let needs = || self.shop.catalog.needs.of(slot);
        self.needs.iter().all(|label| needs().keeps(label))
            && self.without_allergens.iter().all(|name| needs().is_known_to_lack(name))
    }

    fn can_replace(&self, Original { slot, query, packs, max_total_price }: Original, offered: Slot) -> bool {
        let catalog = &self.shop.catalog;
        let (original, product) = (&catalog[slot], &catalog[offered]);
        let total_price =
            || Some(self.price(offered)? * f64::from(packs.in_packs_of(catalog.contents(offered)).unwrap_or(1)));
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
        (query.new_allergens || catalog.needs.of(slot).allows_allergens_of(catalog.needs.of(offered)))
            && max_total_price.is_none_or(|limit| total_price().is_some_and(|total| total <= limit))
            && query.same.iter().all(shares)
    }

    pub fn allows_score(&self, score: f32) -> bool {
        self.min_score.is_none_or(|least| score >= least as f32)
    }

    /// Says whether no other variant of the product has been taken, and refuses those from now on.
    pub fn take_group(&mut self, slot: Slot) -> bool {
        self.allows_variants
            || self.shop.catalog[slot].group_id.as_deref().is_none_or(|id| self.groups_given.insert(id))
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
