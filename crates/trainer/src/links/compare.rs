//! The paper's table and its study of depth, width and heads, on each shopper's last order.

use anyhow::{Context, Result};

use super::{
    catalog::CatalogFeatures,
    evaluate::{LinkEvaluationSet, Method, Popular},
    order_log::OrderLog,
    published::PaperDataset,
    ranker::FULL_BUDGET,
    train::fit,
};
use crate::{Figures, Job, Preset, TrainOptions, options::NetworkOptions};

const TOO_FEW: &str = "there is nothing to compare on: it needs shoppers with four orders or more. Import some";

pub fn compare(job: &Job, options: &TrainOptions) -> Result<Figures> {
    tch::manual_seed(options.seed as i64);
    let (split, catalog) = (OrderLog::new(job.snapshot.histories().1).without_last_orders(1), CatalogFeatures::of(job));
    let dataset = PaperDataset::new(job, &catalog, &split.before).context(TOO_FEW)?;
    let evaluation_set = LinkEvaluationSet::new(&split, job.products());
    let mut figures = Figures::default();
    let mut add = |name: &str, method: &dyn Method| {
        let results = evaluation_set.evaluate(method);
        figures.add(name, results.classification().into_iter().chain(results.ranking()));
        tracing::info!(method = name, "measured");
    };

    let default = fit(job, &catalog, &split.before, FULL_BUDGET, &options.varied(Preset::Default, |_| {}))?;
    add("default", &default.context(TOO_FEW)?.served(job));
    add("buy again", &Popular::new(&split.before, job.products(), true));
    add("popularity", &Popular::new(&split.before, job.products(), false));
    add("matrix factorisation", &dataset.factorisation(options)?.served(job));
    add("node2vec and MLP", &dataset.node2vec_with_mlp(options)?);

    let mut network = |name: &str, change: &dyn Fn(&mut NetworkOptions)| {
        add(name, &dataset.graph_network(&options.varied(Preset::Paper, change))?.served(job));
        anyhow::Ok(())
    };
    let set_width =
        |network: &mut NetworkOptions, width| (network.hidden, network.dimensions) = (Some(width), Some(width));
    network("GraphSAGE", &|_| {})?;
    network("GraphSAGE, no node2vec", &|network| network.no_node2vec = true)?;
    network("GraphSAGE, id embeddings", &|network| network.id_embeddings = true)?;
    network("GraphSAGE, 3 layers", &|network| network.depth = Some(3))?;
    for width in [128, 512] {
        network(&format!("GraphSAGE, width {width}"), &|network| set_width(network, width))?;
    }
    for (heads, width) in [(4, 512), (4, 256), (4, 128), (1, 128), (2, 128), (8, 128)] {
        network(&format!("GATv2, width {width}, heads {heads}"), &|network| {
            network.heads = Some(heads);
            set_width(network, width);
        })?;
    }
    Ok(figures)
}
