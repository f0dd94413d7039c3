//! A product's substitutes by a model alone: candidates from the index, the graph and the content, then a ranker.

mod features;
mod formula;
mod pairs;
mod profiles;
mod walks;

pub use features::{Candidates, Evidence, FEATURES, PATHS, transform};
use features::{Link, Row};
pub use profiles::Profiles;
use serde::Serialize;
use standin_core::model::{LearnedRanker, PairRanker, SubstituteModel};
use utoipa::ToSchema;
pub use walks::NEAREST_EMBEDDINGS;

use crate::{
    content::{Description, WordIndex},
    index,
    math::{keep_best, run_mlp, sigmoid},
};

/// From this score on, a substitute is likelier good than not.
pub const CONFIDENT_FROM: f32 = 0.5;
/// Declared substitutes score above this, and all others below.
const DECLARED_FROM: f32 = 0.9;
/// How long a list is without a ranker.
const EMBEDDING_LIST_LENGTH: usize = 200;
/// So that the rows stay in the cache from one layer of the ranker to the next.
const ROWS_PER_BATCH: usize = 120;

/// What a direct link does to a pair's logit. The ranker cannot learn it: it trains on pairs whose links are hidden.
const MINED_SUBSTITUTE: f32 = 2.0;
/// Such a pair failed the label rule, and its own link has inflated its counts of paths.
const VIEWED_TOGETHER: f32 = -1.0;
const BOUGHT_TOGETHER: f32 = -2.5;
const REJECTED: f32 = -5.0;

/// What an answer mostly rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Pinned,
    Variant,
    KnownSubstitute,
    ViewedTogether,
    SimilarViews,
    SimilarBaskets,
    SimilarContent,
    SimilarEmbedding,
    Fallback,
}

#[derive(Clone, Copy, Debug)]
pub struct Ranked {
    pub product: u32,
    pub score: f32,
    pub reason: Reason,
}

/// A model, with what is derived from it when it is loaded.
pub struct Finder {
    model: SubstituteModel,
    words: WordIndex,
    profiles: Profiles,
}

impl Finder {
    pub fn new(model: SubstituteModel) -> Self {
        let words = WordIndex::new(&model.content, 0..model.products.len() as u32);
        let profiles =
            model.ranker.as_ref().map(|ranker| Profiles::new(&model.content, &ranker.relations)).unwrap_or_default();
        Self { model, words, profiles }
    }

    pub fn model(&self) -> &SubstituteModel {
        &self.model
    }

    /// In no particular order.
    pub fn ranked(&self, query: u32) -> Vec<Ranked> {
        let SubstituteModel { index, content, ranker, .. } = &self.model;
        let Some(PairRanker { relations, declared, rejected, viewed_complements, learned }) = ranker else {
            let as_entry = |(product, cosine): (u32, f32)| Ranked {
                product,
                score: cosine.clamp(0.0, 1.0),
                reason: Reason::SimilarEmbedding,
            };
            return index::nearest(index, query, EMBEDDING_LIST_LENGTH).into_iter().map(as_entry).collect();
        };
        let evidence = Evidence { content, relations, profiles: &self.profiles, embeddings: &index.vectors };
        let candidates = evidence.candidates(query, &index::nearest(index, query, NEAREST_EMBEDDINGS));
        let entry = |(position, logit): (usize, f32)| {
            let product = candidates.products[position];
            let objections = [(rejected, REJECTED), (viewed_complements, BOUGHT_TOGETHER)];
            let against =
                objections.iter().filter(|(pairs, _)| pairs.contains(query, product)).map(|(_, weight)| weight);
            let score = sigmoid(logit + against.sum::<f32>());
            match declared.contains(query, product) {
                true => Ranked {
                    product,
                    score: DECLARED_FROM + (1.0 - DECLARED_FROM) * score,
                    reason: Reason::KnownSubstitute,
                },
                false => Ranked {
                    product,
                    score: DECLARED_FROM * score,
                    reason: candidates.reason(position, learned.is_some()),
                },
            }
        };
        evidence.logits(&candidates, learned.as_ref()).into_iter().enumerate().map(entry).collect()
    }

    /// The model's products that are most like a description, best first, with their similarity.
    pub fn described_like(&self, description: &Description, count: usize) -> Vec<(u32, f32)> {
        let content = &self.model.content;
        let found = self.words.search(content, description, 0, 2 * count).into_iter();
        let mut scored =
            found.map(|product| (product, description.similarity(&Description::stored(content, product)))).collect();
        keep_best(&mut scored, count);
        scored
    }
}

impl Evidence<'_> {
    /// For each candidate, the log odds that it is a substitute.
    pub fn logits(&self, candidates: &Candidates, learned: Option<&LearnedRanker>) -> Vec<f32> {
        let by_formula = |position| formula::logit(self, candidates, position);
        let mut logits = match learned {
            Some(ranker) => candidates.rows.chunks(ROWS_PER_BATCH).flat_map(|rows| run_ranker(ranker, rows)).collect(),
            None => (0..candidates.rows.len()).map(by_formula).collect::<Vec<_>>(),
        };
        for (position, (logit, link)) in logits.iter_mut().zip(&candidates.links).enumerate() {
            *logit = match link {
                None => continue,
                Some(Link::Known) => *logit + MINED_SUBSTITUTE,
                // To the ranker, which has seen no linked pair, any looks like a substitute. The content must agree.
                Some(Link::Viewed) => logit.min(by_formula(position)) + VIEWED_TOGETHER,
                // Without labels, nothing says that two flavours in one basket are less alike for it.
                Some(Link::Bought) => {
                    logit.min(by_formula(position)) + learned.map_or(formula::BOUGHT_TOGETHER, |_| BOUGHT_TOGETHER)
                }
            };
        }
        logits
    }
}

fn run_ranker(ranker: &LearnedRanker, rows: &[Row]) -> Vec<f32> {
    let mut features = rows.as_flattened().to_vec();
    transform(&mut features, &ranker.path_scales);
    run_mlp(&ranker.mlp, &features)
}
