//! HetSAGE over the product graph: its inputs, its graph, and its weights in storable form.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use standin_core::{
    Adjacency, Matrix, digest,
    model::{Checkpoint, Pca},
    short_digest,
};
use standin_engine::content::Description;
use tch::{
    Tensor,
    nn::{Init, VarStore},
};

use super::{Interactions, interactions::WEAK_TYPES};
use crate::{
    Job, Preset, TrainOptions,
    gnn::{Architecture, DeviceGraph, EdgeAggregator, Inputs, NeighbourAggregator, Network},
    pca,
    tensors::{from_matrix, indices, to_values, unit_rows, weighted_sums},
};

/// As published for the public data set.
const PAPER: Architecture = Architecture {
    depth: 2,
    hidden: 256,
    output: 32,
    fanout: 10,
    neighbour_aggregator: NeighbourAggregator::Mean,
    edge_aggregator: EdgeAggregator::NeighborSim,
    heads: None,
    refines_inputs: false,
};
const PAPER_INPUT_WIDTH: i64 = 100;
const DEFAULT: Architecture = Architecture { hidden: 64, output: 64, fanout: 8, refines_inputs: true, ..PAPER };
/// Two hops from a batch reach millions of products if there are that many, and a step would then cost as much as the
/// whole graph. So a larger catalog gets one layer, and leaves the longer paths to the ranker.
const MAX_PRODUCTS_FOR_TWO_LAYERS: usize = 30_000;

/// The default adds an edge type to each product's nearest by content, so that a new product has neighbours.
const CONTENT_NEIGHBOURS: usize = 10;
const TERMS_PER_PRODUCT: usize = 16;
const MAX_TERM_BUCKETS: usize = 1 << 14;
/// The length of a described product's fixed random vector, by which its neighbours can tell it from its twins.
const IDENTITY_SHARE: f32 = 0.4;

pub struct Embedder<'a> {
    pub(super) job: &'a Job,
    pub(super) checkpoint: Checkpoint,
    pub(super) variables: VarStore,
    pub(super) network: Network,
    pub(super) inputs: Inputs,
}

impl<'a> Embedder<'a> {
    pub fn new(job: &'a Job, interactions: &Interactions, options: &TrainOptions) -> Result<Self> {
        tch::manual_seed(options.seed as i64);
        let architecture = options.architecture(match options.preset {
            Preset::Paper => PAPER,
            Preset::Default if job.products() > MAX_PRODUCTS_FOR_TWO_LAYERS => Architecture { depth: 1, ..DEFAULT },
            Preset::Default => DEFAULT,
        });
        let names = interactions.graph.types.iter().map(|edge_type| edge_type.name.clone()).collect_vec();
        let is_read = |name: &&String| options.preset == Preset::Default || !WEAK_TYPES.contains(&name.as_str());
        let read = names.iter().filter(is_read).cloned();
        let edge_types = match options.network.edges.as_str() {
            "all" => read.map(|name| vec![name]).collect(),
            "merged" => vec![read.collect()],
            "none" => Vec::new(),
            name if names.iter().any(|known| known == name) => vec![vec![name.to_owned()]],
            name => {
                bail!("--edges {name} names no edge type. Choose all, merged, none, or one of: {}", names.join(", "))
            }
        };
        let width = input_width(options.preset, &architecture);
        let (titles, pictures) = (pca::fit(&job.titles, width), pca::fit(&job.pictures, width));
        let has_words = options.preset == Preset::Default || pca::components(&titles) == 0;
        let term_buckets = if has_words { (4 * job.content().vocabulary.len()).clamp(1, MAX_TERM_BUCKETS) } else { 0 };
        Self::from_checkpoint(
            job,
            Checkpoint {
                preset: options.preset,
                architecture,
                edge_types,
                titles,
                pictures,
                term_buckets,
                weights: Vec::new(),
            },
        )
    }

    pub fn from_checkpoint(job: &'a Job, mut checkpoint: Checkpoint) -> Result<Self> {
        let variables = VarStore::new(job.device);
        let inputs = inputs(&checkpoint, job, &variables);
        let edge_types = checkpoint.edge_types.len() + usize::from(checkpoint.preset == Preset::Default);
        let network = Network::new(&variables.root(), checkpoint.architecture, inputs.width(), edge_types as i64);
        let mut by_name = variables.variables();
        for (name, values) in std::mem::take(&mut checkpoint.weights) {
            let variable =
                by_name.get_mut(&name).with_context(|| format!("the stored network has an unknown weight, {name}"))?;
            tch::no_grad(|| variable.f_copy_(&Tensor::from_slice(&values).f_view_as(variable)?))?;
        }
        Ok(Self { job, checkpoint, variables, network, inputs })
    }

    pub fn into_checkpoint(self) -> Checkpoint {
        let weights = self.variables.variables().into_iter().map(|(name, weights)| (name, to_values(&weights)));
        Checkpoint { weights: weights.sorted_by(|a, b| a.0.cmp(&b.0)).collect(), ..self.checkpoint }
    }

