//! From candidates' features to the log odds that they are substitutes.

use multiversion::multiversion;
use standin_core::model::{LearnedRanker, Mlp};

use super::{Candidates, FeatureSource, PairFeatures, PathCounts, candidates::Link, formula};
use crate::{
    features::{self, FeatureError, Features},
    math::rough_ln_1p,
    mlp,
};

/// So that the rows stay in the cache from one layer of the network to the next.
const ROWS_PER_BATCH: usize = 120;

/// What a direct link does to a pair's logit. The ranker cannot learn it: it trains on pairs whose links are hidden.
const MINED_SUBSTITUTE: f32 = 2.0;
/// Such a pair failed the label rule, and its own link has inflated its counts of paths.
const VIEWED_TOGETHER: f32 = -1.0;
pub(super) const BOUGHT_TOGETHER: f32 = -2.5;

pub enum PairScorer {
    Formula,
    Learned { path_scales: Box<PathCounts>, mlp: Mlp },
}

impl PairScorer {
    pub fn new(learned: Option<&LearnedRanker>) -> Result<Self, FeatureError> {
        let Some(learned) = learned else { return Ok(Self::Formula) };
        let mut path_scales = Box::new(PathCounts::default());
        for (scale, name) in path_scales.values_mut().iter_mut().zip(PathCounts::names("")) {
            *scale = learned.path_scales.get(&name).copied().unwrap_or_default();
        }
        Ok(Self::Learned { path_scales, mlp: features::bind(&learned.ranker, &PairFeatures::names(""))? })
    }

    pub fn is_learned(&self) -> bool {
        matches!(self, Self::Learned { .. })
    }

    pub fn logits(&self, source: &FeatureSource, candidates: &Candidates) -> Vec<f32> {
        let by_formula = |position| formula::logit(source, candidates, position);
        let mut logits: Vec<f32> = match self {
            Self::Formula => (0..candidates.products.len()).map(by_formula).collect(),
            Self::Learned { path_scales, mlp } => {
                let run = |rows: &[PairFeatures]| {
                    let mut rows = rows.to_vec();
                    path_scales.take_logarithms(&mut rows);
                    mlp::run(mlp, bytemuck::cast_slice(&rows))
                };
                candidates.features.chunks(ROWS_PER_BATCH).flat_map(run).collect()
            }
        };
        // Without labels, nothing says that two flavours in one basket are less alike for it.
        let bought_together = if self.is_learned() { BOUGHT_TOGETHER } else { formula::BOUGHT_TOGETHER };
        for (position, (logit, link)) in logits.iter_mut().zip(&candidates.links).enumerate() {
            *logit = match link {
                None => continue,
                Some(Link::Known) => *logit + MINED_SUBSTITUTE,
                // To the ranker, which has seen no linked pair, any looks like a substitute. The content must agree.
                Some(Link::Viewed) => logit.min(by_formula(position)) + VIEWED_TOGETHER,
                Some(Link::Bought) => logit.min(by_formula(position)) + bought_together,
            };
        }
        logits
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
