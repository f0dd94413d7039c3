//! Figures of a finished model's own lists, with their linked pairs and votes. They need no labels.

use rayon::prelude::*;
use standin_core::{Adjacency, Product};
use standin_engine::{
    ModelRow,
    content::Description,
    math::keep_best,
    substitutes::{CONFIDENT_FROM, Ranked, SubstituteRanker},
};

use super::split::HashSplit;
use crate::figures::mean;

/// The row of a report's figures that holds these.
pub const SERVED: &str = "as served";
pub const CONFIDENT_SHARE: &str = "confident_share";
const MAX_QUERIES: usize = 1000;
const TOP: usize = 5;

/// `switches` lead from what shoppers dropped to what they took up.
pub fn figures(
    ranker: &SubstituteRanker,
    products: &[Product],
    switches: Option<&Adjacency>,
) -> [(&'static str, Option<f64>); 3] {
    let queries = HashSplit::new(products).sample(MAX_QUERIES);
    let top = |query: u32, list: Vec<Ranked<ModelRow>>| {
        let group = |product: u32| products[product as usize].group_id.as_ref();
        let is_other = |product| product != query && group(product).is_none_or(|id| Some(id) != group(query));
        let mut scored =
            list.iter().map(|entry| (entry.product.0, entry.score)).filter(|entry| is_other(entry.0)).collect();
        keep_best(&mut scored, TOP);
        scored
    };
    let of_query = |&query: &u32| {
        let list = top(query, ranker.ranked(ModelRow(query), |_| Vec::new()));
        let partners = switches.map(|edges| &edges[query]).filter(|partners| !partners.is_empty());
        let product = &products[query as usize];
        // As if it were posted anew without its category, so that nothing else gives that away.
        let same_category = product.category.as_ref().filter(|_| product.text().is_some()).and_then(|category| {
            let description = Description::new(&Product { category: None, ..product.clone() }, &ranker.model().content);
            let matches = ranker.described_like(&description, 10 * TOP).into_iter();
            let list = top(query, matches.map(|(row, _)| ranker.described_entry(&description, row)).collect());
            mean(list.iter().map(|entry| f64::from(products[entry.0 as usize].category.as_ref() == Some(category))))
        });
        [
            Some(f64::from(list.first().is_some_and(|first| first.1 >= CONFIDENT_FROM))),
            same_category,
            partners.map(|partners| f64::from(list.iter().any(|entry| partners.contains(&entry.0)))),
        ]
    };
    let rows: Vec<_> = queries.par_iter().map(of_query).collect();
    let column = |position: usize| mean(rows.iter().filter_map(|row| row[position]));
    [(CONFIDENT_SHARE, column(0)), ("hidden_category@5", column(1)), ("switch_found@5", column(2))]
}
