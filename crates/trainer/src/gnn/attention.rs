//! One GATv2 layer (Brody et al.), over a node and its sampled neighbours of all types.

use tch::{Tensor, nn::Path};

use super::{Block, layer::uniform};
use crate::tensors::{dots, padded, rows};

const NEGATIVE_SLOPE: f64 = 0.2;

pub struct AttentionLayer {
    /// `[padded in, out]` each.
    pub(super) source: Tensor,
    pub(super) target: Tensor,
    /// `[heads, out / heads]`
    pub(super) attention: Tensor,
}

impl AttentionLayer {
    pub fn new(path: &Path, heads: i64, width_in: i64, width_out: i64) -> Self {
        Self {
            source: uniform(path, "source", &[padded(width_in), width_out], width_in),
            target: uniform(path, "target", &[padded(width_in), width_out], width_in),
            attention: uniform(path, "attention", &[heads, width_out / heads], width_out / heads),
        }
    }

    /// From `states` `[inputs, padded in]` to `[nodes, out]`, the heads side by side. An edge's weight scales its attention.
    pub fn forward(&self, states: &Tensor, block: &Block) -> Tensor {
        let (nodes, heads) = (rows(&block.own), rows(&self.attention));
        let positions = Tensor::cat(&[block.own.unsqueeze(1), block.positions.flatten(1, 2)], 1);
        let log_weights = block.weights.flatten(1, 2).log().constant_pad_nd([1, 0]).unsqueeze(-1);
        // [nodes, 1 + neighbours, heads, out / heads]
        let sources = states.mm(&self.source).index_select(0, &positions.view([-1])).view([
            nodes,
            positions.size()[1],
            heads,
            -1,
        ]);
        let targets = states.index_select(0, &block.own).mm(&self.target).view([nodes, 1, heads, -1]);
        let slope = Tensor::full([1], NEGATIVE_SLOPE, (states.kind(), states.device()));
        let shares = (dots(&(&sources + targets).prelu(&slope), &self.attention) + log_weights).softmax(1, None);
        (sources * shares.unsqueeze(-1)).sum_dim_intlist(1, false, None).flatten(1, 2)
    }
}
