//! Short walks from a query product along metapaths, through the graph and the content neighbours. They propose
//! candidates, and give the ranker its counts of paths.

use super::{FeatureSource, profiles::per_neighbour};
use crate::{SparseAccumulator, features, prefetch::prefetch};

features! {
    /// The weight with which each metapath leads from the query to one product.
    pub struct Metapaths {
        /// One step along a relation, divided by the degree of the product reached.
        known: f32,
        viewed: f32,
        bought: f32,
        /// One step to a content neighbour.
        similar: f32,
        /// One step, undivided.
        is_viewed: f32,
        is_linked: f32,
        /// Two steps, each divided by a degree.
        viewed_twice: f32,
        similar_then_viewed: f32,
        linked_twice: f32,
        known_twice: f32,
        similar_twice: f32,
        similar_then_bought: f32,
    }
}

pub(super) type Reached = SparseAccumulator<Metapaths>;

/// The two-step weights still lack the division of [`divide_by_end_degrees`].
pub(super) fn walk(source: &FeatureSource, query: u32) -> Reached {
    let FeatureSource { relations, content, profiles, .. } = source;
    relations.all(query).iter().for_each(|&middle| prefetch(relations.all(middle)));
    for &(middle, _) in &content.similar[query] {
        prefetch(relations.all(middle));
        prefetch(&content.similar[middle]);
        prefetch(&profiles.each[middle as usize].content_scale);
    }

    let mut reached = Reached::new(content.facts.len());
    for &middle in relations.known(query) {
        reached.entry(middle).known += per_neighbour(relations.viewed(middle));
        let ends = relations.known(middle);
        spread(&mut reached, ends, per_neighbour(ends), |paths| &mut paths.known_twice);
    }
    for &middle in relations.only_viewed(query) {
        reached.entry(middle).viewed += per_neighbour(relations.viewed(middle));
    }
    for &middle in relations.only_bought(query) {
        reached.entry(middle).bought += per_neighbour(relations.all(middle));
    }
    for &middle in relations.viewed(query) {
        reached.entry(middle).is_viewed += 1.0;
        let ends = relations.viewed(middle);
        spread(&mut reached, ends, per_neighbour(ends), |paths| &mut paths.viewed_twice);
    }
    for &middle in relations.all(query) {
        reached.entry(middle).is_linked += 1.0;
        let ends = relations.all(middle);
        spread(&mut reached, ends, per_neighbour(ends), |paths| &mut paths.linked_twice);
    }
    for (middle, weight) in source.content_neighbours(query) {
        reached.entry(middle).similar += weight;
        spread(&mut reached, relations.viewed(middle), weight, |paths| &mut paths.similar_then_viewed);
        spread(&mut reached, relations.only_bought(middle), weight, |paths| &mut paths.similar_then_bought);
        for (end, onward) in source.content_neighbours(middle) {
            reached.entry(end).similar_twice += weight * onward;
        }
    }
    *reached.entry(query) = Metapaths::default();
    reached.entries().iter().for_each(|&(end, _)| prefetch(relations.offsets(end)));
    reached
}

#[inline]
fn spread(reached: &mut Reached, ends: &[u32], weight: f32, metapath: impl Fn(&mut Metapaths) -> &mut f32) {
    ends.iter().for_each(|&end| *metapath(reached.entry(end)) += weight);
}

/// Retrieval does without this, as it should favour popular products.
pub(super) fn divide_by_end_degrees(source: &FeatureSource, reached: &mut Reached) {
    let relations = source.relations;
    for (end, paths) in reached.entries_mut() {
        let (per_view, per_link) = (per_neighbour(relations.viewed(end)), per_neighbour(relations.all(end)));
        paths.viewed_twice *= per_view;
        paths.similar_then_viewed *= per_view;
        paths.linked_twice *= per_link;
        paths.similar_then_bought *= per_link;
        paths.known_twice *= per_neighbour(relations.known(end));
    }
}
