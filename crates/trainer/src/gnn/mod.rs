//! One graph network for both tasks: mini-batch neighbour sampling over any number of edge types, on any device.
//!
//! It is Algorithm 1 of HetSAGE (Zheng et al.). With one edge type it is GraphSAGE, and with none a plain network.

mod attention;
mod inputs;
mod layer;
mod sampler;

use attention::AttentionLayer;
pub use inputs::Inputs;
use layer::SageLayer;
use sampler::{Block, Draw};
pub use sampler::{DeviceGraph, EdgeMask};
pub use standin_core::model::{Architecture, EdgeAggregator, NeighbourAggregator};
use tch::{Kind, Tensor, nn::Path};

use crate::tensors::{rows, with_ones};

/// After training, a node reads this many neighbours of each type, evenly spread over all that it has.
const FINAL_FANOUT: i64 = 48;
/// On a GPU, narrower layers wait for their launches and not for their arithmetic.
const MIN_WIDTH_FOR_BF16: i64 = 512;
const FINAL_NODES_PER_BATCH: i64 = 2048;

enum Layer {
    Sage(SageLayer),
    Attention(AttentionLayer),
}

pub struct Network {
    layers: Vec<Layer>,
    architecture: Architecture,
}

impl Network {
    pub fn new(path: &Path, architecture: Architecture, input_width: i64, edge_types: i64) -> Self {
        let layer = |level: usize| {
            let width_in = if level == 0 { input_width } else { architecture.hidden };
            let width_out = if level + 1 == architecture.depth { architecture.output } else { architecture.hidden };
            match architecture.heads {
                Some(heads) => Layer::Attention(AttentionLayer::new(&(path / level), heads, width_in, width_out)),
                None => Layer::Sage(SageLayer::new(&(path / level), &architecture, edge_types, width_in, width_out)),
            }
        };
        Self { layers: (0..architecture.depth).map(layer).collect(), architecture }
    }

    /// `[seeds, output]`, from freshly sampled neighbourhoods.
    pub fn embed(&self, inputs: &Inputs, graph: &DeviceGraph, seeds: &Tensor, mask: Option<EdgeMask>) -> Tensor {
        let mut nodes = seeds.shallow_clone();
        let mut blocks = Vec::new();
        for level in (0..self.layers.len()).rev() {
            let mut block = graph.sample(&nodes, self.architecture.fanout, Draw::Random(mask));
            // A first layer that only pools fixed inputs reads them where they lie.
            if level > 0 || !(inputs.are_fixed() && self.only_pools()) {
                nodes = block.renumber(graph.nodes());
            }
            blocks.push(block);
        }
        let mut states = if inputs.are_fixed() && self.only_pools() { inputs.all() } else { inputs.of(&nodes) };
        let halves = seeds.device().is_cuda() && self.architecture.hidden >= MIN_WIDTH_FOR_BF16;
        for (level, block) in blocks.iter().rev().enumerate() {
            states = self.apply(level, &states, block, if halves { Kind::BFloat16 } else { Kind::Float });
        }
        states.to_kind(Kind::Float)
    }

    /// `[nodes, output]`, layer by layer and without chance.
    pub fn embed_all(&self, inputs: &Inputs, graph: &DeviceGraph) -> Tensor {
        let _no_gradients = tch::no_grad_guard();
        let mut states = inputs.all();
        let nodes = Tensor::arange(rows(&states), (Kind::Int64, states.device()));
        for level in 0..self.layers.len() {
            let batch = |nodes: &Tensor| {
                let mut block = graph.sample(nodes, FINAL_FANOUT, Draw::Even);
                if self.only_pools() {
                    return self.apply(level, &states, &block, Kind::Float);
                }
                let needed = block.renumber(graph.nodes());
                self.apply(level, &states.index_select(0, &needed), &block, Kind::Float)
            };
            states = Tensor::cat(&nodes.split(FINAL_NODES_PER_BATCH, 0).iter().map(batch).collect::<Vec<_>>(), 0);
        }
        states
    }

    /// Whether a layer's cost is free of the states that its block does not name.
    fn only_pools(&self) -> bool {
        self.architecture.heads.is_none() && self.architecture.neighbour_aggregator == NeighbourAggregator::Mean
    }

    /// Every layer's input ends in a column of ones.
    fn apply(&self, level: usize, states: &Tensor, block: &Block, precision: Kind) -> Tensor {
        let mut output = match &self.layers[level] {
            Layer::Sage(layer) => layer.forward(states, block, precision),
            Layer::Attention(layer) => layer.forward(states, block),
        };
        if level + 1 == self.layers.len() {
            return output;
        }
        with_ones(&if self.architecture.refines_inputs { output } else { output.relu_() })
    }
}

#[cfg(test)]
mod tests;
