//! Turns a model and the live state of a shop into answers. No I/O and no torch.
//!
//! The trainer computes its features and its figures through this crate, so what is measured is what is served.

pub mod content;
pub mod index;
pub mod links;
pub mod math;
mod shop;
pub mod substitutes;
mod tally;

pub use shop::*;
pub use tally::Tally;

pub fn knobs() -> &'static [f32] {
    static K: std::sync::LazyLock<Vec<f32>> = std::sync::LazyLock::new(|| {
        let mut k = vec![1000.0, 0.3, 0.5, 0.4, 0.2, 50.0, 6.0, 3.0, 2.0, 0.7, 4.0, 0.4, 1.0, 6.0, 0.15];
        k.resize(60, 0.0);
        for p in std::env::var("K").unwrap_or_default().split(',').filter_map(|p| p.split_once('=')) {
            k[p.0.parse::<usize>().unwrap()] = p.1.parse().unwrap();
        }
        k
    });
    &K
}
