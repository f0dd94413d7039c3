//! All that shoppers and the shop have said about pairs of products: the typed graph, and the labels.

use std::collections::BTreeMap;

use itertools::Itertools;
use standin_cli::Stage;
use standin_core::{
    Adjacency, Rows, Snapshot, Votes,
    graph::{
        CART_TO_PURCHASE, CO_PURCHASE, CO_VIEW, EdgeType, PURCHASE_FROM_VIEW, ProductGraph, SWITCH, VIEW_TO_PURCHASE,
    },
    model::Relations,
};
use standin_engine::math::keep_best;

use super::{
    groups::NamedProducts,
    split::{HashSplit, Part},
};
use crate::mining::{Neighbours, mine, switches};

/// A product keeps this many of its imported edges of a type, the heaviest.
const MAX_IMPORTED: usize = 200;
/// The pair features read this many of a product's neighbours of each kind, which bounds a query's cost.
const MAX_RELATED: usize = 400;
/// A mined pair is a label only if it is this close to the product's best by views. Weaker ones are mostly products
/// that were looked at for the same basket.
const MIN_SHARE_OF_BEST: f32 = 0.5;

/// Most such pairs are chance, so only the default preset's network reads them, and weighs them itself.
pub const WEAK_TYPES: [&str; 2] = [SWITCH, CART_TO_PURCHASE];

pub struct Interactions {
    pub products: usize,
    pub graph: ProductGraph,
    /// Substitute pairs, both ways: the declared ones, and those that the label rule finds.
    pub labels: Adjacency,
    pub declared: Adjacency,
}

impl Interactions {
    pub fn of(snapshot: &Snapshot) -> Self {
        let _stage = Stage::start("Mining edges");
        let products = snapshot.products.len();
        let mined = mine(&snapshot.activity, products);
        let switches = switches(&snapshot.histories().1, products);
        let ends = |edges: &Neighbours| edges.entries().map(|(from, &(to, _))| (from, to)).collect_vec();
        let mut pairs = BTreeMap::from(
            [
                (CO_VIEW, &mined.co_view),
                (CO_PURCHASE, &mined.co_purchase),
                (VIEW_TO_PURCHASE, &mined.view_to_purchase),
                (CART_TO_PURCHASE, &mined.cart_to_purchase),
                (SWITCH, &switches),
            ]
            .map(|(name, edges)| (name, ends(edges))),
        );
        let mut strong_views = Vec::new();
        for (from, edges) in (0..).zip(mined.co_view.iter()) {
            strong_views.extend(
                edges.iter().filter(|edge| edge.1 >= MIN_SHARE_OF_BEST * edges[0].1).map(|edge| (from, edge.0)),
            );
        }
        for imported in &snapshot.edges {
            let heaviest = heaviest(products, &imported.edges);
            if imported.edge_type == CO_VIEW {
                strong_views.extend(heaviest.iter().flat_map(|&(a, b)| [(a, b), (b, a)]));
            }
            pairs.entry(&imported.edge_type).or_default().extend(heaviest);
        }
        let named = NamedProducts::new(&snapshot.products);
        pairs.values_mut().chain([&mut strong_views]).for_each(|pairs| *pairs = named.all_pairs(pairs.drain(..)));
        let backwards = pairs[VIEW_TO_PURCHASE].iter().map(|&(viewed, bought)| (bought, viewed)).collect_vec();
        pairs.entry(PURCHASE_FROM_VIEW).or_default().extend(backwards);

        let edge_type = |(name, pairs): (&str, Vec<(u32, u32)>)| {
            let build =
                if [CO_VIEW, CO_PURCHASE].contains(&name) { Adjacency::both_ways } else { Adjacency::from_pairs };
            EdgeType { name: name.to_owned(), edges: build(products, pairs.iter().copied()) }
        };
        let graph =
            ProductGraph { types: pairs.into_iter().filter(|(_, pairs)| !pairs.is_empty()).map(edge_type).collect() };
        let declared =
            Adjacency::both_ways(products, named.all_pairs(snapshot.substitutes.iter().copied()).into_iter());
        let found = apply_label_rule(&graph, &Adjacency::from_pairs(products, strong_views.into_iter()));
        let labels = Adjacency::both_ways(products, found.into_iter().chain(declared.pairs()));
        Self { products, graph, labels, declared }
    }

    /// As if nothing were known of a part's substitutes and products. Other pairs keep their edges: unlinked, they
    /// would look just like hidden substitutes, and count as wrong answers.
    pub(super) fn without(&self, split: &HashSplit, part: Part) -> Self {
        let keep =
            |a, b| !(split.hides_pair(part, a, b) && (split.hides_either(part, a, b) || self.labels.contains(a, b)));
        let [labels, declared] = [&self.labels, &self.declared].map(|pairs| pairs.filtered(keep));
        Self { products: self.products, graph: self.graph.filtered(keep), labels, declared }
    }

