//! The graph of shoppers and the products that they bought, with the paper's features and edge weights.

use itertools::Itertools;
use standin_core::{Adjacency, History, Matrix, Rows, SECONDS_PER_DAY};
use tch::Tensor;

use crate::{
    Job,
    gnn::DeviceGraph,
    links::{catalog::CatalogFeatures, order_log::OrderLog},
    tensors::from_matrix,
};

const SHOPPER_FEATURES: usize = 22;

pub struct ShopGraph {
    pub edges: Adjacency,
    pub on_device: DeviceGraph,
    /// `[nodes, width]`. Shoppers and products fill different columns, so one layer projects each kind its own way.
    pub features: Tensor,
}

impl ShopGraph {
    pub fn new(job: &Job, catalog: &CatalogFeatures, log: &OrderLog) -> Self {
        let (shoppers, products) = (log.histories.len(), job.products());
        // An edge weighs the share of the shopper's orders that had the product.
        let of_shopper = |history: &History| {
            let counted = history.orders.values().iter().sorted_unstable().dedup_with_count();
            counted
                .map(|(count, &product)| (shoppers as u32 + product, count as f32 / history.len() as f32))
                .collect_vec()
        };
        let bought: Rows<_> = log.histories.iter().map(of_shopper).collect();
        let both_ways = bought
            .entries()
            .flat_map(|(shopper, &(product, weight))| [(shopper, (product, weight)), (product, (shopper, weight))]);
        let weighted = Rows::grouped(shoppers + products, both_ways);
        let edges: Adjacency = weighted.iter().map(|row| row.iter().map(|edge| edge.0)).collect();
        let weights = weighted.values().iter().map(|edge| edge.1).collect_vec();

        let summaries = Matrix::new(
            SHOPPER_FEATURES,
            log.histories.iter().flat_map(|history| describe(history, catalog)).collect(),
        );
        let degrees = edges.iter().skip(shoppers).map(|buyers| (buyers.len() as f32).ln_1p()).collect_vec();
        let titles = from_matrix(&catalog.titles, catalog.rows, job.device).narrow(0, 0, products as i64);
        let of_products = Tensor::cat(&[titles, Tensor::from_slice(&degrees).to(job.device).view([-1, 1])], 1);
        let features = Tensor::block_diag(&[from_matrix(&summaries, shoppers, job.device) / 8.0, of_products]);
        Self { on_device: DeviceGraph::new(edges.len(), &[&edges], job.device).with_weights(&weights), edges, features }
    }
}

/// Frequency, recency and money, as logarithms. What the log lacks, such as dates or prices, is zero.
fn describe(history: &History, catalog: &CatalogFeatures) -> [f32; SHOPPER_FEATURES] {
    let summary = |values: Vec<f32>| {
        let mean = values.iter().sum::<f32>() / values.len().max(1) as f32;
        let spread =
            (values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len().max(1) as f32).sqrt();
        let (least, most) = values.iter().copied().minmax().into_option().unwrap_or_default();
        [mean, spread, least, most, values.last().copied().unwrap_or(0.0), values.iter().sum()]
    };
    let price = |product: &u32| catalog.facts[*product as usize].log_price.map_or(0.0, f32::exp);
    let sizes = summary(history.orders.iter().map(|order| order.len() as f32).collect());
    let spending = summary(history.orders.iter().map(|order| order.iter().map(price).sum()).collect());
    let gaps = summary(
        history
            .times
            .iter()
            .flatten()
            .tuple_windows()
            .map(|(a, b)| (b - a).max(0) as f32 / SECONDS_PER_DAY as f32)
            .collect(),
    );
    let products = history.products();
    let categories = products.iter().filter_map(|&product| catalog.facts[product as usize].category).unique().count();
    let lines_per_product = history.orders.values().len() as f32 / products.len().max(1) as f32;
    let counts = [history.len() as f32, products.len() as f32, categories as f32, lines_per_product];
    let all = [&sizes[..], &spending, &gaps, &counts].concat();
    std::array::from_fn(|at| all[at].ln_1p())
}
