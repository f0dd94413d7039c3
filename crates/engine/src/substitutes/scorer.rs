//! From candidates' features to the log odds that they are substitutes.
//!
//! The prior scores every pair. What a shop's own pairs have taught then reorders a query's candidates. Those pairs are
//! incomplete, and so cannot say how many candidates are good: the one that now comes n-th takes the prior's n-th score.

use itertools::Itertools;
use multiversion::multiversion;
use standin_core::model::{LearnedRanker, Mlp};

use super::{Candidates, GENERAL_PRIOR, PairFeatures, PathCounts, candidates::Link, prior::Prior};
use crate::{
    features::{self, FeatureError, Features},
    math::{keep_best, rough_ln_1p},
    mlp,
};

/// So that the rows stay in the cache from one layer of the network to the next.
const ROWS_PER_BATCH: usize = 120;

/// Labels favour the products that shoppers know. This keeps a new twin from being buried once it is trained on.
const MAX_DEMOTION: f32 = 3.2;

/// By default, the prior alone.
#[derive(Default)]
pub struct PairScorer(Option<Box<Learned>>);

struct Learned {
    /// The prior that the network was trained to correct.
    start: Prior,
    path_scales: PathCounts,
    mlp: Mlp,
}

impl PairScorer {
    pub fn new(learned: Option<&LearnedRanker>) -> Result<Self, FeatureError> {
        let Some(learned) = learned else { return Ok(Self::default()) };
        let mut path_scales = PathCounts::default();
        for (scale, name) in path_scales.values_mut().iter_mut().zip(PathCounts::names("")) {
            *scale = learned.path_scales.get(&name).copied().unwrap_or_default();
        }
        let (start, mlp) = (Prior::new(&learned.start)?, features::bind(&learned.ranker, &PairFeatures::names(""))?);
        Ok(Self(Some(Learned { start, path_scales, mlp }.into())))
    }

    pub fn is_learned(&self) -> bool {
        self.0.is_some()
    }

    pub fn logits(&self, candidates: &Candidates) -> Vec<f32> {
        let mut logits = candidates.signals.iter().map(|signals| GENERAL_PRIOR.logit(signals)).collect_vec();
        if let Some(learned) = &self.0
            && candidates.unlinked > 0
        {
            // The network trains on pairs whose links are hidden, so linked ones keep the prior's word.
            let unlinked = (0..logits.len()).filter(|&position| !candidates.is_linked(position)).collect_vec();
            let merits = learned.merits(candidates, &unlinked);
            let scale = RankScale::new(&merits[..candidates.unlinked], &logits[..candidates.unlinked]);
            for (position, merit) in unlinked.into_iter().zip(merits) {
                logits[position] = scale.logit(merit).max(logits[position] - MAX_DEMOTION);
            }
        }
        // A known substitute adds the best guess's odds to its own, so it leads every guess.
        let best_guess = logits[..candidates.unlinked].iter().copied().fold(f32::NEG_INFINITY, f32::max).exp();
        for (logit, _) in logits.iter_mut().zip(&candidates.links).filter(|(_, link)| **link == Some(Link::Known)) {
            *logit = (logit.exp() + best_guess).ln();
        }
        logits
    }
}

impl Learned {
    /// Only their differences within one query mean anything.
    fn merits(&self, candidates: &Candidates, positions: &[usize]) -> Vec<f32> {
        let corrections = positions.chunks(ROWS_PER_BATCH).flat_map(|positions| {
            let mut rows = positions.iter().map(|&position| candidates.features[position]).collect_vec();
            self.path_scales.take_logarithms(&mut rows);
            mlp::run(&self.mlp, bytemuck::cast_slice(&rows))
        });
        let starts = positions.iter().map(|&position| self.start.logit(&candidates.signals[position]));
        starts.zip(corrections).map(|(start, correction)| start + correction).collect()
    }
}

/// A rising curve through each merit and the logit of the same rank.
struct RankScale {
    merits: Vec<f32>,
    logits: Vec<f32>,
}

impl RankScale {
    fn new(merits: &[f32], logits: &[f32]) -> Self {
        let ascending = |values: &[f32]| {
            let mut ranked = (0..).zip(values.iter().copied()).collect();
            keep_best(&mut ranked, values.len());
            ranked.into_iter().rev().map(|(_, value)| value).collect()
        };
        Self { merits: ascending(merits), logits: ascending(logits) }
    }

    fn logit(&self, merit: f32) -> f32 {
        let Self { merits, logits } = self;
        match merits.partition_point(|&lower| lower < merit) {
            0 => logits[0] + merit - merits[0],
            above if above == merits.len() => logits[above - 1],
            above => {
                let share = (merits[above] - merit) / (merits[above] - merits[above - 1]);
                logits[above] - share * (logits[above] - logits[above - 1])
            }
        }
    }
}

impl PathCounts {
    /// Turns the rows' counts of paths into what the network reads, with these values as their scales.
    pub fn take_logarithms(&self, rows: &mut [PairFeatures]) {
        take_logarithms(self, rows);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn take_logarithms(scales: &PathCounts, rows: &mut [PairFeatures]) {
    for row in rows {
        for (count, scale) in row.absolute.paths.values_mut().iter_mut().zip(scales.values()) {
            *count = rough_ln_1p(*count * scale);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merits_take_the_logits_of_their_ranks_and_never_exceed_the_best() {
        let scale = RankScale::new(&[30.0, 10.0, 20.0], &[-1.0, 2.0, -3.0]);
        assert_eq!(
            [9.0, 10.0, 15.0, 20.0, 30.0, 99.0].map(|merit| scale.logit(merit)),
            [-4.0, -3.0, -2.0, -1.0, 2.0, 2.0]
        );
    }
}
