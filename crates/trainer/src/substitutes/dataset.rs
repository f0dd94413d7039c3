//! Fits a substitute model to a shop without its held-out pairs.

use anyhow::Result;
use itertools::Itertools;
use standin_cli::Stage;
use standin_core::{Adjacency, model::LearnedRanker};
use standin_engine::{math::keep_best, substitutes::PairScorer};

use super::{
    Embedder, Interactions,
    evaluate::{Answers, SubstituteEvaluationSet},
    masked::MaskedShop,
    ranker,
    split::{HashSplit, Part},
};
use crate::{Job, Preset, TrainOptions, fit::Curve};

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
        } else {
            let for_network = known.without(split, Part::ForRanker);
            let labels = self.with_pseudo_labels(job, &for_network);
            if !labels.values().is_empty() {
                curve = embedder.train(&for_network, &labels, options)?;
            }
            learned = ranker::train(&embedder, known, split, options.seed)?;
        }

        let _stage = Stage::start("Evaluating");
        let vectors = embedder.embed(known);
        let view = MaskedShop::new(job.content(), known, vectors.shallow_clone());
        let answers = if options.preset == Preset::Paper {
            evaluation_set.by_embedding(&view.relations, &vectors)
        } else {
            evaluation_set.by_scorer(&view, &PairScorer::new(learned.as_ref())?)
        };
        Ok(FittedSubstitutes { embedder, curve, learned, view, answers })
    }

    /// While there are fewer labels than products, those without one take the prior's best answers. So the network learns
    /// from categories, content and baskets too.
    fn with_pseudo_labels(&self, job: &Job, visible: &Interactions) -> Adjacency {
        let _stage = Stage::start("Making pseudo-labels");
        let products = visible.products;
        let sampled = (0..products as u32).step_by(products.div_ceil(PSEUDO_LABEL_QUERIES));
        let lacking = products.saturating_sub(self.known.labels.values().len());
        let queries = sampled.filter(|&query| self.known.labels[query].is_empty()).take(lacking).collect_vec();
        let pairs =
            MaskedShop::without_embeddings(job.content(), visible).map_candidates(&queries, |query, candidates| {
                let mut best =
                    candidates.products.iter().copied().zip(PairScorer::default().logits(&candidates)).collect();
                keep_best(&mut best, PSEUDO_LABELS_PER_QUERY.min(products / 8 + 1));
                best.into_iter().map(|(product, _)| (query, product)).collect_vec()
            });
        Adjacency::both_ways(products, pairs.iter().flatten().copied().chain(visible.labels.pairs()))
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
