//! Fits a substitute model to a shop without its held-out pairs, in the way that its data allows.

use anyhow::Result;
use rayon::prelude::*;
use standin_core::{Adjacency, Matrix, model::LearnedRanker};
use standin_engine::{
    math::keep_best,
    substitutes::{Evidence, Profiles},
};

use super::{
    Behaviour, Embedder,
    evaluate::{Answers, Exam},
    ranker,
    split::{Part, Split},
    view::View,
};
use crate::{Job, Preset, TrainOptions, fit::Curve};

/// With fewer labelled pairs, the default trains on its formula's answers and does not try to learn a ranker.
const MIN_LABELS: usize = 200;
const TAUGHT_QUERIES: usize = 20_000;
const TAUGHT_PER_QUERY: usize = 3;

/// A shop's pairs, with the held-out ones set apart.
pub struct Study {
    pub all: Behaviour,
    pub known: Behaviour,
    split: Split,
    pub exam: Exam,
}

pub struct Fitted<'a> {
    pub embedder: Embedder<'a>,
    pub curve: Curve,
    pub learned: Option<LearnedRanker>,
    /// The shop without its held-out pairs, and the answers that the model gives there.
    pub view: View<'a>,
    pub answers: Answers,
}

impl Study {
    pub fn new(job: &Job) -> Self {
        let (all, split) = (Behaviour::of(&job.snapshot), Split::new(&job.snapshot.products));
        Self { known: all.without(&split, Part::HeldOut), exam: Exam::new(&all, &split), all, split }
    }

    pub fn fit<'a>(&self, job: &'a Job, options: &TrainOptions) -> Result<Fitted<'a>> {
        let Self { known, split, exam, .. } = self;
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
        } else if let Some(labels) = self.taught_by_formula(&embedder) {
            curve = embedder.train(known, &labels, options)?;
        }

        let vectors = embedder.embed(known);
        let view = View::new(job.content(), known, vectors.shallow_clone());
        let answers = if options.preset == Preset::Paper {
            exam.by_embedding(&view.relations, &vectors)
        } else if learned.is_none() {
            let [by_formula] = exam.by_rankers(&view, [None]);
            by_formula
        } else {
            let [by_ranker, by_formula] = exam.by_rankers(&view, [learned.as_ref(), None]);
            learned = learned.filter(|_| !exam.is_clearly_worse(&by_ranker, &by_formula));
            if learned.is_some() { by_ranker } else { by_formula }
        };
        Ok(Fitted { embedder, curve, learned, view, answers })
    }

    /// The formula's best answers as labels, so that the embedding agrees with the lists that it continues.
    fn taught_by_formula(&self, embedder: &Embedder) -> Option<Adjacency> {
        let products = self.known.products;
        let (content, relations) = (embedder.job.content(), &self.known.relations());
        let evidence = Evidence {
            content,
            relations,
            profiles: &Profiles::new(content, relations),
            embeddings: &Matrix::default(),
        };
        let best_for = |query: usize| {
            let candidates = evidence.candidates(query as u32, &[]);
            let mut best = candidates.products.iter().copied().zip(evidence.logits(&candidates, None)).collect();
            keep_best(&mut best, TAUGHT_PER_QUERY.min(products / 8 + 1));
            best.into_iter().map(move |(product, _)| (query as u32, product))
        };
        let taught: Vec<_> =
            (0..products).into_par_iter().step_by(products.div_ceil(TAUGHT_QUERIES)).flat_map_iter(best_for).collect();
        let labels = Adjacency::both_ways(products, taught.iter().copied().chain(self.known.labels.pairs()));
        (!labels.values().is_empty()).then_some(labels)
    }

    /// Why there is nothing to learn, if so.
    pub fn obstacle(&self, job: &Job, preset: Preset) -> Option<&'static str> {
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
