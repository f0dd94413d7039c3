//! One query's candidates, with their features.

use super::{
    FeatureSource, PairFeatures,
    features::{self, QueryProduct},
    metapaths::{self, Metapaths},
    retrieval,
};

/// The strongest direct link between the query and a candidate.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    Known,
    Viewed,
    Bought,
}

pub struct Candidates {
    pub(super) query: u32,
    /// The unlinked ones first, the likeliest of them first.
    pub products: Vec<u32>,
    pub unlinked: usize,
    pub(super) links: Vec<Option<Link>>,
    pub features: Vec<PairFeatures>,
}

impl Candidates {
    /// `nearest` are the query's nearest by embedding.
    pub fn new(source: &FeatureSource, query: u32, nearest: &[(u32, f32)]) -> Self {
        Self::with_more(source, query, nearest, |_| Vec::new())
    }

    /// `more` is given the retrieved products, and may name others. They do not change the features of the first.
    pub fn with_more(
        source: &FeatureSource,
        query: u32,
        nearest: &[(u32, f32)],
        more: impl FnOnce(&[u32]) -> Vec<u32>,
    ) -> Self {
        let mut reached = metapaths::walk(source, query);
        let mut products = retrieval::unlinked(source, query, &mut reached, nearest);
        let unlinked = products.len();
        products.extend(retrieval::linked(source, query, &reached));
        products.extend(more(&products));
        metapaths::divide_by_end_degrees(source, &mut reached);
        let features = features::rows(&QueryProduct::new(source, query, &reached), &products, unlinked);
        let links = products.iter().map(|&product| link(reached.get(product))).collect();
        Self { query, products, unlinked, links, features }
    }
}

fn link(paths: &Metapaths) -> Option<Link> {
    if paths.is_linked == 0.0 {
        None
    } else if paths.known > 0.0 {
        Some(Link::Known)
    } else if paths.is_viewed > 0.0 {
        Some(Link::Viewed)
    } else {
        Some(Link::Bought)
    }
}
