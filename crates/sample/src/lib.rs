//! A synthetic grocery shop of any size, made from a seed, whose true substitutes are known.
//!
//! Products sit on shelves, and those on one shelf substitute for each other. Shoppers look at several products of
//! a shelf and buy one, mostly their favourite. Some shelves go together, as pasta does with its sauce: their products
//! are complements, bought together but no use in each other's place.

mod assortment;
mod catalog;
mod files;
mod shopping;
mod snapshot;

use catalog::Shelf;
use rand::{SeedableRng, rngs::StdRng};
use standin_core::Product;

pub use shopping::SampleEvent;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct SampleOptions {
    /// How many products the synthetic shop has
    #[arg(long, default_value_t = Self::default().products, value_parser = clap::value_parser!(u32).range(2..=10_000_000))]
    pub products: u32,
    /// How many shoppers it has [default: one for every two products, and at least 600]
    #[arg(long, value_parser = clap::value_parser!(u32).range(0..=10_000_000))]
    pub shoppers: Option<u32>,
    /// The same seed gives the same shop
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

impl Default for SampleOptions {
    fn default() -> Self {
        Self { products: 600, shoppers: None, seed: 0 }
    }
}

pub struct SampleShop {
    /// Ascending by id.
    pub products: Vec<Product>,
    shelves: Vec<Shelf>,
    shoppers: u32,
    seed: u64,
}

impl SampleShop {
    pub fn generate(options: SampleOptions) -> Self {
        let (products, shelves) = catalog::generate(options.products, &mut StdRng::seed_from_u64(options.seed));
        let shoppers = options.shoppers.unwrap_or((options.products / 2).max(600));
        Self { products, shelves, shoppers, seed: options.seed }
    }

    /// Every ordered pair of true substitutes.
    pub fn true_substitutes(&self) -> impl Iterator<Item = (u32, u32)> {
        self.shelves.iter().flat_map(|shelf| pairs(shelf, shelf)).filter(|(a, b)| a != b)
    }

    pub fn true_complements(&self) -> impl Iterator<Item = (u32, u32)> {
        self.shelves.iter().filter_map(|shelf| Some(pairs(shelf, &self.shelves[shelf.complement?]))).flatten()
    }

    /// Streams of random numbers that depend on the seed and on nothing else.
    fn random(&self, stream: u64) -> StdRng {
        StdRng::seed_from_u64(standin_core::short_digest(&[&self.seed.to_le_bytes(), &stream.to_le_bytes()]))
    }
}

fn pairs(from: &Shelf, to: &Shelf) -> impl Iterator<Item = (u32, u32)> + use<> {
    itertools::iproduct!(from.products.clone(), to.products.clone())
}
