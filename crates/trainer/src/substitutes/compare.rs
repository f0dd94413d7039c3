//! The paper's table and its fan-out study, on the shop's own held-out pairs.

use anyhow::{Result, ensure};

use super::SubstituteDataset;
use crate::{
    Figures, Job, Preset, TrainOptions,
    gnn::{EdgeAggregator, NeighbourAggregator},
    options::NetworkOptions,
};

const FANOUTS: [i64; 4] = [1, 2, 5, 20];

pub fn compare(job: &Job, options: &TrainOptions) -> Result<Figures> {
    let dataset = SubstituteDataset::new(job);
    let can_compare = !dataset.evaluation_set.is_empty() && dataset.why_untrainable(job, Preset::Paper).is_none();
    ensure!(can_compare, "there is nothing to compare on: it needs known substitutes, or views. Import some");

    let mut variants = vec![("default".to_owned(), options.varied(Preset::Default, |_| {}))];
    let mut add = |name: String, change: &dyn Fn(&mut NetworkOptions)| {
        variants.push((name, options.varied(Preset::Paper, change)))
    };
    add("no graph".into(), &|network| network.edges = "none".into());
    for edges in dataset.known.graph.types.iter().map(|edge_type| edge_type.name.as_str()).chain(["merged"]) {
        add(format!("GraphSAGE, {edges}"), &|network| network.edges = edges.into());
    }
    for (name, aggregator) in [
        ("HetGNN", EdgeAggregator::Hetgnn),
        ("HetSAGE, concat", EdgeAggregator::Concat),
        ("HetSAGE, max", EdgeAggregator::Max),
        ("HetSAGE, mean", EdgeAggregator::Mean),
        ("HetSAGE, Neighbor-SIM", EdgeAggregator::NeighborSim),
    ] {
        add(name.into(), &|network| network.edge_aggregator = Some(aggregator));
    }
    add("Neighbor-SIM, max-pooled neighbours".into(), &|network| {
        network.neighbor_aggregator = Some(NeighbourAggregator::MaxPool)
    });
    for fanout in FANOUTS {
        add(format!("Neighbor-SIM, fan-out {fanout}"), &|network| network.fanout = Some(fanout));
    }

    let mut figures = Figures::default();
    for ((name, options), number) in variants.iter().zip(1..) {
        tracing::info!(variant = name, "fitting {number} of {}", variants.len());
        let fitted = dataset.fit(job, options)?;
        figures.add(name, dataset.evaluation_set.table_row(&fitted.answers));
        figures.add(name, [("pairs_per_second", Some(fitted.curve.pairs_per_second))]);
        if options.preset == Preset::Default {
            let by_embedding =
                dataset.evaluation_set.by_embedding(&fitted.view.relations, &fitted.embedder.embed(&dataset.known));
            figures.add("default, embedding alone", dataset.evaluation_set.table_row(&by_embedding));
            dataset
                .evaluation_set
                .baselines(&fitted.view)
                .iter()
                .for_each(|(name, answers)| figures.add(name, dataset.evaluation_set.table_row(answers)));
        }
    }
    Ok(figures)
}
