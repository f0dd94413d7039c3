//! The default's GraphSAGE. Products gather from the products that share their buyers, and a shopper is the mean of
//! their products. So no shopper has a vector of their own, and the engine derives one from the live history.

use anyhow::Result;
use itertools::Itertools;
use rand::prelude::*;
use standin_core::{Adjacency, Matrix, Rows};
use standin_engine::{SparseAccumulator, links::CONTEXT_SHRINKAGE};
use tch::{
    Device, Kind, Tensor,
    nn::{Init, VarStore},
};

use super::{catalog::CatalogFeatures, purchases::Purchased};
use crate::{
    Job, TrainOptions,
    fit::{Curve, Fit, Schedule},
    gnn::{Architecture, DeviceGraph, EdgeAggregator, Inputs, NeighbourAggregator, Network},
    tensors::{dots, from_matrix, indices, rows, to_matrix, unit_rows, weighted_sums},
};

pub const ARCHITECTURE: Architecture = Architecture {
    depth: 1,
    hidden: 32,
    output: 32,
    fanout: 5,
    neighbour_aggregator: NeighbourAggregator::Mean,
    edge_aggregator: EdgeAggregator::Concat,
    heads: None,
    refines_inputs: false,
};
const GRAPH_NEIGHBOURS: usize = 20;
const SHOPPERS_PER_STEP: usize = 256;
/// Of a shopper's products, a step predicts up to `TARGETS` from up to `CONTEXT` others.
const CONTEXT: usize = 32;
const TARGETS: usize = 8;
const NEGATIVES: usize = 512;
/// More steps fit rare products' few buyers, and generalise worse.
const MIN_STEPS: usize = 40;
const MAX_STEPS: usize = 300;
/// A copy to a GPU makes the host wait for it, so batches go there many at a time.
const STEPS_PER_UPLOAD: usize = 100;
const INVERSE_TEMPERATURE: f64 = 4.0;

pub struct TrainingData<'a> {
    pub purchases: &'a Rows<Purchased>,
    pub neighbours: &'a Rows<(u32, f32)>,
    pub factors: &'a Matrix,
}

pub struct ItemEmbeddings {
    pub context: Matrix,
    pub target: Matrix,
    pub curve: Curve,
}

pub fn train(
    job: &Job,
    catalog: &CatalogFeatures,
    data: TrainingData,
    options: &TrainOptions,
) -> Result<ItemEmbeddings> {
    let (device, purchases) = (job.device, data.purchases);
    let architecture = options.architecture(ARCHITECTURE);
    let variables = VarStore::new(device);
    let [titles, factors] =
        [&catalog.titles, data.factors].map(|vectors| unit_rows(&from_matrix(vectors, catalog.rows, device)));
    let inputs = Inputs::fixed(&Tensor::cat(&[titles, factors], 1));
    let table = variables.root().var("categories", &[catalog.categories as i64 + 1, inputs.width()], Init::Const(0.0));
    let categories =
        indices(catalog.facts.iter().map(|facts| facts.category.map_or(0, |category| category + 1)), device)
            .view([-1, 1]);
    let weights = categories.gt(0).to_kind(Kind::Float);
    let inputs = inputs.with_bag(&table, categories, weights);
    let edges: Adjacency =
        data.neighbours.iter().map(|row| row.iter().take(GRAPH_NEIGHBOURS).map(|near| near.0)).collect();
    let graph = DeviceGraph::new(catalog.rows, &[&edges], device);
    let network = Network::new(&variables.root(), architecture, inputs.width(), 1);
    let projection = variables.root().var_copy("projection", &Tensor::eye(architecture.output, (Kind::Float, device)));

    let shoppers = purchases.iter().filter(|bought| bought.len() >= 2).collect_vec();
    let per_step = options.batch_size(SHOPPERS_PER_STEP * TARGETS).div_ceil(TARGETS);
    let per_epoch = shoppers.len().div_ceil(per_step);
    let steps = if shoppers.is_empty() { 0 } else { options.steps(per_epoch, per_epoch.clamp(MIN_STEPS, MAX_STEPS)) };
    let random = &mut StdRng::seed_from_u64(options.seed);
    let mut ready = Vec::new().into_iter();
    let schedule = Schedule { steps, rate: 0.01, anneal: true, weight_decay: 0.01 };
    let curve = Fit::new("Training GraphSAGE", &variables, schedule)?.run(|step| {
        if step % STEPS_PER_UPLOAD == 0 {
            let draw = |_| ContextBatch::draw(&shoppers, per_step, purchases.values(), catalog.rows, random, device);
            ready = (step..steps).take(STEPS_PER_UPLOAD).map(draw).collect_vec().into_iter();
        }
        let batch = ready.next().expect("a batch for each step");
        (batch.loss(&network.embed(&inputs, &graph, &batch.products, None), &projection), batch.pairs)
    })?;

    let vectors = network.embed_all(&inputs, &graph);
    // Negatives were drawn by popularity, so a score only means something against the average purchase.
    let average = weighted_by_sales(&vectors, purchases);
    Ok(ItemEmbeddings {
        context: to_matrix(&vectors),
        target: to_matrix(&((&vectors - average).mm(&projection.detach().tr()) * INVERSE_TEMPERATURE)),
        curve,
    })
}

