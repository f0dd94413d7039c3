//! The paper's table and its fan-out study, on the shop's own held-out pairs.

use anyhow::{Result, ensure};

use super::Study;
use crate::{
    Figures, Job, Preset, TrainOptions,
    gnn::{EdgeAggregator, NeighbourAggregator},
    options::NetworkOptions,
};

const FANOUTS: [i64; 4] = [1, 2, 5, 20];

pub fn compare(job: &Job, options: &TrainOptions) -> Result<Figures> {
    let study = Study::new(job);
    let can_compare = !study.exam.is_empty() && study.obstacle(job, Preset::Paper).is_none();
    ensure!(can_compare, "there is nothing to compare on: it needs known substitutes, or views. Import some");

    let mut variants = vec![("default".to_owned(), options.varied(Preset::Default, |_| {}))];
    let mut add = |name: String, change: &dyn Fn(&mut NetworkOptions)| {
        variants.push((name, options.varied(Preset::Paper, change)))
    };
    add("no graph".into(), &|network| network.edges = "none".into());
    for edges in study.known.graph.types.iter().map(|edge_type| edge_type.name.as_str()).chain(["merged"]) {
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
        eprintln!("{number} of {}: {name}", variants.len());
        let fitted = study.fit(job, options)?;
        figures.add(name, study.exam.table_row(&fitted.answers));
        figures.add(name, [("pairs_per_second", Some(fitted.curve.pairs_per_second))]);
        if options.preset == Preset::Default {
            let by_embedding = study.exam.by_embedding(&fitted.view.relations, &fitted.embedder.embed(&study.known));
            figures.add("default, embedding alone", study.exam.table_row(&by_embedding));
            study
                .exam
                .baselines(&fitted.view)
                .iter()
                .for_each(|(name, answers)| figures.add(name, study.exam.table_row(answers)));
        }
    }
    Ok(figures)
}
