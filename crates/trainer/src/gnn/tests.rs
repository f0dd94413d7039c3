//! Each aggregator against its equations, written out node by node on a tiny graph.

use standin_core::Adjacency;
use tch::{Device, nn::VarStore};

use super::*;
use crate::tensors::{indices, to_values};

/// Node 3 has no neighbour of the second type, and node 4 none at all.
fn edge_types() -> [Adjacency; 2] {
    [
        Adjacency::both_ways(5, [(0, 1), (0, 2), (1, 3)].into_iter()),
        Adjacency::from_pairs(5, [(0, 3), (1, 0), (1, 2), (2, 0)].into_iter()),
    ]
}

fn architecture(neighbour_aggregator: NeighbourAggregator, edge_aggregator: EdgeAggregator) -> Architecture {
    Architecture {
        depth: 1,
        hidden: 6,
        output: 4,
        fanout: 3,
        neighbour_aggregator,
        edge_aggregator,
        heads: None,
        refines_inputs: false,
    }
}

struct Setup {
    network: Network,
    features: Tensor,
    graph: DeviceGraph,
}

impl Setup {
    fn new(architecture: Architecture) -> Self {
        let features = (Tensor::arange(15, (Kind::Float, Device::Cpu)) * 1.7).sin().view([5, 3]) * 3.0;
        let graph = DeviceGraph::new(5, &edge_types().each_ref(), Device::Cpu);
        Self { network: Network::new(&VarStore::new(Device::Cpu).root(), architecture, 3, 2), features, graph }
    }

    fn feature(&self, node: u32) -> Tensor {
        self.features.get(node.into())
    }

    fn assert_gives(&self, expected: impl Fn(u32) -> Tensor) {
        let inputs = Inputs::fixed(&self.features);
        let expected = Tensor::stack(&(0..5).map(expected).collect::<Vec<_>>(), 0);
        assert!(self.network.embed_all(&inputs, &self.graph).allclose(&expected, 1e-4, 1e-5, false));
        let sampled = self.network.embed(&inputs, &self.graph, &indices((0..5).rev(), Device::Cpu), None);
        assert!(sampled.flip(0).allclose(&expected, 1e-4, 1e-5, false));
    }
}

fn affine(weights: &Tensor, vector: &Tensor) -> Tensor {
    vector.matmul(&weights.narrow(0, 0, rows(vector))) + weights.get(-1)
}

fn softmax_sum(scores: impl Iterator<Item = Tensor>, vectors: &[Tensor]) -> Tensor {
    Tensor::stack(&scores.collect::<Vec<_>>(), 0).softmax(0, None).matmul(&Tensor::stack(vectors, 0))
}

#[test]
fn every_pair_of_aggregators_follows_its_equations() {
    use EdgeAggregator::*;
    use strum::VariantArray;
    for (&neighbours, &edges) in itertools::iproduct!(NeighbourAggregator::VARIANTS, EdgeAggregator::VARIANTS) {
        let setup = Setup::new(architecture(neighbours, edges));
        let Layer::Sage(layer) = &setup.network.layers[0] else { unreachable!() };
        let pool = |nodes: &[u32]| match &layer.before_max {
            None => nodes.iter().map(|&node| setup.feature(node)).sum::<Tensor>() / nodes.len() as f64,
            Some(dense) => nodes
                .iter()
                .map(|&node| affine(dense, &setup.feature(node)).relu())
                .reduce(|a, b| a.maximum(&b))
                .unwrap(),
        };
        setup.assert_gives(|node| {
            let own = affine(&layer.own, &setup.feature(node));
            let present = edge_types().into_iter().zip(0..).filter(|(edges, _)| !edges[node].is_empty());
            let mut typed: Vec<_> =
                present.map(|(edges, k)| affine(&layer.by_type.get(k), &pool(&edges[node]))).collect();
            match edges {
                _ if typed.is_empty() => own,
                Concat => own + typed.iter().sum::<Tensor>(),
                Mean => own + Tensor::stack(&typed, 0).mean_dim(0, false, None),
                Max => own + Tensor::stack(&typed, 0).amax(0, false),
                NeighborSim => &own + softmax_sum(typed.iter().map(|vector| own.dot(vector) / 2.0), &typed),
                Hetgnn => {
                    typed.push(own.shallow_clone());
                    let u = layer.attention.as_ref().unwrap().view([-1]);
                    softmax_sum(typed.iter().map(|vector| u.dot(&Tensor::cat(&[&own, vector], 0)).leaky_relu()), &typed)
                }
            }
        });
    }
}

#[test]
fn gatv2_follows_its_equations() {
    let setup =
        Setup::new(Architecture { heads: Some(2), ..architecture(NeighbourAggregator::Mean, EdgeAggregator::Concat) });
    let Layer::Attention(layer) = &setup.network.layers[0] else { unreachable!() };
    setup.assert_gives(|node| {
        let attended: Vec<u32> = edge_types().iter().flat_map(|edges| edges[node].to_vec()).chain([node]).collect();
        let head = |head: i64| {
            let part = |weights, node| affine(weights, &setup.feature(node)).narrow(0, 2 * head, 2);
            let sources: Vec<_> = attended.iter().map(|&other| part(&layer.source, other)).collect();
            let sums = sources.iter().map(|source| source + part(&layer.target, node));
            softmax_sum(sums.map(|sum| sum.maximum(&(&sum * 0.2)).dot(&layer.attention.get(head))), &sources)
        };
        Tensor::cat(&[head(0), head(1)], 0)
    });
}

#[test]
fn a_deep_sampled_batch_equals_the_whole_graph() {
    let setup =
        Setup::new(Architecture { depth: 3, ..architecture(NeighbourAggregator::Mean, EdgeAggregator::NeighborSim) });
    let whole = setup.network.embed_all(&Inputs::fixed(&setup.features), &setup.graph);
    setup.assert_gives(|node| whole.get(node.into()));
}

#[test]
fn sampling_reaches_every_neighbour_alike() {
    let graph = DeviceGraph::new(26, &[&Adjacency::from_pairs(26, (1..26).map(|other| (0, other)))], Device::Cpu);
    let block = graph.sample(&indices([0; 4000], Device::Cpu), 10, Draw::Random(None));
    let counts = to_values(&block.positions.view([-1]).bincount::<Tensor>(None, 26));
    assert_eq!(counts[0], 0.0);
    assert!(counts[1..].iter().all(|count| (1400.0..1800.0).contains(count)), "{counts:?}");
}

#[test]
fn a_step_cannot_see_its_own_pairs_except_in_permanent_types() {
    let edges = Adjacency::both_ways(40, (1..40).map(|other| (0, other)));
    let graph = DeviceGraph::new(40, &[&edges, &edges], Device::Cpu).with_permanent_type(1);
    let leaves = indices(1..40, Device::Cpu);
    let folds = EdgeMask::fold_of(&leaves.zeros_like(), &leaves, 4);
    let weights = graph.sample(&leaves, 1, Draw::Random(Some(EdgeMask { fold: 2, folds: 4, step: 1 }))).weights;
    let seen = |edge_type, chosen: Tensor| {
        weights.select(1, edge_type).view([-1]).masked_select(&chosen).mean(None).double_value(&[])
    };
    assert_eq!((seen(0, folds.eq(2)), seen(1, folds.eq(2))), (0.0, 1.0));
    assert!(seen(0, folds.ne(2)) > 0.8);
}