    pub fn relations(&self) -> Relations {
        // Without co-views, a shop's own edge types are the best sign of likeness that there is.
        let has_co_views = self.graph.edges(CO_VIEW).is_some();
        let is_view = |edge_type: &&EdgeType| {
            if has_co_views { edge_type.name == CO_VIEW } else { edge_type.name != CO_PURCHASE }
        };
        let (views, others): (Vec<_>, Vec<_>) = self
            .graph
            .types
            .iter()
            .filter(|of| of.name != PURCHASE_FROM_VIEW && !WEAK_TYPES.contains(&&*of.name))
            .partition(is_view);
        let merged =
            |types: Vec<&EdgeType>| Adjacency::both_ways(self.products, types.iter().flat_map(|of| of.edges.pairs()));
        let kinds = [&self.labels, &merged(views), &merged(others)];
        let mut rows = Rows::default();
        for (product, (position, kind)) in itertools::iproduct!(0..self.products as u32, kinds.iter().enumerate()) {
            let own = kind[product]
                .iter()
                .copied()
                .filter(|&other| !kinds[..position].iter().any(|stronger| stronger.contains(product, other)));
            rows.push(own.step_by(kind[product].len().div_ceil(MAX_RELATED).max(1)));
        }
        Relations(rows)
    }

    pub fn viewed_complements(&self) -> Adjacency {
        let both = self.graph.edges(CO_VIEW).zip(self.graph.edges(CO_PURCHASE));
        let pairs =
            both.into_iter().flat_map(|(viewed, bought)| viewed.pairs().filter(|&(a, b)| bought.contains(a, b)));
        Adjacency::from_pairs(self.products, pairs)
    }

    /// For a report. An edge that holds both ways counts once.
    pub fn counts(&self) -> impl Iterator<Item = (String, usize)> {
        let count = |name: &str| {
            self.graph.edges(name).map_or(0, |edges| edges.values().len())
                / if [CO_VIEW, CO_PURCHASE].contains(&name) { 2 } else { 1 }
        };
        let names = [CO_VIEW, CO_PURCHASE, VIEW_TO_PURCHASE]
            .into_iter()
            .chain(self.graph.types.iter().map(|of| of.name.as_str()));
        let edges = names
            .unique()
            .filter(|&name| name != PURCHASE_FROM_VIEW)
            .map(move |name| (format!("{name}_edges"), count(name)));
        edges.chain([("labels".to_owned(), self.labels.values().len() / 2)])
    }
}

/// For each product, the votes on what was offered for it. Those on a group and on its variants add up.
pub fn votes(snapshot: &Snapshot) -> Rows<(u32, Votes)> {
    let (named, mut sums) = (NamedProducts::new(&snapshot.products), BTreeMap::<_, Votes>::new());
    for &(query, offer, votes) in &snapshot.votes {
        for pair in named.pairs((query, offer)) {
            let sum = sums.entry(pair).or_default();
            *sum = Votes { accepted: sum.accepted + votes.accepted, rejected: sum.rejected + votes.rejected };
        }
    }
    Rows::grouped(snapshot.products.len(), sums.iter().map(|(&(query, offer), &votes)| (query, (offer, votes))))
}

fn heaviest(products: usize, edges: &[(u32, u32, f32)]) -> Vec<(u32, u32)> {
    let by_source = Rows::grouped(
        products,
        edges.iter().filter(|edge| edge.0 != edge.1).map(|&(source, target, weight)| (source, (target, weight))),
    );
    let kept = |(source, targets): (u32, &[(u32, f32)])| {
        let mut targets = targets.to_vec();
        keep_best(&mut targets, MAX_IMPORTED);
        targets.into_iter().map(move |(target, _)| (source, target))
    };
    (0..).zip(by_source.iter()).flat_map(kept).collect()
}

/// (co-view ∩ view-to-purchase) − co-purchase, or co-view − co-purchase where hardly any purchase follows a view.
fn apply_label_rule(graph: &ProductGraph, views: &Adjacency) -> Vec<(u32, u32)> {
    let not_bought_together = views
        .pairs()
        .filter(|&(a, b)| graph.edges(CO_PURCHASE).is_none_or(|bought| !bought.contains(a, b)))
        .collect_vec();
    let leads_to_purchase =
        |&(a, b): &(u32, u32)| graph.edges(VIEW_TO_PURCHASE).is_some_and(|edges| edges.contains(a, b));
    let confirmed = not_bought_together.iter().copied().filter(leads_to_purchase).collect_vec();
    if confirmed.len() * 20 > not_bought_together.len() { confirmed } else { not_bought_together }
}

#[cfg(test)]
mod tests {
    use standin_core::{ImportedEdges, Product};

    use super::*;

    fn labels(edges: &[(&str, &[(u32, u32)])]) -> Vec<(u32, u32)> {
        let imported = |(name, pairs): &(&str, &[(u32, u32)])| ImportedEdges {
            edge_type: (*name).into(),
            edges: pairs.iter().map(|&(a, b)| (a, b, 1.0)).collect(),
        };
        let (products, edges) = (vec![Product::default(); 6], edges.iter().map(imported).collect());
        let snapshot = Snapshot { products, edges, substitutes: vec![(5, 4)], ..Snapshot::default() };
        Interactions::of(&snapshot).labels.pairs().filter(|(a, b)| a < b).collect()
    }

    #[test]
    fn the_label_rule_uses_purchases_after_views_where_there_are_any() {
        let (views, baskets) = ((CO_VIEW, &[(0, 1), (0, 2), (0, 3)][..]), (CO_PURCHASE, &[(3, 0)][..]));
        assert_eq!(labels(&[views, baskets]), [(0, 1), (0, 2), (4, 5)]);
        assert_eq!(labels(&[views, baskets, (VIEW_TO_PURCHASE, &[(1, 0), (0, 3)])]), [(0, 1), (4, 5)]);
    }
}
