//! Splits a product's text into terms, and weighs them.

use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use standin_core::{
    Product,
    model::{Content, Term},
    short_digest,
};
use unicode_segmentation::UnicodeSegmentation;

use super::shingles;

const MAX_WORDS: usize = 48;

/// Categories and brands carry a prefix, so that one vocabulary can hold all three kinds.
pub(super) struct Terms {
    pub words: Vec<CompactString>,
    pub categories: Vec<CompactString>,
    pub brand: Option<CompactString>,
    /// They match "moisturiser" with "moisturizing", and scripts that have no spaces.
    pub trigrams: Vec<u16>,
    pub word_pairs: Vec<u16>,
}

impl Terms {
    pub fn of(product: &Product) -> Self {
        let text = product.text().unwrap_or_default().to_lowercase();
        let words = text.unicode_words().take(MAX_WORDS).map(singular).collect_vec();
        Self {
            word_pairs: word_pairs(&words),
            words,
            categories: product
                .category_path()
                .take(MAX_WORDS)
                .map(|name| format_compact!(">{}", name.to_lowercase()))
                .collect(),
            brand: product.brand.as_ref().map(|brand| format_compact!("@{}", brand.to_lowercase())),
            trigrams: trigrams(&text),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &CompactString> {
        self.words.iter().chain(&self.categories).chain(&self.brand)
    }

    pub fn is_of_brand(&self, word: &str) -> bool {
        self.brand.iter().flat_map(|brand| brand.unicode_words()).any(|own| singular(own) == word)
    }
}

fn trigrams(text: &str) -> Vec<u16> {
    let piece = |(a, b, c): (char, char, char)| u64::from(a) << 42 | u64::from(b) << 21 | u64::from(c);
    let runs = text.split(|letter: char| !letter.is_alphanumeric()).take(MAX_WORDS);
    let padded = runs.map(|run| [' '].into_iter().chain(run.chars().take(32)).chain([' ']));
    shingles::hashed(padded.flat_map(|letters| letters.tuple_windows().map(piece)))
}

/// The title's two ends count as words, since the kind of thing stands at one of them in most languages.
fn word_pairs(words: &[CompactString]) -> Vec<u16> {
    let edge = words.first().map(|_| 0);
    let digests = edge.into_iter().chain(words.iter().map(|word| short_digest(&[word.as_bytes()]))).chain(edge);
    shingles::hashed(digests.tuple_windows().map(|(first, second)| first ^ second.rotate_left(1)))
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
