//! Measurements that need neither a database nor, with `--encoder none`, the network.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use standin_core::Snapshot;
use tch::{Device, Kind};

use crate::{
    Job, TrainOptions,
    encoders::{Bert, Encoded, ModelFiles},
    mining,
    substitutes::{Embedder, Interactions},
    tensors::dots,
};

/// The least cosine between a product's vectors on two devices. Matrix products on a GPU round more coarsely.
const MIN_AGREEMENT: f64 = 0.999;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Measurement {
    /// HetSAGE's training loop
    Network,
    /// Edge mining
    Mining,
    /// Title encoding, without the cache
    Titles,
    /// Trains on the device, and fails unless the CPU gives the same vectors with those weights
    Agreement,
}

pub fn measure(
    what: Measurement,
    snapshot: Snapshot,
    encode: impl FnOnce(&Snapshot) -> Result<Encoded>,
    options: &TrainOptions,
) -> Result<Value> {
    let device = options.device.open()?;
    match what {
        Measurement::Mining => {
            let started = Instant::now();
            let edges = mining::mine(&snapshot.activity, snapshot.products.len()).co_purchase.values().len();
            Ok(json!({"seconds": started.elapsed().as_secs_f64(), "co_purchase_edges": edges}))
        }
        Measurement::Titles => {
            let encoder = Bert::load(&ModelFiles::named(&options.encoders.encoder, "--encoder"), device)?;
            let texts: Vec<_> = snapshot.products.iter().filter_map(|product| product.text()).collect();
            let started = Instant::now();
            let titles = encoder.encode(&texts)?.len();
            Ok(json!({"titles_per_second": titles as f64 / started.elapsed().as_secs_f64()}))
        }
        Measurement::Network | Measurement::Agreement => {
            let (encoded, interactions) = (encode(&snapshot)?, Interactions::of(&snapshot));
            ensure!(!interactions.labels.values().is_empty(), "the shop has no known substitutes or views to train on");
            let job = Job::new(snapshot, &encoded, device)?;
            let embedder = Embedder::new(&job, &interactions, options)?;
            let curve = embedder.train(&interactions, &interactions.labels, options)?;
            let mut result = json!({"pairs_per_second": curve.pairs_per_second, "steps": curve.steps, "last_loss": curve.loss.last()});
            result["data"] = interactions.counts().collect();
            if let Measurement::Agreement = what {
                let (vectors, checkpoint) = (embedder.embed(&interactions).to(Device::Cpu), embedder.into_checkpoint());
                let on_cpu = Job::new(job.snapshot, &encoded, Device::Cpu)?;
                let agreement = dots(&vectors, &Embedder::from_checkpoint(&on_cpu, checkpoint)?.embed(&interactions))
                    .to_kind(Kind::Double)
                    .min()
                    .double_value(&[]);
                ensure!(
                    agreement >= MIN_AGREEMENT,
                    "a product's vectors on the two devices have a cosine of only {agreement}"
                );
                result["least_cosine"] = agreement.into();
            }
            Ok(result)
        }
    }
}
