//! The four models of Tran et al., "Link Prediction: Product Recommendation on Instacart".
//!
//! They learn from first-time purchases against as many random products. Each shopper's last order but one trains and
//! their last one validates, each with the graph of the orders before it. Nodes are the shoppers, then the products.

mod baselines;
mod graph;
mod node2vec;

use anyhow::Result;
use graph::ShopGraph;
use itertools::Itertools;
use standin_core::model::LinkScorer;
use tch::{
    Kind, Tensor,
    nn::{Init, VarStore},
};

use super::{
    catalog::CatalogFeatures,
    fitted::FittedLinks,
    order_log::{OrderLog, TemporalSplit},
};
use crate::{
    Job, TrainOptions,
    fit::{Batches, Curve, Fit, Schedule},
    gnn::{Architecture, Inputs, Network},
    tensors::{dots, pair_indices, rows, to_matrix, to_values},
};

pub const ARCHITECTURE: Architecture =
    Architecture { depth: 2, hidden: 256, output: 256, fanout: 10, ..super::graphsage::ARCHITECTURE };
const BATCH: usize = 1024;
const MAX_EPOCHS: usize = 30;
const MAX_VALIDATION_PAIRS: i64 = 4096;
/// Training stops once this many checks in a row have not lowered the validation loss.
const PATIENCE: usize = 3;

pub struct PaperDataset<'a> {
    job: &'a Job,
    /// Before the training order, before the validation order, and with all orders.
    graphs: [ShopGraph; 3],
    /// `[2, pairs]` of nodes, for training and for validation.
    labels: [Tensor; 2],
    /// The log odds that a given new product is in a next order.
    base_rate: f32,
    walks: std::cell::OnceCell<Tensor>,
}

impl<'a> PaperDataset<'a> {
    /// `None` unless some shopper with three orders tried something new in each of the last two.
    pub fn new(job: &'a Job, catalog: &CatalogFeatures, log: &OrderLog) -> Option<Self> {
        let splits = [2, 1].map(|orders| log.without_last_orders(orders));
        let pairs = splits.each_ref().map(TemporalSplit::first_purchases);
        if pairs.iter().any(Vec::is_empty) {
            return None;
        }
        let shoppers = log.histories.len() as u32;
        let base_rate = (pairs[1].len() as f32 / splits[1].next_orders.len() as f32 / job.products() as f32).ln();
        let labels = pairs.map(|pairs| {
            pair_indices(
                &pairs.iter().map(|&(shopper, product)| (shopper, shoppers + product)).collect_vec(),
                job.device,
            )
        });
        let graphs = [&splits[0].before, &splits[1].before, log].map(|log| ShopGraph::new(job, catalog, log));
        Some(Self { job, graphs, labels, base_rate, walks: Default::default() })
    }

    /// `[nodes, width]`, trained once, on the training graph.
    fn node2vec(&self, options: &TrainOptions) -> Result<&Tensor> {
        if self.walks.get().is_none() {
            self.walks.set(node2vec::train(&self.graphs[0].edges, self.job.device, options)?).ok();
        }
        Ok(self.walks.get().expect("just set"))
    }

    /// `[3 * pairs]`: the shoppers, their products, and a random product for each.
    fn with_negatives(&self, pairs: &Tensor) -> Tensor {
        let nodes = self.graphs[0].edges.len() as i64;
        let negatives = Tensor::randint_low(
            nodes - self.job.products() as i64,
            nodes,
            [pairs.size()[1]],
            (Kind::Int64, pairs.device()),
        );
        Tensor::cat(&[pairs.reshape([-1]), negatives], 0)
    }

