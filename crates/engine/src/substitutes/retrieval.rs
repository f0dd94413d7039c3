//! Chooses the products that are worth ranking for a query.

use super::{
    FeatureSource,
    metapaths::{Metapaths, Reached},
};
use crate::math::{collect_where, keep_best};

/// How many of the index's nearest a query considers.
pub const NEAREST_EMBEDDINGS: usize = 30;
/// How many products without a link to the query are ranked.
const CANDIDATES: usize = 72;
/// For a query that has no links and must borrow its neighbours' views, which point less surely.
const BORROWED_CANDIDATES: usize = 112;
/// The constant of reciprocal rank fusion.
const FIRST_RANK: usize = 20;

/// The products that have no link to the query, best first. The sources' rankings are fused by reciprocal rank.
pub(super) fn unlinked(source: &FeatureSource, query: u32, reached: &mut Reached, nearest: &[(u32, f32)]) -> Vec<u32> {
    nearest.iter().for_each(|&(product, _)| _ = reached.insert(product));
    let borrows = source.relations.all(query).is_empty()
        && source.content.similar[query].iter().any(|&(neighbour, _)| !source.relations.viewed(neighbour).is_empty());
    let rankings = [
        (1.0, &source.content.similar[query]),
        (0.7, nearest),
        (2.0, &best_by(reached, |paths| paths.viewed_twice)),
        (1.0, &best_by(reached, |paths| paths.linked_twice)),
        (1.0, &best_by(reached, |paths| paths.similar_then_viewed)),
        (0.6, &best_by(reached, |paths| paths.similar_twice)),
    ];
    let mut votes: Vec<(u32, f32)> = reached.entries().iter().map(|&(product, _)| (product, 0.0)).collect();
    for (weight, ranking) in rankings {
        let unlinked =
            ranking.iter().filter(|&&(product, _)| product != query && reached.get(product).is_linked == 0.0);
        for (position, rank) in unlinked.filter_map(|&(product, _)| reached.position(product)).zip(FIRST_RANK..) {
            votes[position].1 += weight / rank as f32;
        }
    }
    let mut best = collect_where(votes.into_iter().map(|(product, votes)| ((product, votes), votes > 0.0)));
    keep_best(&mut best, if borrows { BORROWED_CANDIDATES } else { CANDIDATES });
    best.into_iter().map(|(product, _)| product).collect()
}

fn best_by(reached: &Reached, weight: impl Fn(&Metapaths) -> f32) -> Vec<(u32, f32)> {
    let entry = |(product, paths): &(u32, Metapaths)| {
        ((*product, weight(paths)), (weight(paths) > 0.0) & (paths.is_linked == 0.0))
    };
    let mut ranking = collect_where(reached.entries().iter().map(entry));
    keep_best(&mut ranking, CANDIDATES);
    ranking
}

/// The query's direct neighbours. What is only bought with it is a complement, unless it is described like it.
pub(super) fn linked(source: &FeatureSource, query: u32, reached: &Reached) -> impl Iterator<Item = u32> {
    let bought = source.relations.only_bought(query).iter().filter(|&&product| reached.get(product).similar > 0.0);
    source.relations.viewed(query).iter().chain(bought).copied()
}
