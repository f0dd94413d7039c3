//! Figures on the held-out pairs. As the served lists know those pairs, they are measured before they are put back.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use standin_core::{ProductId, model::Relations};
use standin_engine::{SparseAccumulator, content::neighbour_weight, math::keep_best, substitutes::PairScorer};
use tch::Tensor;

use super::{
    Interactions,
    masked::{MaskedShop, nearest},
    split::{HashSplit, Part},
};
use crate::figures::{average_precision, mean, ndcg};

const MAX_QUERIES: usize = 3000;
const LIST_LENGTH: usize = 30;

/// The queries that have a held-out substitute.
pub struct SubstituteEvaluationSet {
    queries: Vec<u32>,
    wanted: Vec<Vec<u32>>,
    is_new: Vec<bool>,
}

/// A ranked list for each query of an evaluation set, without the products that are already linked to it.
pub type Answers = Vec<Vec<u32>>;

/// A version's top five by id. The next version is compared with it on these.
pub type TopAnswers = Vec<(ProductId, Vec<ProductId>)>;

impl SubstituteEvaluationSet {
    pub fn new(all: &Interactions, split: &HashSplit) -> Self {
        let is_new = |product| split.hides_product(Part::HeldOut, product);
        let held_out = |query: u32| {
            let is_wanted =
                |&other: &u32| split.hides_pair(Part::HeldOut, query, other) && (is_new(query) || !is_new(other));
            Some((query, all.labels[query].iter().copied().filter(is_wanted).collect_vec()))
                .filter(|(_, wanted)| !wanted.is_empty())
        };
        let chosen = (0..all.products as u32)
            .filter_map(held_out)
            .k_smallest_by_key(MAX_QUERIES, |(query, _)| split.hash(*query));
        let (queries, wanted): (Vec<_>, _) = chosen.unzip();
        Self { is_new: queries.iter().map(|&query| is_new(query)).collect(), queries, wanted }
    }

    pub fn is_empty(&self) -> bool {
        self.queries.is_empty()
    }

    fn answers(&self, relations: &Relations, scored: Vec<Vec<(u32, f32)>>) -> Answers {
        let ranked = |(&query, mut scored): (&u32, Vec<(u32, f32)>)| {
            scored.retain(|&(product, _)| product != query && !relations.all(query).contains(&product));
            keep_best(&mut scored, LIST_LENGTH);
            scored.into_iter().map(|(product, _)| product).collect()
        };
        self.queries.par_iter().zip(scored).map(ranked).collect()
    }

    pub fn by_embedding(&self, relations: &Relations, vectors: &Tensor) -> Answers {
        self.answers(relations, nearest(vectors, &self.queries, 8 * LIST_LENGTH))
    }

    pub fn by_scorer(&self, view: &MaskedShop, scorer: &PairScorer) -> Answers {
        let scored = view.map_candidates(&self.queries, |_, candidates| {
            candidates.products.iter().copied().zip(scorer.logits(&candidates)).collect()
        });
        self.answers(&view.relations, scored)
    }

    /// What a shop would try first.
    pub fn baselines(&self, view: &MaskedShop) -> [(&'static str, Answers); 4] {
        let MaskedShop { content, relations, .. } = view;
        let by = |score: &(dyn Fn(u32, &mut SparseAccumulator) + Sync)| {
            let scored = |&query: &u32| {
                let mut sums = SparseAccumulator::new(content.facts.len());
                score(query, &mut sums);
                sums.entries().to_vec()
            };
            self.answers(relations, self.queries.par_iter().map(scored).collect())
        };
        let spread = |sums: &mut SparseAccumulator, middle: u32, weight: f32| {
            relations.viewed(middle).iter().for_each(|&end| *sums.entry(end) += weight)
        };
        let by_content = |query: u32, sums: &mut SparseAccumulator| {
            content.similar[query].iter().for_each(|&(other, similarity)| *sums.entry(other) += similarity)
        };
        let shared = |query, sums: &mut SparseAccumulator| {
            relations
                .viewed(query)
                .iter()
                .for_each(|&middle| spread(sums, middle, 1.0 / relations.viewed(middle).len() as f32));
        };
        let borrowed = |query: u32, sums: &mut SparseAccumulator| {
            by_content(query, sums);
            let nearest = content.similar[query]
                .iter()
                .take(10)
                .map(|&(other, similarity)| (other, neighbour_weight(similarity)));
            let total: f32 = nearest.clone().map(|near| near.1).sum();
            nearest.for_each(|(other, weight)| spread(sums, other, weight / total));
        };
        [
            ("general prior", self.by_scorer(view, &PairScorer::default())),
            ("content", by(&by_content)),
            ("shared neighbours", by(&shared)),
            ("content and borrowed views", by(&borrowed)),
        ]
    }

    fn mean_of(
        &self,
        answers: &Answers,
        of_new: bool,
        measure: fn(&[u32], &[u32], usize) -> f64,
        k: usize,
    ) -> Option<f64> {
        let cases = itertools::izip!(answers, &self.wanted, &self.is_new).filter(|(.., is_new)| **is_new == of_new);
        mean(cases.map(|(ranked, wanted, _)| measure(ranked, wanted, k)))
    }

    pub fn headline(&self, answers: &Answers) -> [(&'static str, Option<f64>); 2] {
        [
            ("warm_ndcg@5", self.mean_of(answers, false, ndcg, 5)),
            ("new_product_ndcg@5", self.mean_of(answers, true, ndcg, 5)),
        ]
    }

    /// The paper's four figures, and NDCG@5 for new products.
    pub fn table_row(&self, answers: &Answers) -> [(&'static str, Option<f64>); 5] {
        let warm = |measure, k| self.mean_of(answers, false, measure, k);
        let [_, new] = self.headline(answers);
        [
            ("ndcg@5", warm(ndcg, 5)),
            ("ndcg@30", warm(ndcg, 30)),
            ("map@5", warm(average_precision, 5)),
            ("map@30", warm(average_precision, 30)),
            new,
        ]
    }

    pub fn top_answers(&self, answers: &Answers, ids: &[ProductId]) -> TopAnswers {
        let id = |product: &u32| ids[*product as usize].clone();
        self.queries
            .iter()
            .zip(answers)
            .map(|(query, ranked)| (id(query), ranked.iter().take(5).map(id).collect()))
            .collect()
    }

    /// Our NDCG@5 and the past version's on each query that both answered.
    pub fn beside(&self, answers: &Answers, past: &TopAnswers, ids: &[ProductId]) -> Vec<(f64, f64)> {
        let past: HashMap<_, _> = past.iter().map(|(query, ranked)| (query, ranked)).collect();
        let position = |id: &ProductId| ids.binary_search(id).map_or(u32::MAX, |position| position as u32);
        let case = |(query, ours, wanted): (&u32, &Vec<u32>, &Vec<u32>)| {
            let theirs = past.get(&ids[*query as usize])?.iter().map(position).collect_vec();
            Some((ndcg(ours, wanted, 5), ndcg(&theirs, wanted, 5)))
        };
        itertools::izip!(&self.queries, answers, &self.wanted).filter_map(case).collect()
    }
}