    /// Trains with binary cross-entropy, and leaves the weights at their best validation loss.
    ///
    /// `logits` gets the position of the graph to use and the nodes of [`PaperDataset::with_negatives`].
    fn fit(
        &self,
        variables: &VarStore,
        rate: f64,
        training: &Tensor,
        options: &TrainOptions,
        logits: impl Fn(usize, &Tensor) -> [Tensor; 2],
    ) -> Result<Curve> {
        let loss = |graph, nodes: &Tensor| {
            let [right, wrong] = logits(graph, nodes);
            ((-right).softplus() + wrong.softplus()).mean(None) / 2.0
        };
        let validation =
            self.with_negatives(&self.labels[1].slice(1, 0, None, self.labels[1].size()[1] / MAX_VALIDATION_PAIRS + 1));
        let mut batches = Batches::new(training.size()[1] as usize, options.batch_size(BATCH), self.job.device);
        let steps = options.steps(batches.per_epoch(), (MAX_EPOCHS * batches.per_epoch()).max(100));
        let mut fit =
            Fit::new("Training a link model", variables, Schedule { steps, rate, anneal: false, weight_decay: 0.0 })?;
        let (mut best, mut best_weights, mut failures) = (f64::INFINITY, Vec::new(), 0);
        for stretch in &(0..steps).chunks((batches.per_epoch() / 4).clamp(5, 200)) {
            fit.advance(stretch.count(), |_| {
                let batch = batches.deal();
                (loss(0, &self.with_negatives(&training.index_select(1, &batch))), rows(&batch))
            })?;
            let _no_gradients = tch::no_grad_guard();
            let checked = loss(1, &validation).double_value(&[]);
            failures += 1;
            if checked < best {
                (best, best_weights, failures) =
                    (checked, variables.trainable_variables().iter().map(Tensor::copy).collect(), 0);
            } else if failures == PATIENCE {
                break;
            }
        }
        tch::no_grad(|| {
            variables
                .trainable_variables()
                .iter_mut()
                .zip(&best_weights)
                .for_each(|(weights, best)| weights.copy_(best))
        });
        Ok(fit.finish())
    }

    /// GraphSAGE, or GATv2 if the options give heads.
    pub fn graph_network(&self, options: &TrainOptions) -> Result<FittedLinks> {
        let walks = if options.network.no_node2vec { None } else { Some(self.node2vec(options)?) };
        let variables = VarStore::new(self.job.device);
        let features = self
            .graphs
            .each_ref()
            .map(|graph| Tensor::cat(&[&graph.features].into_iter().chain(walks).collect_vec(), 1));
        let ids =
            options.network.id_embeddings.then(|| variables.root().var("ids", &features[0].size(), Init::Const(0.0)));
        let inputs = features.map(|features| match &ids {
            Some(table) => {
                let own = Tensor::arange(rows(table), (Kind::Int64, self.job.device)).view([-1, 1]);
                Inputs::fixed(&features).with_bag(table, own.shallow_clone(), own.ones_like().to_kind(Kind::Float))
            }
            None => Inputs::fixed(&features),
        });
        let network = Network::new(&variables.root(), options.architecture(ARCHITECTURE), inputs[0].width(), 1);
        let logits = |graph: usize, nodes: &Tensor| {
            pair_products(&network.embed(&inputs[graph], &self.graphs[graph].on_device, nodes, None))
        };
        let curve = self.fit(&variables, 0.001, &self.labels[0], options, logits)?;
        let vectors = network.embed_all(&inputs[2], &self.graphs[2].on_device);
        Ok(self.as_fitted(&vectors, curve))
    }

    fn as_fitted(&self, vectors: &Tensor, curve: Curve) -> FittedLinks {
        let shoppers = rows(vectors) - self.job.products() as i64;
        let of_shoppers = vectors.narrow(0, 0, shoppers);
        let average_shopper = to_values(&of_shoppers.mean_dim(0, false, None));
        let has_bought = self.graphs[2].edges.iter().map(|products| !products.is_empty());
        let shopper_vectors = to_matrix(&of_shoppers)
            .iter()
            .zip(has_bought)
            .map(|(vector, has_bought)| has_bought.then(|| vector.to_vec()))
            .collect();
        let scorer = LinkScorer::DotProduct {
            vectors: to_matrix(&vectors.slice(0, shoppers, None, 1)),
            average_shopper,
            intercept: self.base_rate,
        };
        FittedLinks { scorer, shopper_vectors, curve }
    }
}

/// From the vectors of [`PaperDataset::with_negatives`] to the logits of the true and the random pairs.
fn pair_products(vectors: &Tensor) -> [Tensor; 2] {
    let parts = vectors.chunk(3, 0);
    [dots(&parts[0], &parts[1]), dots(&parts[0], &parts[2])]
}
