//! One query's candidates, with their features.

use itertools::{Itertools, izip};

use super::{
    Evidence, FeatureSource, PairFeatures, Signals,
    features::{self, QueryProduct},
    metapaths::{self, Metapaths},
    profiles::per_neighbour,
    retrieval,
    signals::{PairContext, has_word_pairs},
};

/// The strongest direct link between the query and a candidate.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    Known,
    Viewed,
    ViewedAndBought,
    Bought,
}

pub struct Candidates {
    pub(super) query: u32,
    /// The unlinked ones first, the likeliest of them first.
    pub products: Vec<u32>,
    pub unlinked: usize,
    pub(super) links: Vec<Option<Link>>,
    pub features: Vec<PairFeatures>,
    pub signals: Vec<(Evidence, Signals)>,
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
        let links = products.iter().map(|&product| link(source, query, product, reached.get(product))).collect_vec();
        let signals = izip!(&products, &features, &links);
        let signals = signals.map(|(&product, row, &link)| signals_of(source, [query, product], row, link)).collect();
        Self { query, products, unlinked, links, features, signals }
    }

    pub fn is_linked(&self, position: usize) -> bool {
        self.links[position].is_some()
    }
}

fn signals_of(source: &FeatureSource, pair: [u32; 2], row: &PairFeatures, link: Option<Link>) -> (Evidence, Signals) {
    let (content, similarity) = (source.content, &row.absolute.similarity);
    let evidence = if similarity.title != 0.0 || similarity.picture != 0.0 {
        Evidence::Full
    } else if pair.iter().all(|&product| !(content.words[product].is_empty() && content.categories[product].is_empty()))
    {
        Evidence::NoEncoder
    } else {
        Evidence::NoContent
    };
    let [per_query_link, per_candidate_link] = pair.map(|product| per_neighbour(source.relations.all(product)));
    let context = PairContext {
        has_word_pairs: has_word_pairs(content),
        has_categories: pair.iter().all(|&product| !content.categories[product].is_empty()),
        has_prices: pair.iter().all(|&product| content.facts[product as usize].price.is_some()),
        link,
        per_query_link,
        per_candidate_link,
    };
    (evidence, Signals::of(row, context))
}

fn link(source: &FeatureSource, query: u32, product: u32, paths: &Metapaths) -> Option<Link> {
    if paths.is_linked == 0.0 {
        None
    } else if paths.known > 0.0 {
        Some(Link::Known)
    } else if paths.is_viewed > 0.0 {
        Some(if source.viewed_complements.contains(query, product) { Link::ViewedAndBought } else { Link::Viewed })
    } else {
        Some(Link::Bought)
    }
}
