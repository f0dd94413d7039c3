//! One of a model's products, laid out to be compared with many others.

use standin_core::{
    Rows,
    model::{Content, Term},
};

use super::description::weighted_mean;
use crate::{SparseAccumulator, math::quantised_cosine};

/// How much a content neighbour counts, in training and in serving. It strongly favours the nearest.
#[inline]
pub fn neighbour_weight(similarity: f32) -> f32 {
    similarity.powi(4)
}

/// The cosines between two products. Each is `None` unless both products have that kind of content.
#[derive(Clone, Copy)]
pub struct Cosines {
    pub title: Option<f32>,
    pub words: Option<f32>,
    pub category: Option<f32>,
    pub picture: Option<f32>,
}

impl Cosines {
    #[inline]
    pub fn blend(self) -> f32 {
        weighted_mean(&[(0.4, self.title), (0.4, self.words), (0.2, self.category), (0.15, self.picture)])
    }
}

pub struct Comparison<'a> {
    content: &'a Content,
    product: u32,
    /// Its words and categories, which never share a number.
    terms: SparseAccumulator,
}

impl<'a> Comparison<'a> {
    pub fn new(content: &'a Content, product: u32) -> Self {
        let mut terms = SparseAccumulator::new(content.vocabulary.len());
        let own = content.words[product].iter().chain(&content.categories[product]);
        own.for_each(|&(term, weight)| *terms.entry(term) = weight);
        Self { content, product, terms }
    }

    #[inline(always)]
    pub fn with(&self, other: u32) -> Cosines {
        let Self { content, product, .. } = self;
        Cosines {
            title: quantised_cosine((&content.titles, *product), (&content.titles, other)),
            words: self.by_terms(&content.words, other),
            category: self.by_terms(&content.categories, other),
            picture: quantised_cosine((&content.pictures, *product), (&content.pictures, other)),
        }
    }

    #[inline(always)]
    fn by_terms(&self, rows: &Rows<Term>, other: u32) -> Option<f32> {
        (!rows[self.product].is_empty() && !rows[other].is_empty()).then(|| self.terms.dot(&rows[other]))
    }

    #[inline(always)]
    pub fn has_term(&self, term: u32) -> bool {
        self.terms.contains(term)
    }
}
