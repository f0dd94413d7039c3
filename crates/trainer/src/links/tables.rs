//! What a log says of each product, in the tables that the engine reads.

use anyhow::Result;
use itertools::Itertools;
use standin_cli::Stage;
use standin_core::{
    Matrix, Rows,
    model::{ItemFacts, ItemNeighbours, ItemTables},
};
use standin_engine::{
    features::Features,
    math::{add_scaled, keep_best},
};

use super::{
    catalog::CatalogFeatures,
    factors, graphsage,
    item_features::{self, ItemFeatures},
    neighbours,
    order_log::OrderLog,
    purchases,
};
use crate::{Job, TrainOptions, fit::Curve};

const TRENDING: usize = 300;

pub fn build(
    job: &Job,
    catalog: &CatalogFeatures,
    log: &OrderLog,
    options: &TrainOptions,
) -> Result<(ItemTables, Curve)> {
    let stage = Stage::start("Summing up purchases");
    let (purchases, sales) = purchases::count(log, catalog.rows);
    let all_lines = sales.iter().map(|sales| sales.lines).sum::<f32>().max(1.0);
    let mut category_lines = vec![0.0; catalog.categories];
    let mut average_title = vec![0.0; catalog.titles.width()];
    for (product, (facts, sales)) in (0..).zip(catalog.facts.iter().zip(&sales)) {
        if let Some(category) = facts.category {
            category_lines[category as usize] += sales.lines;
        }
        add_scaled(&mut average_title, &catalog.titles[product], sales.lines / all_lines);
    }
    let with_share = |&facts: &ItemFacts| ItemFacts {
        category_share: facts.category.map_or(0.0, |at| category_lines[at as usize] / all_lines),
        ..facts
    };

    let features = item_features::of_all(&sales, catalog);
    let trends = features.iter().map(|item| item.trend).collect_vec();
    let mut trending = (0..).zip(trends[..catalog.rows - 1].iter().copied()).collect();
    keep_best(&mut trending, TRENDING);
    let [by_user, by_basket, by_sequence] = neighbours::tables(log, &purchases, catalog.rows);
    let factors = factors::of(&purchases, &sales.iter().map(|sales| sales.buyers).collect_vec());
    drop(stage);
    let data = graphsage::TrainingData { purchases: &purchases, neighbours: &by_user, factors: &factors };
    let embeddings = graphsage::train(job, catalog, data, options)?;
    let tables = ItemTables {
        clock: log.clock,
        facts: catalog.facts.iter().map(with_share).collect(),
        feature_names: ItemFeatures::names(""),
        features: Matrix::new(ItemFeatures::WIDTH, features.iter().flat_map(Features::values).copied().collect()),
        trends,
        neighbours: ItemNeighbours {
            by_user: with_mean_of_one(&by_user),
            by_basket: with_mean_of_one(&by_basket),
            by_sequence: with_mean_of_one(&by_sequence),
            by_content: with_mean_of_one(&catalog.similar),
        },
        factors,
        context_embeddings: embeddings.context,
        target_embeddings: embeddings.target,
        titles: catalog.titles.clone(),
        average_title,
        trending: trending.into_iter().map(|(product, _)| product).collect(),
    };
    Ok((tables, embeddings.curve))
}

fn with_mean_of_one(table: &Rows<(u32, f32)>) -> Rows<(u32, f32)> {
    let mean = crate::figures::mean(table.values().iter().map(|entry| entry.1.into())).unwrap_or(1.0).max(1e-12) as f32;
    table.iter().map(|row| row.iter().map(|&(other, closeness)| (other, closeness / mean))).collect()
}
