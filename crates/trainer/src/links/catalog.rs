//! What the catalog says of each product, as the link models read it.

use foldhash::HashMap;
use itertools::Itertools;
use standin_core::{Matrix, Rows, model::ItemFacts};
use standin_engine::content::neighbour_weight;

use crate::{Job, tensors::to_matrix};

const TITLE_WIDTH: i64 = 48;

/// It is the same for every temporal split. Like the tables, it has a last row for products newer than the model.
pub struct CatalogFeatures {
    pub rows: usize,
    pub titles: Matrix,
    pub facts: Vec<ItemFacts>,
    pub categories: usize,
    pub similar: Rows<(u32, f32)>,
}

impl CatalogFeatures {
    pub fn of(job: &Job) -> Self {
        let mut categories = HashMap::default();
        let facts = job.snapshot.products.iter().map(|product| {
            let next = categories.len() as u32;
            let category = product.category.as_ref().map(|path| *categories.entry(path).or_insert(next));
            ItemFacts {
                category,
                category_share: 0.0,
                log_price: product.price.filter(|&price| price > 0.0).map(|price| price.ln() as f32),
            }
        });
        let facts = facts.chain([ItemFacts::default()]).collect_vec();
        let similar = job
            .content()
            .similar
            .iter()
            .chain([&[][..]])
            .map(|row| row.iter().map(|&(other, similarity)| (other, neighbour_weight(similarity))));
        let titles = to_matrix(&job.narrow_titles(TITLE_WIDTH).constant_pad_nd([0, 0, 0, 1]));
        Self { rows: facts.len(), titles, facts, categories: categories.len(), similar: similar.collect() }
    }
}
