//! The settings of a training.

use clap::value_parser;
use standin_cli::one_of;
use standin_core::model::{Architecture, EdgeAggregator, NeighbourAggregator, Preset};

use crate::{device::DeviceChoice, encoders::EncoderChoice};

#[derive(Clone, Debug, clap::Args)]
pub struct TrainOptions {
    #[arg(long, default_value_t, value_parser = one_of::<Preset>())]
    pub preset: Preset,
    #[arg(long, value_enum, default_value_t, env = "STANDIN_DEVICE")]
    pub device: DeviceChoice,
    #[command(flatten)]
    pub encoders: EncoderChoice,
    /// Passes of the graph network over its pairs [default: by the preset and the data's size]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub epochs: Option<u16>,
    /// Stop the graph network after this many steps
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_steps: Option<u32>,
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
    #[command(flatten)]
    pub network: NetworkOptions,
}

/// Each overrides what the preset chooses.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Network")]
pub struct NetworkOptions {
    /// Layers
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=4))]
    pub depth: Option<u8>,
    /// Neighbours sampled for each node and edge type
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(1..=100))]
    pub fanout: Option<i64>,
    /// The width of the hidden layers
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(2..=4096))]
    pub hidden: Option<i64>,
    /// The width of the embeddings
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(2..=1024))]
    pub dimensions: Option<i64>,
    /// Pairs in a step
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub batch_size: Option<u32>,
    #[arg(long, value_parser = one_of::<NeighbourAggregator>())]
    pub neighbor_aggregator: Option<NeighbourAggregator>,
    #[arg(long, value_parser = one_of::<EdgeAggregator>())]
    pub edge_aggregator: Option<EdgeAggregator>,
    /// The edges that the substitute network reads: `all` types apart, all `merged` into one, `none`, or one type's name
    #[arg(long, default_value = "all", value_name = "WHICH")]
    pub edges: String,
    /// Use GATv2 layers with this many attention heads
    #[arg(long, value_name = "N", value_parser = value_parser!(i64).range(1..=32))]
    pub heads: Option<i64>,
    /// Leave node2vec out of the published link model's inputs
    #[arg(long)]
    pub no_node2vec: bool,
    /// node2vec's return parameter
    #[arg(long, default_value_t = 1.0, value_name = "P", value_parser = walk_bias)]
    pub node2vec_p: f64,
    /// node2vec's in-out parameter
    #[arg(long, default_value_t = 2.0, value_name = "Q", value_parser = walk_bias)]
    pub node2vec_q: f64,
    /// Give the published link model a learned vector for each shopper and product
    #[arg(long)]
    pub id_embeddings: bool,
}

fn walk_bias(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|bias| (0.01..=100.0).contains(bias)).ok_or("expected a number from 0.01 to 100")
}

impl TrainOptions {
    /// `usual` applies without `--epochs`.
    pub(crate) fn steps(&self, per_epoch: usize, usual: usize) -> usize {
        let steps = self.epochs.map_or(usual, |epochs| usize::from(epochs) * per_epoch);
        self.max_steps.map_or(steps, |most| steps.min(most as usize))
    }

    pub(crate) fn batch_size(&self, usual: usize) -> usize {
        self.network.batch_size.map_or(usual, |size| size as usize)
    }

    pub(crate) fn architecture(&self, preset: Architecture) -> Architecture {
        let chosen = &self.network;
        // Heads share a layer's width evenly.
        let whole = |width: i64| (width as u64).next_multiple_of(chosen.heads.unwrap_or(1) as u64) as i64;
        Architecture {
            depth: chosen.depth.map_or(preset.depth, usize::from),
            hidden: whole(chosen.hidden.unwrap_or(preset.hidden)),
            output: whole(chosen.dimensions.unwrap_or(preset.output)),
            fanout: chosen.fanout.unwrap_or(preset.fanout),
            neighbour_aggregator: chosen.neighbor_aggregator.unwrap_or(preset.neighbour_aggregator),
            edge_aggregator: chosen.edge_aggregator.unwrap_or(preset.edge_aggregator),
            heads: chosen.heads,
            refines_inputs: preset.refines_inputs,
        }
    }

    /// These options with one variant's changes.
    pub(crate) fn varied(&self, preset: Preset, change: impl FnOnce(&mut NetworkOptions)) -> Self {
        let mut varied = Self { preset, ..self.clone() };
        change(&mut varied.network);
        varied
    }
}
