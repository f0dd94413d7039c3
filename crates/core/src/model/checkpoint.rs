//! A trained graph network's settings and weights. Only the trainer runs them.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

use crate::Matrix;

/// All that the trainer needs to embed further products.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    pub preset: Preset,
    pub architecture: Architecture,
    /// Each of the network's edge types, as the graph's types that it merges.
    pub edge_types: Vec<Vec<String>>,
    pub titles: Pca,
    pub pictures: Pca,
    /// Terms share learned vectors by a hash of their text, so that no vocabulary has to be kept.
    pub term_buckets: usize,
    pub weights: Vec<(String, Vec<f32>)>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Preset {
    /// The networks with a ranker on top, which gives the best answers
    #[default]
    Default,
    /// HetSAGE and GraphSAGE as published
    Paper,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Architecture {
    pub depth: usize,
    pub hidden: i64,
    pub output: i64,
    pub fanout: i64,
    pub neighbour_aggregator: NeighbourAggregator,
    pub edge_aggregator: EdgeAggregator,
    /// Makes the layers GATv2 with this many heads, in place of the two aggregators.
    pub heads: Option<i64>,
    /// Starts each layer as the identity, with no ReLU after it, so that training refines the inputs.
    pub refines_inputs: bool,
}

/// How the neighbours of one edge type become one vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum NeighbourAggregator {
    Mean,
    MaxPool,
}

/// How the edge types' vectors join the node's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumMessage, IntoStaticStr, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EdgeAggregator {
    Concat,
    Max,
    Mean,
    Hetgnn,
    NeighborSim,
}

/// The principal components that make an encoder's vectors narrower.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pca {
    pub mean: Vec<f32>,
    /// `[input width, components]`, the widest spread first, scaled so that projections have a mean square length of one.
    pub axes: Matrix,
}
