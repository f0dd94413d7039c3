//! The paper's two baselines: matrix factorisation with biases, and node2vec with a small network.

use anyhow::Result;
use itertools::Itertools;
use standin_core::{History, Matrix, model::Mlp};
use standin_engine::math::keep_best;
use tch::{
    Kind, Tensor,
    nn::{Init, VarStore},
};

use super::{PaperDataset, pair_products};
use crate::{
    TrainOptions,
    links::{evaluate::Method, fitted::FittedLinks},
    mlp::TrainableMlp,
    tensors::{pair_indices, to_matrix},
};

const FACTORS: i64 = 32;

impl PaperDataset<'_> {
    /// It has no graph to be given later, so it learns from every purchase before the validation order.
    pub fn factorisation(&self, options: &TrainOptions) -> Result<FittedLinks> {
        let (edges, device) = (&self.graphs[1].edges, self.job.device);
        let variables = VarStore::new(device);
        let factors =
            variables.root().var("factors", &[edges.len() as i64, FACTORS], Init::Randn { mean: 0.0, stdev: 0.05 });
        let biases = variables.root().zeros("biases", &[edges.len() as i64, 1]);
        // A shopper's vector ends in (bias, 1) and a product's in (1, bias), so their product holds both biases.
        let vectors = |nodes: &Tensor| {
            let (bias, is_shopper) =
                (biases.index_select(0, nodes), nodes.lt((edges.len() - self.job.products()) as i64).unsqueeze(1));
            Tensor::cat(
                &[
                    factors.index_select(0, nodes),
                    bias.masked_fill(&is_shopper.logical_not(), 1.0),
                    bias.masked_fill(&is_shopper, 1.0),
                ],
                1,
            )
        };
        let purchases = pair_indices(&edges.pairs().filter(|(from, to)| from < to).collect_vec(), device);
        let curve = self.fit(&variables, 0.01, &purchases, options, |_, nodes| pair_products(&vectors(nodes)))?;
        Ok(self.as_fitted(&vectors(&Tensor::arange(edges.len() as i64, (Kind::Int64, device))), curve))
    }

    pub fn node2vec_with_mlp(&self, options: &TrainOptions) -> Result<impl Method + use<>> {
        let vectors = self.node2vec(options)?;
        let side_by_side = |nodes: &Tensor| {
            let parts = vectors.index_select(0, nodes).chunk(3, 0);
            Tensor::cat(&[Tensor::cat(&[&parts[0], &parts[1]], 1), Tensor::cat(&[&parts[0], &parts[2]], 1)], 0)
        };
        let mlp = TrainableMlp::new(side_by_side(&self.with_negatives(&self.labels[1])));
        self.fit(&mlp.variables, 0.003, &self.labels[0], options, |_, nodes| {
            let logits = mlp.logits(&mlp.standardised(&side_by_side(nodes))).view([2, -1]);
            [logits.get(0), logits.get(1)]
        })?;
        Ok(Concatenated { vectors: to_matrix(vectors), mlp: mlp.export(), products: self.job.products() as u32 })
    }
}

struct Concatenated {
    vectors: Matrix,
    mlp: Mlp,
    products: u32,
}

impl Method for Concatenated {
    fn predict(&self, shopper: u32, _: &History, asked: &[u32]) -> (Vec<f32>, Vec<(u32, f32)>) {
        let first_product = self.vectors.len() as u32 - self.products;
        let scores = |products: &[u32]| {
            let pairs =
                products.iter().flat_map(|&product| [&self.vectors[shopper], &self.vectors[first_product + product]]);
            standin_engine::mlp::run(&self.mlp, &pairs.collect_vec().concat())
        };
        let mut likely = (0..).zip((0..self.products).collect_vec().chunks(512).flat_map(scores)).collect();
        keep_best(&mut likely, 300);
        (scores(asked), likely)
    }
}
