//! What fitting any of the link models gives.

use standin_core::model::{LinkModel, LinkScorer};
use standin_engine::links::Predictor;

use super::evaluate::Served;
use crate::{Job, fit::Curve};

pub struct FittedLinks {
    pub scorer: LinkScorer,
    /// By shopper, for the published models.
    pub shopper_vectors: Vec<Option<Vec<f32>>>,
    pub curve: Curve,
}

impl FittedLinks {
    pub fn served(self, job: &Job) -> Served {
        let predictor = Predictor::new(LinkModel { products: job.product_ids(), scorer: self.scorer });
        Served { predictor: predictor.expect("it has this release's features"), shopper_vectors: self.shopper_vectors }
    }
}
