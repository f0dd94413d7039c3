//! A stored substitute model, ready to rank.

use bytemuck::TransparentWrapper;
use serde::Serialize;
use standin_core::model::{PairRanker, SubstituteModel};
use utoipa::ToSchema;

use super::{
    Candidates, FeatureSource, GENERAL_PRIOR, NEAREST_EMBEDDINGS, PairScorer, ProductProfiles, candidates::Link,
    described_signals, votes,
};
use crate::{
    ModelRow,
    content::{Description, WordIndex},
    features::FeatureError,
    index,
    math::{dot, keep_best, sigmoid},
};

/// From this score on, a substitute is likelier good than not.
pub const CONFIDENT_FROM: f32 = 0.5;
/// Declared substitutes score above this, and all others below until shoppers vote.
const DECLARED_FROM: f32 = 0.9;
/// How long a list is without a ranker.
const EMBEDDING_LIST_LENGTH: usize = 200;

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

/// An entry of a list. `P` is a model's row or a catalog's slot.
#[derive(Clone, Copy, Debug)]
pub struct Ranked<P> {
    pub product: P,
    pub score: f32,
    pub reason: Reason,
}

/// A model, with what is derived from it when it is loaded.
pub struct SubstituteRanker {
    model: SubstituteModel,
    words: WordIndex,
    profiles: ProductProfiles,
    scorer: PairScorer,
}

impl SubstituteRanker {
    pub fn new(model: SubstituteModel) -> Result<Self, FeatureError> {
        let scorer = PairScorer::new(model.learned_ranker())?;
        let words = WordIndex::new(&model.content, 0..model.products.len() as u32);
        let profiles = match &model.ranker {
            Some(ranker) => ProductProfiles::new(&model.content, &ranker.relations),
            None => ProductProfiles::of_words(&model.content),
        };
        Ok(Self { model, words, profiles, scorer })
    }

    pub fn into_model(self) -> SubstituteModel {
        self.model
    }

    pub fn model(&self) -> &SubstituteModel {
        &self.model
    }

    /// In no particular order. `more` is given the retrieved products, and may name others to rank too.
    pub fn ranked(&self, query: ModelRow, more: impl FnOnce(&[ModelRow]) -> Vec<ModelRow>) -> Vec<Ranked<ModelRow>> {
        let votes = &self.model.votes[query.0];
        let with_voted = |retrieved: &[ModelRow]| {
            let mut more = more(retrieved);
            let voted = votes.iter().map(|&(product, _)| ModelRow(product));
            more.extend(voted.filter(|row| !retrieved.contains(row) && !more.contains(row)).collect::<Vec<_>>());
            more
        };
        let mut list = self.ranked_without_votes(query, with_voted);
        for entry in &mut list {
            if let Ok(position) = votes.binary_search_by_key(&entry.product.0, |&(product, _)| product) {
                *entry = votes::weigh(*entry, votes[position].1);
            }
        }
        list
    }

    /// For a pair in which a product is newer than the model.
    pub fn described_score(&self, query: &Description, candidate: &Description) -> f32 {
        let signals = described_signals(&self.model.content, &self.profiles, query, candidate);
        DECLARED_FROM * sigmoid(GENERAL_PRIOR.logit(&signals))
    }

    /// One of the model's products, as a substitute for a new one.
    pub fn described_entry(&self, query: &Description, product: ModelRow) -> Ranked<ModelRow> {
        Ranked {
            product,
            score: self.described_score(query, &self.description(product)),
            reason: Reason::SimilarContent,
        }
    }

