//! The link model. Products are named by their position in `products`. It holds nothing about any shopper.

use serde::{Deserialize, Serialize};

use super::Ranker;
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
    Ranker { tables: Box<ItemTables>, ranker: Ranker, intercepts: Intercepts },
    /// As published: the logit is a learned shopper vector times the product's, plus a constant.
    DotProduct { vectors: Matrix, average_shopper: Vec<f32>, intercept: f32 },
}

/// What is added to the logit of a product that is new to the shopper, and of one that they bought before.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Intercepts {
    pub new: f32,
    pub repeat: f32,
}

impl Intercepts {
    pub fn of(self, is_repeat: bool) -> f32 {
        if is_repeat { self.repeat } else { self.new }
    }
}

/// What all shoppers' orders say of each product. Every table has a last, blank row for products newer than the model.
#[derive(Default, Serialize, Deserialize)]
pub struct ItemTables {
    /// `None` for a log without dates, in which age is counted in orders.
    pub clock: Option<Clock>,
    pub facts: Vec<ItemFacts>,
    /// The item features, which the trainer computes: a name for each column, and a row for each product.
    pub feature_names: Vec<String>,
    pub features: Matrix,
    /// The logarithm of how many shoppers lately tried each product, against the average product.
    pub trends: Vec<f32>,
    pub neighbours: ItemNeighbours,
    /// Factors of the purchase matrix, the strongest first.
    pub factors: Matrix,
    /// GraphSAGE's vectors. A shopper is the mean of their products' context embeddings, and a product's score is
    /// that times its target embedding.
    pub context_embeddings: Matrix,
    pub target_embeddings: Matrix,
    pub titles: Matrix,
    /// The title vector of an average purchase.
    pub average_title: Vec<f32>,
    /// The products with the highest trends, best first.
    pub trending: Vec<u32>,
}

/// Each product's nearest in four senses, with their closeness.
#[derive(Default, Serialize, Deserialize)]
pub struct ItemNeighbours {
    /// The same shoppers buy them.
    pub by_user: Rows<(u32, f32)>,
    pub by_basket: Rows<(u32, f32)>,
    /// They come in the order before.
    pub by_sequence: Rows<(u32, f32)>,
    pub by_content: Rows<(u32, f32)>,
}

impl ItemNeighbours {
    pub fn all(&self) -> [&Rows<(u32, f32)>; 4] {
        [&self.by_user, &self.by_basket, &self.by_sequence, &self.by_content]
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Clock {
    /// When the log ended, in seconds since 1970. Answers depend on this and never on the wall clock.
    pub now: i64,
    /// The unit of age, in seconds.
    pub period: f32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ItemFacts {
    pub category: Option<u32>,
    /// The category's share of all purchases.
    pub category_share: f32,
    pub log_price: Option<f32>,
}
