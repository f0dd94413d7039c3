//! One HetSAGE layer. Equation numbers are those of Zheng et al.
//!
//! States end in a column of ones, so a weight matrix's last row is its bias. Pooling turns that column into a mark of
//! whether a node has neighbours of a type, and a type without any adds nothing, not even its bias.

use standin_core::model::{Architecture, EdgeAggregator, NeighbourAggregator};
use tch::{
    Kind, Tensor,
    nn::{Init, Path},
};

use super::Block;
use crate::tensors::{dots, maxima, padded, rows, weighted_sums, with_ones};

/// How much of its neighbours a layer that starts as the identity lets in.
const FIRST_NEIGHBOUR_SHARE: f64 = 0.5;
const MASKED: f64 = -1e4;

pub struct SageLayer {
    /// `[padded in, out]`: W and b of (2).
    pub(super) own: Tensor,
    /// `[types, padded in, out]`: each type's W and b of (1).
    pub(super) by_type: Tensor,
    /// `[padded in, in]`: the layer through which max-pooled neighbours pass first.
    pub(super) before_max: Option<Tensor>,
    /// `[2, out]`: the two halves of HetGNN's u in (3).
    pub(super) attention: Option<Tensor>,
    aggregator: EdgeAggregator,
}

pub(super) fn uniform(path: &Path, name: &str, shape: &[i64], fan_in: i64) -> Tensor {
    let bound = (fan_in.max(1) as f64).powf(-0.5);
    path.var(name, shape, Init::Uniform { lo: -bound, up: bound })
}

impl SageLayer {
    pub fn new(path: &Path, architecture: &Architecture, types: i64, width_in: i64, width_out: i64) -> Self {
        let (own, by_type) = if architecture.refines_inputs {
            let identity = Tensor::eye_m(width_in, width_out, (Kind::Float, path.device())).constant_pad_nd([
                0,
                0,
                0,
                padded(width_in) - width_in,
            ]);
            (
                path.var_copy("own", &identity),
                path.var_copy("by_type", &(identity.repeat([types, 1, 1]) * FIRST_NEIGHBOUR_SHARE)),
            )
        } else {
            let own = uniform(path, "own", &[padded(width_in), width_out], width_in);
            (own, uniform(path, "by_type", &[types, padded(width_in), width_out], width_in))
        };
        let max_pools = architecture.neighbour_aggregator == NeighbourAggregator::MaxPool;
        let aggregator = architecture.edge_aggregator;
        Self {
            own,
            by_type,
            before_max: max_pools.then(|| uniform(path, "before_max", &[padded(width_in), width_in], width_in)),
            attention: (aggregator == EdgeAggregator::Hetgnn)
                .then(|| uniform(path, "attention", &[2, width_out], width_out)),
            aggregator,
        }
    }

    /// From `states` `[inputs, padded in]` to `[nodes, out]`, before the activation.
    ///
    /// Only `Max` needs each type's transformed vector. The others weigh the pooled inputs and transform them in one
    /// product, which saves several passes over `[nodes, types, out]`.
    pub fn forward(&self, states: &Tensor, block: &Block, precision: Kind) -> Tensor {
        let (own, own_weights) = (states.index_select(0, &block.own).to_kind(precision), self.own.to_kind(precision));
        let types = rows(&self.by_type);
        if types == 0 {
            return own.mm(&own_weights);
        }
        let totals = block.weights.sum_dim_intlist(-1, true, None);
        let (pooled, by_type) = (self.pool(states, block, &totals).to_kind(precision), self.by_type.to_kind(precision));
        let absent = totals.squeeze_dim(-1).eq(0.0);
        let sum =
            |own: &Tensor, pooled: &Tensor| own.mm(&own_weights).addmm_(&pooled.flatten(1, 2), &by_type.flatten(0, 1));
        let mix = |own: &Tensor, shares: Tensor| sum(own, &(&pooled * shares.unsqueeze(-1)));
        match self.aggregator {
            EdgeAggregator::Concat => sum(&own, &pooled),
            // With one type, attention has nothing to choose between.
            EdgeAggregator::NeighborSim if types == 1 => sum(&own, &pooled),
            EdgeAggregator::Mean => mix(&own, (absent.to_kind(precision) * MASKED).softmax(1, None)),
            EdgeAggregator::Max => {
                let transformed = pooled.transpose(0, 1).bmm(&by_type).masked_fill(&absent.tr().unsqueeze(-1), MASKED);
                own.mm(&own_weights) + transformed.amax(0, false).masked_fill(&absent.all_dim(1, true), 0.0)
            }
            EdgeAggregator::NeighborSim => {
                // (7) and (8), with exp of the scaled dot product as the first sigma.
                let scaled = &own_weights / (own_weights.size()[1] as f64).sqrt();
                let probes = Tensor::linalg_multi_dot(&[&own, &scaled, &by_type.flatten(0, 1).tr()]).view_as(&pooled);
                mix(&own, dots(&probes, &pooled).masked_fill(&absent, MASKED).softmax(1, None))
            }
            EdgeAggregator::Hetgnn => {
                // (3) to (6), with exp of a leaky ReLU as the first sigma.
                let halves = self.attention.as_ref().expect("HetGNN has an attention vector").to_kind(precision);
                let for_own = own.mm(&own_weights.mm(&halves.tr()));
                let for_types = dots(&pooled, &by_type.matmul(&halves.get(1)));
                let scores = for_own.narrow(1, 0, 1) + Tensor::cat(&[for_own.narrow(1, 1, 1), for_types], 1);
                let shares = scores.leaky_relu().masked_fill(&absent.constant_pad_nd([1, 0]), MASKED).softmax(1, None);
                mix(&(&own * shares.narrow(1, 0, 1)), shares.slice(1, 1, None, 1))
            }
        }
    }

    /// `[nodes, types, padded in]`; zero for a type without neighbours.
    fn pool(&self, states: &Tensor, block: &Block, totals: &Tensor) -> Tensor {
        let Some(before_max) = &self.before_max else {
            return weighted_sums(states, &block.positions, &(&block.weights / totals.clamp_min(1e-9)));
        };
        // Nothing is negative after the ReLU, so empty slots can read a last row of zeros.
        let table = with_ones(&states.mm(&before_max.to_kind(states.kind())).relu()).constant_pad_nd([0, 0, 0, 1]);
        maxima(&table, &block.positions.masked_fill(&block.weights.eq(0.0), rows(states)))
    }
}
