//! Splits a product's text into terms, and weighs them.

use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use standin_core::{
    Product,
    model::{Content, Term},
    short_digest,
};
use unicode_segmentation::UnicodeSegmentation;

const MAX_WORDS: usize = 48;

/// Categories and brands carry a prefix, so that one vocabulary can hold all three kinds.
pub(super) struct Terms {
    pub words: Vec<CompactString>,
    pub categories: Vec<CompactString>,
    pub brand: Option<CompactString>,
}

impl Terms {
    pub fn of(product: &Product) -> Self {
        let text = product.text().unwrap_or_default().to_lowercase();
        Self {
            words: text.unicode_words().take(MAX_WORDS).map(singular).collect(),
            categories: product
                .category_path()
                .take(MAX_WORDS)
                .map(|name| format_compact!(">{}", name.to_lowercase()))
                .collect(),
            brand: product.brand.as_ref().map(|brand| format_compact!("@{}", brand.to_lowercase())),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &CompactString> {
        self.words.iter().chain(&self.categories).chain(&self.brand)
    }

    /// Ascending and distinct. They match "moisturiser" with "moisturizing", which whole words do not.
    pub fn trigrams(&self) -> Vec<u16> {
        let hash = |(a, b, c): (char, char, char)| {
            ((u64::from(a) << 42 | u64::from(b) << 21 | u64::from(c)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16
        };
        let padded = self.words.iter().map(|word| [' '].into_iter().chain(word.chars().take(32)).chain([' ']));
        padded.flat_map(|letters| letters.tuple_windows().map(hash)).sorted_unstable().dedup().collect()
    }
}

/// Rough, but the same for both forms of most English words.
fn singular(word: &str) -> CompactString {
    word.strip_suffix('s')
        .filter(|stem| stem.len() > 2 && !stem.ends_with('s'))
        .unwrap_or(word)
        .trim_end_matches('\'')
        .into()
}

pub(super) fn inverse_frequency(products: usize, with_term: u32) -> f32 {
    ((1 + products) as f32 / (1 + with_term) as f32).ln() + 1.0
}

/// An unknown term gets a number past the vocabulary, so that two new products can still share it.
pub(super) fn look_up(content: &Content, term: &str) -> Term {
    match content.vocabulary.get_full(term) {
        Some((number, _, &weight)) => (number as u32, weight),
        None => (short_digest(&[term.as_bytes()]) as u32 | 1 << 31, inverse_frequency(content.facts.len(), 1)),
    }
}

/// TF-IDF at unit length, ascending by term.
pub(super) fn vector(content: &Content, terms: &[CompactString]) -> Vec<Term> {
    let counted = terms.iter().map(|term| look_up(content, term)).sorted_by_key(|term| term.0).dedup_with_count();
    let mut vector: Vec<Term> =
        counted.map(|(count, (term, weight))| (term, weight * (1.0 + (count as f32).ln()))).collect();
    let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|(_, weight)| *weight /= length);
    vector
}
