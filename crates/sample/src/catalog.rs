//! Fills the shelves with products.

use rand::prelude::*;
use standin_core::Product;

use crate::assortment::{BRANDS, KINDS, STYLES, SYLLABLES, ShelfKind};

const SHELVES_PER_RANGE: u32 = KINDS.len() as u32 * 2;

pub struct Shelf {
    /// The best sellers first.
    pub products: Vec<u32>,
    /// The shelf that is often bought with this one.
    pub complement: Option<usize>,
}

pub fn generate(count: u32, random: &mut StdRng) -> (Vec<Product>, Vec<Shelf>) {
    // A small shop has each kind of shelf once. A large one repeats them in named ranges, with 30 products a shelf.
    let shelf_count = (count / 30).max((count / 5).min(SHELVES_PER_RANGE)).max(1);
    // Ids are dealt at random, so that they do not give the shelves away.
    let mut numbers: Vec<u32> = (0..count).collect();
    numbers.shuffle(random);
    let mut products = vec![Product::default(); count as usize];
    let mut shelves = Vec::new();
    for shelf in 0..shelf_count {
        let kind = &KINDS.as_flattened()[(shelf % SHELVES_PER_RANGE) as usize];
        let range = (shelf_count > SHELVES_PER_RANGE).then(|| range_name(shelf / SHELVES_PER_RANGE));
        let [start, end] = [shelf, shelf + 1].map(|shelf| count as usize * shelf as usize / shelf_count as usize);
        for &number in &numbers[start..end] {
            products[number as usize] = product(number, kind, range.as_deref(), random);
        }
        let complement = (shelf ^ 1 < shelf_count).then_some(shelf as usize ^ 1);
        shelves.push(Shelf { products: numbers[start..end].to_vec(), complement });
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
