//! Fills the shelves with products.

use rand::prelude::*;
use standin_core::Product;

use crate::{
    Shelf,
    shelves::{BRANDS, KINDS, STYLES, SYLLABLES, ShelfKind},
};

const SHELVES_PER_RANGE: u32 = KINDS.len() as u32 * 2;

pub fn generate(count: u32, random: &mut StdRng) -> (Vec<Product>, Vec<Shelf>) {
    // A small shop has each kind of shelf once. A large one repeats them in named ranges, with 30 products a shelf.
    let shelf_count = (count / 30).max((count / 5).min(SHELVES_PER_RANGE)).max(1);
    let mut products = Vec::with_capacity(count as usize);
    let mut shelves = Vec::new();
    for shelf in 0..shelf_count {
        let kind = &KINDS.as_flattened()[(shelf % SHELVES_PER_RANGE) as usize];
        let range = (shelf_count > SHELVES_PER_RANGE).then(|| range_name(shelf / SHELVES_PER_RANGE));
        let start = products.len() as u32;
        let end = (u64::from(count) * u64::from(shelf + 1) / u64::from(shelf_count)) as u32;
        products.extend((start..end).map(|number| product(number, kind, range.as_deref(), random)));
        shelves
            .push(Shelf { products: start..end, complement: (shelf ^ 1 < shelf_count).then_some(shelf as usize ^ 1) });
    }
    (products, shelves)
}

fn range_name(number: u32) -> String {
    let base = SYLLABLES.len() as u32;
    let name: String = [1, base, base * base].map(|unit| SYLLABLES[(number / unit % base) as usize]).concat();
    name[..1].to_uppercase() + &name[1..]
}

fn product(number: u32, kind: &ShelfKind, range: Option<&str>, random: &mut StdRng) -> Product {
    let mut pick = |count: usize| random.random_range(0..count);
    let (brand, name) = (BRANDS[pick(BRANDS.len())], kind.names[pick(kind.names.len())]);
    let (style, tag, markup) = STYLES[pick(STYLES.len())];
    let size_step = pick(kind.sizes.len());
    let size = kind.sizes[size_step];
    let price = kind.price * markup * 1.7f64.powi(size_step as i32) * random.random_range(0.85..1.15);
    let traces =
        (kind.allergen.is_some_and(|allergen| allergen != "nuts") && random.random_bool(0.1)).then_some("nuts");
    let title: Vec<_> = [Some(brand), range, Some(style), Some(name), Some(size)].into_iter().flatten().collect();
    Product {
        id: format!("P{:08}", number + 1).as_str().into(),
        title: Some(title.join(" ").into()),
        brand: Some(brand.into()),
        category: Some(kind.category.into()),
        price: Some(((price * 10.0).ceil() * 10.0 - 1.0) / 100.0),
        size: Some(size.into()),
        tags: Some(tag.into_iter().map(Into::into).collect()),
        allergens: Some(kind.allergen.into_iter().chain(traces).map(Into::into).collect()),
        ..Product::default()
    }
}