fn weighted_by_sales(vectors: &Tensor, purchases: &Rows<Purchased>) -> Tensor {
    let mut shares = vec![0f32; rows(vectors) as usize];
    purchases
        .values()
        .iter()
        .for_each(|bought| shares[bought.product as usize] += 1.0 / purchases.values().len() as f32);
    Tensor::from_slice(&shares).to(vectors.device()).matmul(vectors)
}

/// Positions count in `products`, the distinct products of the step. Places that a shopper does not fill weigh nothing.
struct ContextBatch {
    products: Tensor,
    /// Positions and weights, a row for each shopper.
    context: (Tensor, Tensor),
    targets: (Tensor, Tensor),
    negatives: Tensor,
    pairs: i64,
}

impl ContextBatch {
    fn draw(
        shoppers: &[&[Purchased]],
        count: usize,
        all: &[Purchased],
        catalog_size: usize,
        random: &mut StdRng,
        device: Device,
    ) -> Self {
        let mut products = SparseAccumulator::<()>::new(catalog_size);
        let mut position = |bought: &Purchased| {
            products.insert(bought.product);
            products.position(bought.product).unwrap_or_default() as u32
        };
        let (mut context, mut targets) = (Vec::new(), Vec::new());
        for shopper in 1..=count {
            let bought = shoppers[random.random_range(0..shoppers.len())];
            let drawn = bought.sample(random, CONTEXT + TARGETS).collect_vec();
            let (hidden, shown) = drawn.split_at(drawn.len().div_ceil(5));
            targets.extend(hidden.iter().map(|bought| (position(bought), 1.0)));
            let total = shown.iter().map(|bought| bought.weight).sum::<f32>() + CONTEXT_SHRINKAGE;
            context.extend(shown.iter().map(|bought| (position(bought), bought.weight / total)));
            targets.resize(shopper * TARGETS, (0, 0.0));
            context.resize(shopper * CONTEXT, (0, 0.0));
        }
        let negatives = indices((0..NEGATIVES).map(|_| position(&all[random.random_range(0..all.len())])), device);
        let tensors = |entries: &[(u32, f32)]| {
            let (positions, weights): (Vec<_>, Vec<_>) = entries.iter().copied().unzip();
            let shape = [count as i64, -1];
            (indices(positions, device).view(shape), Tensor::from_slice(&weights).to(device).view(shape))
        };
        Self {
            products: indices(products.entries().iter().map(|entry| entry.0), device),
            context: tensors(&context),
            targets: tensors(&targets),
            negatives,
            pairs: targets.iter().filter(|target| target.1 > 0.0).count() as i64,
        }
    }

    fn loss(&self, vectors: &Tensor, projection: &Tensor) -> Tensor {
        let ((context, shares), (targets, counted)) = (&self.context, &self.targets);
        let shoppers = weighted_sums(vectors, context, shares).mm(projection) * INVERSE_TEMPERATURE;
        let wrong = shoppers.mm(&vectors.index_select(0, &self.negatives).tr()).logsumexp(1, true);
        let wanted = vectors.index_select(0, &targets.view([-1])).view([rows(targets), TARGETS as i64, -1]);
        ((wrong - dots(&shoppers.unsqueeze(1), &wanted)).softplus() * counted).sum(None) / self.pairs
    }
}
