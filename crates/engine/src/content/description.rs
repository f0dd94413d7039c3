//! A product as weighted terms, which can be made for one that no model has seen.

use std::borrow::Cow;

use standin_core::{
    Product,
    model::{Content, Facts, Term},
};

use super::terms::{self, Terms};
use crate::math::sparse_dot;

fn term_cosine(a: &[Term], b: &[Term]) -> Option<f32> {
    (!a.is_empty() && !b.is_empty()).then(|| sparse_dot(a, b))
}

pub(super) fn price_of(product: &Product) -> Option<f32> {
    product.price.map(|price| price as f32).filter(|&price| price > 0.0)
}

/// Over the known values. The floor keeps a category or a picture alone from making two products equal.
#[inline]
pub(super) fn weighted_mean(parts: &[(f32, Option<f32>)]) -> f32 {
    let known = parts.iter().filter_map(|&(weight, value)| Some((weight, value?)));
    let (total, sum) = known.fold((0.0, 0.0), |(total, sum), (weight, value)| (total + weight, sum + weight * value));
    sum / f32::max(total, 0.4)
}

/// All of a product that can be compared without an encoder.
#[derive(PartialEq)]
pub struct Description<'a> {
    pub(crate) words: Cow<'a, [Term]>,
    pub(crate) categories: Cow<'a, [Term]>,
    pub(crate) trigrams: Cow<'a, [u16]>,
    pub(crate) word_pairs: Cow<'a, [u16]>,
    pub(crate) brand: Option<u32>,
    pub(crate) price: Option<f32>,
}

impl<'a> Description<'a> {
    /// Describes any product in a model's vocabulary.
    pub fn new(product: &Product, content: &Content) -> Self {
        let terms = Terms::of(product);
        let brand = terms.brand.as_ref().map(|brand| terms::look_up(content, brand).0);
        Self {
            words: terms::vector(content, &terms.words).into(),
            categories: terms::vector(content, &terms.categories).into(),
            trigrams: terms.trigrams.into(),
            word_pairs: terms.word_pairs.into(),
            brand,
            price: price_of(product),
        }
    }

    #[inline(always)]
    pub fn stored(content: &'a Content, product: u32) -> Self {
        let (words, categories) = (content.words[product].into(), content.categories[product].into());
        let Facts { brand, price, .. } = content.facts[product as usize];
        let [trigrams, word_pairs] = [&content.trigrams, &content.word_pairs].map(|of| of.rows[product].into());
        Self { words, categories, trigrams, word_pairs, brand, price }
    }

    pub fn borrowed(&self) -> Description<'_> {
        let [words, categories] = [&self.words, &self.categories].map(|terms| (**terms).into());
        let [trigrams, word_pairs] = [&self.trigrams, &self.word_pairs].map(|hashes| (**hashes).into());
        Description { words, categories, trigrams, word_pairs, brand: self.brand, price: self.price }
    }

    pub fn similarity(&self, other: &Description) -> f32 {
        let same_brand = self.brand.zip(other.brand).map(|(a, b)| f32::from(a == b));
        let (words, categories) =
            (term_cosine(&self.words, &other.words), term_cosine(&self.categories, &other.categories));
        weighted_mean(&[(0.7, words), (0.25, categories), (0.05, same_brand)])
    }

    /// Every term with its weight in [`Description::similarity`].
    pub fn terms(&self) -> impl Iterator<Item = Term> + Clone {
        let scaled = |share: f32| move |&(term, weight): &Term| (term, share * weight);
        let words = self.words.iter().map(scaled(0.84));
        words.chain(self.categories.iter().map(scaled(0.5))).chain(self.brand.map(|brand| (brand, 0.22)))
    }
}