    fn ranked_without_votes(
        &self,
        query: ModelRow,
        more: impl FnOnce(&[ModelRow]) -> Vec<ModelRow>,
    ) -> Vec<Ranked<ModelRow>> {
        let SubstituteModel { index, content, ranker, .. } = &self.model;
        let Some(ranker) = ranker else {
            let entry = |(product, cosine): (ModelRow, f32)| Ranked {
                product,
                score: cosine.clamp(0.0, 1.0),
                reason: Reason::SimilarEmbedding,
            };
            let mut nearest: Vec<_> = self.nearest(query, EMBEDDING_LIST_LENGTH).collect();
            let more = more(&nearest.iter().map(|&(row, _)| row).collect::<Vec<_>>());
            nearest.extend(more.into_iter().map(|row| (row, self.cosine(query, row))));
            return nearest.into_iter().map(entry).collect();
        };
        let source = FeatureSource {
            content,
            relations: &ranker.relations,
            viewed_complements: &ranker.viewed_complements,
            profiles: &self.profiles,
            embeddings: &index.vectors,
        };
        let more = |retrieved: &[u32]| more(ModelRow::wrap_slice(retrieved)).into_iter().map(|row| row.0).collect();
        let candidates =
            Candidates::with_more(&source, query.0, &index::roughly_nearest(index, query.0, NEAREST_EMBEDDINGS), more);
        let logits = self.scorer.logits(&candidates);
        logits
            .into_iter()
            .enumerate()
            .map(|(position, logit)| self.entry(ranker, &candidates, position, logit))
            .collect()
    }

    fn entry(&self, ranker: &PairRanker, candidates: &Candidates, position: usize, logit: f32) -> Ranked<ModelRow> {
        let (query, product) = (candidates.query, candidates.products[position]);
        let probability = sigmoid(logit);
        let (score, reason) = if ranker.declared.contains(query, product) {
            (DECLARED_FROM + (1.0 - DECLARED_FROM) * probability, Reason::KnownSubstitute)
        } else {
            (DECLARED_FROM * probability, self.reason(candidates, position))
        };
        Ranked { product: ModelRow(product), score, reason }
    }

    /// The features in which a candidate comes nearest to the query's best. The prior leans on content, and a
    /// learned ranker on behaviour.
    fn reason(&self, candidates: &Candidates, position: usize) -> Reason {
        if matches!(candidates.links[position], Some(Link::Known | Link::Viewed | Link::ViewedAndBought)) {
            return Reason::ViewedTogether;
        }
        let relative = &candidates.features[position].relative;
        let views = relative.paths.then_known.is_viewed.max(relative.paths.then_viewed.is_viewed);
        let strengths = [
            (Reason::SimilarEmbedding, 0.01),
            (Reason::SimilarBaskets, relative.paths.then_bought.bought * 0.8),
            (Reason::SimilarContent, relative.similarity.content * if self.scorer.is_learned() { 0.5 } else { 1.0 }),
            (Reason::SimilarViews, views * 1.5),
        ];
        strengths.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Reason::Fallback, |(reason, _)| reason)
    }

    /// About the `count` nearest by embedding, nearest first, with their cosines.
    pub fn nearest(&self, query: ModelRow, count: usize) -> impl Iterator<Item = (ModelRow, f32)> {
        index::nearest(&self.model.index, query.0, count).into_iter().map(|(row, cosine)| (ModelRow(row), cosine))
    }

    pub fn cosine(&self, a: ModelRow, b: ModelRow) -> f32 {
        let vectors = &self.model.index.vectors;
        dot(&vectors[a.0], &vectors[b.0])
    }

    pub fn description(&self, product: ModelRow) -> Description<'_> {
        Description::stored(&self.model.content, product.0)
    }

    /// The model's products that are most like a description, best first, with their similarity.
    pub fn described_like(&self, description: &Description, count: usize) -> Vec<(ModelRow, f32)> {
        let found = self.words.search(&self.model.content, description, 0, 2 * count).into_iter();
        let mut scored = found.map(|row| (row, description.similarity(&self.description(ModelRow(row))))).collect();
        keep_best(&mut scored, count);
        scored.into_iter().map(|(row, similarity)| (ModelRow(row), similarity)).collect()
    }
}