    pub(super) fn graph(&self, interactions: &Interactions) -> DeviceGraph {
        let products = interactions.products;
        let merged = |names: &Vec<String>| match &names
            .iter()
            .filter_map(|name| interactions.graph.edges(name))
            .collect_vec()[..]
        {
            [only] => (*only).clone(),
            several => Adjacency::from_pairs(products, several.iter().flat_map(|edges| edges.pairs())),
        };
        let mut types = self.checkpoint.edge_types.iter().map(merged).collect_vec();
        if self.checkpoint.preset == Preset::Paper {
            return DeviceGraph::new(products, &types.iter().collect_vec(), self.job.device);
        }
        types.push(
            self.job
                .content()
                .similar
                .iter()
                .map(|row| row.iter().take(CONTENT_NEIGHBOURS).map(|near| near.0))
                .collect(),
        );
        DeviceGraph::new(products, &types.iter().collect_vec(), self.job.device).with_permanent_type(types.len() - 1)
    }

    /// `[products, output]`, unit vectors.
    pub fn embed(&self, interactions: &Interactions) -> Tensor {
        let vectors = unit_rows(&self.network.embed_all(&self.inputs, &self.graph(interactions)));
        // A softmax is blind to a direction that all vectors share, and that would only blur their cosines.
        if self.checkpoint.preset == Preset::Default {
            unit_rows(&(&vectors - vectors.mean_dim(0, true, None)))
        } else {
            vectors
        }
    }
}

fn input_width(preset: Preset, architecture: &Architecture) -> i64 {
    if preset == Preset::Paper { PAPER_INPUT_WIDTH } else { architecture.hidden }
}

fn inputs(checkpoint: &Checkpoint, job: &Job, variables: &VarStore) -> Inputs {
    let width = input_width(checkpoint.preset, &checkpoint.architecture);
    let widened = |pca: &Pca, vectors| pca::project(pca, vectors).constant_pad_nd([0, width - pca::components(pca)]);
    let (titles, pictures) = (widened(&checkpoint.titles, &job.titles), widened(&checkpoint.pictures, &job.pictures));
    let shape = [checkpoint.term_buckets as i64, width];
    let spread = (width as f64).powf(-0.5);
    if checkpoint.preset == Preset::Default {
        let (terms, weights) = heaviest_terms(checkpoint, job);
        let table = variables.root().var("terms", &shape, Init::Randn { mean: 0.0, stdev: spread });
        return Inputs::fixed(&(titles + pictures * 0.5 + identities(job, width, IDENTITY_SHARE)))
            .with_bag(&table, terms, weights);
    }
    // The paper's inputs are fixed. Without an encoder, a random projection of the words stands in for its vectors.
    let mut text = titles + identities(job, width, 0.0);
    if checkpoint.term_buckets > 0 {
        let (terms, weights) = heaviest_terms(checkpoint, job);
        let table =
            (0..checkpoint.term_buckets as u64).flat_map(|bucket| random_vector(&bucket.to_le_bytes(), width, 1.0));
        text += weighted_sums(&Tensor::from_slice(&table.collect_vec()).to(job.device).view(shape), &terms, &weights);
    }
    let parts = if pca::components(&checkpoint.pictures) > 0 { vec![text, pictures] } else { vec![text] };
    Inputs::fixed(&(Tensor::cat(&parts, 1) / spread))
}

/// Each product's heaviest terms: their buckets and weights, `[products, TERMS_PER_PRODUCT]` each.
fn heaviest_terms(checkpoint: &Checkpoint, job: &Job) -> (Tensor, Tensor) {
    let content = job.content();
    let buckets = content
        .vocabulary
        .keys()
        .map(|term| (short_digest(&[term.as_bytes()]) % checkpoint.term_buckets as u64) as u32)
        .collect_vec();
    let row = |product| {
        let heaviest = Description::stored(content, product).terms().sorted_by(|a, b| b.1.total_cmp(&a.1));
        heaviest
            .map(|(term, weight)| (buckets[term as usize], weight))
            .chain(std::iter::repeat((0, 0.0)))
            .take(TERMS_PER_PRODUCT)
    };
    let (terms, weights): (Vec<u32>, Vec<f32>) = (0..job.products() as u32).flat_map(row).unzip();
    let shape = [-1, TERMS_PER_PRODUCT as i64];
    (indices(terms, job.device).view(shape), Tensor::from_slice(&weights).to(job.device).view(shape))
}

/// A random vector for each product: of length one if it has no content, else of length `share`.
fn identities(job: &Job, width: i64, share: f32) -> Tensor {
    let products = job.snapshot.products.iter();
    let values = products.flat_map(|product| {
        random_vector(product.id.as_bytes(), width, if product.has_content() { share } else { 1.0 })
    });
    from_matrix(&Matrix::new(width as usize, values.collect()), job.products(), job.device)
}

/// It depends on `seed` alone, so a later refresh gets the same one.
fn random_vector(seed: &[u8], width: i64, length: f32) -> Vec<f32> {
    let step = length / (width as f32).sqrt();
    let bits =
        (0u8..).flat_map(|round| digest(&[seed, &[round]])).flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1));
    bits.map(|bit| if bit == 1 { step } else { -step }).take(width as usize).collect()
}
