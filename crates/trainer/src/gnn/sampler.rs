//! The graph on the device, and neighbour sampling in tensor operations of fixed shape.

use standin_core::Adjacency;
use tch::{Device, Kind, Tensor};

use crate::tensors::rows;

/// The share of nodes that lose all hideable edges in a step, in 1024ths. It teaches the network new products.
const ISOLATED_SHARE: i64 = 31;

pub struct DeviceGraph {
    /// `[nodes, types]`: where a node's neighbours of a type start in `neighbours`, and how many there are.
    starts: Tensor,
    degrees: Tensor,
    neighbours: Tensor,
    /// One for each of `neighbours`. Without them, all edges weigh the same.
    weights: Option<Tensor>,
    /// `[types, 1]`: the types that masking leaves alone.
    permanent: Tensor,
}

/// What one step must not see: the edges of the fold whose pairs it learns from, and all edges of a few nodes.
#[derive(Clone, Copy)]
pub struct EdgeMask {
    pub fold: i64,
    pub folds: i64,
    pub step: i64,
}

impl EdgeMask {
    /// Spreads pairs evenly over folds, whichever way round they are given.
    pub fn fold_of(a: &Tensor, b: &Tensor, folds: i64) -> Tensor {
        scramble(a).bitwise_xor_tensor(&scramble(b)).remainder(folds)
    }

    fn isolates(&self, nodes: &Tensor) -> Tensor {
        scramble(&(nodes + self.step * 7919)).bitwise_and(1023).lt(ISOLATED_SHARE)
    }
}

fn scramble(numbers: &Tensor) -> Tensor {
    (numbers * 2_654_435_761i64).bitwise_right_shift_tensor_scalar(13)
}

#[derive(Clone, Copy)]
pub enum Draw {
    Random(Option<EdgeMask>),
    Even,
}

/// The nodes of one layer with their sampled neighbours, as positions in the layer's input.
pub struct Block {
    /// `[nodes]`
    pub own: Tensor,
    /// `[nodes, types, fanout]`
    pub positions: Tensor,
    /// Like `positions`. Zero where a node has too few neighbours, or the edge is hidden.
    pub weights: Tensor,
}

impl DeviceGraph {
    pub fn new(nodes: usize, types: &[&Adjacency], device: Device) -> Self {
        let (mut starts, mut degrees) = (vec![0i64; nodes * types.len()], vec![0f32; nodes * types.len()]);
        let mut neighbours: Vec<i32> = Vec::new();
        for (column, edges) in types.iter().enumerate() {
            for (node, ends) in edges.offsets().windows(2).enumerate() {
                starts[node * types.len() + column] = neighbours.len() as i64 + i64::from(ends[0]);
                degrees[node * types.len() + column] = (ends[1] - ends[0]) as f32;
            }
            neighbours.extend(edges.values().iter().map(|&node| node as i32));
        }
        // An empty slot reads its list's first entry, so even the last, empty list needs one.
        neighbours.push(0);
        let shape = [nodes as i64, types.len() as i64];
        Self {
            starts: Tensor::from_slice(&starts).view(shape).to(device),
            degrees: Tensor::from_slice(&degrees).view(shape).to(device),
            neighbours: Tensor::from_slice(&neighbours).to(device),
            weights: None,
            permanent: Tensor::zeros([types.len() as i64, 1], (Kind::Bool, device)),
        }
    }

    /// One weight for each edge, in the order of the types' values.
    pub fn with_weights(self, weights: &[f32]) -> Self {
        Self { weights: Some(Tensor::from_slice(&[weights, &[0.0]].concat()).to(self.starts.device())), ..self }
    }

    /// Exempts a type from masking, because even a new product has its edges.
    pub fn with_permanent_type(self, position: usize) -> Self {
        let _ = self.permanent.get(position as i64).fill_(1);
        self
    }

    pub fn nodes(&self) -> i64 {
        rows(&self.starts)
    }

    fn types(&self) -> i64 {
        self.starts.size()[1]
    }

    /// `[nodes, count]`, of the first type. A short list repeats its first neighbour.
    pub fn some_neighbours(&self, nodes: &Tensor, count: i64) -> Tensor {
        self.sample(nodes, count, Draw::Even).positions.select(1, 0)
    }

    /// Takes all of a short list, and from a long one a neighbour out of each of `fanout` equal stretches.
    pub(super) fn sample(&self, nodes: &Tensor, fanout: i64, draw: Draw) -> Block {
        let options = (Kind::Float, nodes.device());
        let degrees = self.degrees.index_select(0, nodes).unsqueeze(-1);
        let slots = Tensor::arange(fanout, options);
        let places = match draw {
            // Just under one, so that no rounding carries a draw into the next stretch.
            Draw::Random(_) => {
                Tensor::empty([rows(nodes), self.types(), fanout], options).uniform_(0.0, 0.999) + &slots
            }
            Draw::Even => &slots + 0.5,
        };
        let mut weights = slots.lt_tensor(&degrees).to_kind(Kind::Float);
        let places = (places * (&degrees / fanout).clamp_min(1.0) * &weights).to_kind(Kind::Int64);
        let edges = (places + self.starts.index_select(0, nodes).unsqueeze(-1)).view([-1]);
        let positions = self.neighbours.index_select(0, &edges).to_kind(Kind::Int64).view_as(&weights);
        if let Some(edge_weights) = &self.weights {
            weights *= edge_weights.index_select(0, &edges).view_as(&weights);
        }
        if let Draw::Random(Some(mask)) = draw {
            let own = nodes.view([-1, 1, 1]);
            let in_fold = EdgeMask::fold_of(&own, &positions, mask.folds).eq(mask.fold);
            let hidden = in_fold.logical_or(&mask.isolates(&own)).logical_or(&mask.isolates(&positions));
            weights *= hidden.logical_not().logical_or(&self.permanent);
        }
        Block { own: nodes.shallow_clone(), positions, weights }
    }
}

impl Block {
    /// Lists the nodes that this block reads, and makes its positions count in that list.
    pub(super) fn renumber(&mut self, graph_nodes: i64) -> Tensor {
        let (own_count, device) = (rows(&self.own), self.own.device());
        let read = Tensor::cat(&[&self.own, &self.positions.view([-1])], 0);
        let (nodes, positions) = match device {
            // Finding the distinct nodes would make the host wait for their count.
            Device::Cuda(_) if graph_nodes <= rows(&read) => (Tensor::arange(graph_nodes, (Kind::Int64, device)), read),
            Device::Cuda(_) => (read.shallow_clone(), Tensor::arange(rows(&read), (Kind::Int64, device))),
            // A mark for each node beats sorting, until the graph dwarfs the batch.
            _ if graph_nodes <= 32 * rows(&read) => {
                let marks = Tensor::zeros([graph_nodes], (Kind::Bool, device)).index_fill_(0, &read, 1);
                (marks.nonzero().view([-1]), marks.cumsum(0, Kind::Int64).index_select(0, &read) - 1)
            }
            _ => read.internal_unique(false, true),
        };
        self.own = positions.narrow(0, 0, own_count);
        self.positions = positions.slice(0, own_count, None, 1).view_as(&self.weights);
        nodes
    }
}
