//! The link model. Products are named by their position in `products`. It holds nothing about any shopper.

use serde::{Deserialize, Serialize};

use super::Mlp;
use crate::{Matrix, ProductId, Rows};

#[derive(Serialize, Deserialize)]
pub struct LinkModel {
    /// Ascending.
    pub products: Vec<ProductId>,
    pub scorer: LinkScorer,
}

#[derive(Serialize, Deserialize)]
pub enum LinkScorer {
    /// The default: features of the shopper's live history and of the product, into a calibrated ranker.
    Ranker {
        tables: Box<ProductTables>,
        mlp: Mlp,
        /// What is added to the logit of a product that is new to the shopper, and of one that they bought before.
        intercepts: [f32; 2],
    },
    /// As published: the logit is a learned shopper vector times the product's, plus a constant.
    Product { vectors: Matrix, average_shopper: Vec<f32>, intercept: f32 },
}

/// What all shoppers' orders say of each product. Every table has a last, blank row for products newer than the model.
#[derive(Default, Serialize, Deserialize)]
pub struct ProductTables {
    /// `None` for a log without dates, in which age is counted in orders.
    pub clock: Option<Clock>,
    pub facts: Vec<ProductFacts>,
    /// Each product's popularity in several senses, ready for the ranker.
    pub statistics: Matrix,
    /// Products that the same shoppers buy, that share baskets, that come in the order before, and with like titles.
    pub neighbours: [Rows<(u32, f32)>; 4],
    /// Factors of the purchase matrix, the strongest first.
    pub factors: Matrix,
    /// GraphSAGE's vectors: what a product says of its buyer, and what it asks of one.
    pub tastes: Matrix,
    pub appeals: Matrix,
    pub titles: Matrix,
    /// The title vector of an average purchase.
    pub average_title: Vec<f32>,
    /// The products that most shoppers lately tried, best first.
    pub trending: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Clock {
    /// When the log ended, in seconds since 1970. Answers depend on this and never on the wall clock.
    pub now: i64,
    /// The unit of age, in seconds.
    pub period: f32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ProductFacts {
    pub category: Option<u32>,
    /// The category's share of all purchases.
    pub category_share: f32,
    pub log_price: Option<f32>,
}
