//! Fits a substitute model to a shop without its held-out pairs, in the way that its data allows.

use anyhow::Result;
use rayon::prelude::*;
use standin_cli::Stage;
use standin_core::{Adjacency, Matrix, model::LearnedRanker};
use standin_engine::{
    math::keep_best,
    substitutes::{Candidates, FeatureSource, PairScorer, ProductProfiles},
};

use super::{
    Embedder, Interactions,
    evaluate::{Answers, SubstituteEvaluationSet},
    masked::MaskedShop,
    ranker,
    split::{HashSplit, Part},
};
use crate::{Job, Preset, TrainOptions, fit::Curve};

/// With fewer labelled pairs, the default trains on its formula's answers and does not try to learn a ranker.
const MIN_LABELS: usize = 200;
const PSEUDO_LABEL_QUERIES: usize = 20_000;
const PSEUDO_LABELS_PER_QUERY: usize = 3;

/// A shop's pairs, with the held-out ones set apart.
pub struct SubstituteDataset {
    pub all: Interactions,
    pub known: Interactions,
    split: HashSplit,
    pub evaluation_set: SubstituteEvaluationSet,
}

pub struct FittedSubstitutes<'a> {
    pub embedder: Embedder<'a>,
    pub curve: Curve,
    pub learned: Option<LearnedRanker>,
    /// The shop without its held-out pairs, and the answers that the model gives there.
    pub view: MaskedShop<'a>,
    pub answers: Answers,
}

impl SubstituteDataset {
    pub fn new(job: &Job) -> Self {
        let (all, split) = (Interactions::of(&job.snapshot), HashSplit::new(&job.snapshot.products));
        Self {
            known: all.without(&split, Part::HeldOut),
            evaluation_set: SubstituteEvaluationSet::new(&all, &split),
            all,
            split,
        }
    }

    pub fn fit<'a>(&self, job: &'a Job, options: &TrainOptions) -> Result<FittedSubstitutes<'a>> {
        let Self { known, split, evaluation_set, .. } = self;
        let embedder = Embedder::new(job, known, options)?;
        let (mut curve, mut learned) = (Curve::default(), None);
        if options.preset == Preset::Paper {
            curve = embedder.train(known, &known.labels, options)?;
        } else if known.labels.values().len() >= 2 * MIN_LABELS {
            let for_network = known.without(split, Part::ForRanker);
            if !for_network.labels.values().is_empty() {
                curve = embedder.train(&for_network, &for_network.labels, options)?;
            }
            learned = ranker::train(&embedder, known, split, options.seed)?;
        } else if let Some(labels) = self.pseudo_labels(&embedder) {
            curve = embedder.train(known, &labels, options)?;
        }

        let _stage = Stage::start("Evaluating");
        let vectors = embedder.embed(known);
        let view = MaskedShop::new(job.content(), known, vectors.shallow_clone());
        let answers = if options.preset == Preset::Paper {
            evaluation_set.by_embedding(&view.relations, &vectors)
        } else if learned.is_none() {
            let [by_formula] = evaluation_set.by_scorers(&view, [&PairScorer::Formula]);
            by_formula
        } else {
            let [by_ranker, by_formula] =
                evaluation_set.by_scorers(&view, [&PairScorer::new(learned.as_ref())?, &PairScorer::Formula]);
            learned = learned.filter(|_| !evaluation_set.is_clearly_worse(&by_ranker, &by_formula));
            if learned.is_some() { by_ranker } else { by_formula }
        };
        Ok(FittedSubstitutes { embedder, curve, learned, view, answers })
    }

    /// The formula's best answers as labels, so that the embedding agrees with the lists that it continues.
    fn pseudo_labels(&self, embedder: &Embedder) -> Option<Adjacency> {
        let _stage = Stage::start("Making pseudo-labels");
        let products = self.known.products;
        let (content, relations) = (embedder.job.content(), &self.known.relations());
        let source = FeatureSource {
            content,
            relations,
            profiles: &ProductProfiles::new(content, relations),
            embeddings: &Matrix::default(),
        };
        let best_for = |query: usize| {
            let candidates = Candidates::new(&source, query as u32, &[]);
            let mut best =
                candidates.products.iter().copied().zip(PairScorer::Formula.logits(&source, &candidates)).collect();
            keep_best(&mut best, PSEUDO_LABELS_PER_QUERY.min(products / 8 + 1));
            best.into_iter().map(move |(product, _)| (query as u32, product))
        };
        let pairs: Vec<_> = (0..products)
            .into_par_iter()
            .step_by(products.div_ceil(PSEUDO_LABEL_QUERIES))
            .flat_map_iter(best_for)
            .collect();
        let labels = Adjacency::both_ways(products, pairs.iter().copied().chain(self.known.labels.pairs()));
        (!labels.values().is_empty()).then_some(labels)
    }

    /// Why there is nothing to learn, if so.
    pub fn why_untrainable(&self, job: &Job, preset: Preset) -> Option<&'static str> {
        let has_pairs = !self.all.graph.types.is_empty() || !self.all.labels.values().is_empty();
        if preset == Preset::Paper && self.known.labels.values().is_empty() {
            Some(
                "the published model learns from known substitutes or from views, and there are none. The default preset needs neither",
            )
        } else if !has_pairs && !job.snapshot.products.iter().any(|product| product.has_content()) {
            Some(
                "no product has a title, brand or category, and no two shoppers viewed or bought the same pair. Import a catalog",
            )
        } else {
            None
        }
    }
}
