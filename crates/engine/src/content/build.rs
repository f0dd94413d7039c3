//! Turns a catalog into [`Content`], with each product's nearest neighbours.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use standin_core::{
    Matrix, PackContents, Product, Rows,
    model::{Content, Facts, QuantisedVectors, VectorIndex},
};

use super::{
    Comparison, Description, WordIndex,
    description::price_of,
    kinds, shingles,
    terms::{self, Terms},
};
use crate::{
    index,
    math::{keep_best, quantise},
};

const NEIGHBOURS: usize = 30;
/// How many products each kind of search proposes as neighbours.
const PROPOSALS: usize = 50;

/// `titles` and `pictures` hold a unit vector or zeros for each product, or have no width.
pub fn build(products: &[Product], titles: &Matrix, pictures: &Matrix) -> Content {
    let mut all_terms: Vec<_> = products.par_iter().map(Terms::of).collect();
    let mut content = Content::default();
    for term in all_terms.iter().flat_map(|terms| terms.all().sorted_unstable().dedup()) {
        *content.vocabulary.entry(term.clone()).or_default() += 1.0;
    }
    content.vocabulary.values_mut().for_each(|count| *count = terms::inverse_frequency(products.len(), *count as u32));

    // A group is known by its first product.
    let mut groups = HashMap::default();
    let kind_words = kinds::kind_words(products, &all_terms);
    let facts = |((product, terms), position): ((&Product, &Terms), u32)| Facts {
        brand: terms.brand.as_ref().map(|brand| terms::look_up(&content, brand).0),
        kind_word: kind_words[position as usize].map(|word| terms::look_up(&content, word).0),
        group: product.group_id.clone().map(|group_id| *groups.entry(group_id).or_insert(position)),
        price: price_of(product),
        size: product.size.as_deref().and_then(|cell| PackContents::of_cell(cell).size()),
    };
    content.facts = products.iter().zip(&all_terms).zip(0..).map(facts).collect();
    // Without a category, only that word keeps a teapot from the plates of its design, so it counts twice.
    for (terms, facts) in all_terms.iter_mut().zip(&content.facts).filter(|(terms, _)| terms.categories.is_empty()) {
        terms.words.extend(
            facts.kind_word.and_then(|term| content.vocabulary.get_index(term as usize)).map(|(word, _)| word.clone()),
        );
    }
    content.words = rows(&all_terms, |terms| terms::vector(&content, &terms.words));
    content.categories = rows(&all_terms, |terms| terms::vector(&content, &terms.categories));
    content.trigrams = shingles::weighted(rows(&all_terms, |terms| terms.trigrams.clone()));
    content.word_pairs = shingles::weighted(rows(&all_terms, |terms| terms.word_pairs.clone()));
    drop(all_terms);
    [content.titles, content.pictures] = [titles, pictures].map(|vectors| quantise(vectors.width(), vectors.iter()));
    content.similar = neighbours(&content, titles, pictures);
    content
}

fn rows<T: Send>(all_terms: &[Terms], row: impl Fn(&Terms) -> Vec<T> + Send + Sync) -> Rows<T> {
    all_terms.par_iter().map(row).collect::<Vec<_>>().into_iter().collect()
}

/// An index over some products' vectors.
struct VectorSearch {
    products: Vec<u32>,
    index: VectorIndex,
}

impl VectorSearch {
    fn new(vectors: &Matrix, stored: &QuantisedVectors, wanted: impl Iterator<Item = u32>) -> Self {
        let products: Vec<_> =
            wanted.filter(|&product| stored.scales.get(product as usize).is_some_and(|&scale| scale > 0.0)).collect();
        let values = products.iter().flat_map(|&product| &vectors[product]).copied().collect();
        Self { products, index: index::build(Matrix::new(vectors.width(), values)) }
    }

    fn nearest(&self, product: u32) -> impl Iterator<Item = u32> {
        let found = self.products.binary_search(&product).map(|row| index::nearest(&self.index, row as u32, PROPOSALS));
        found.into_iter().flatten().map(|(row, _)| self.products[row as usize])
    }
}

/// Variants would crowd out everything else, so groups are searched, and each then gives its nearest variant.
fn neighbours(content: &Content, titles: &Matrix, pictures: &Matrix) -> Rows<(u32, f32)> {
    let everyone = 0..content.facts.len() as u32;
    let leader = |product: u32| content.facts[product as usize].group.unwrap_or(product);
    let members = Rows::grouped(everyone.len(), everyone.clone().map(|product| (leader(product), product)));
    let leaders = everyone.clone().filter(|&product| leader(product) == product);
    let words = WordIndex::new(content, leaders.clone());
    let searchers = [(titles, &content.titles), (pictures, &content.pictures)]
        .map(|(vectors, stored)| VectorSearch::new(vectors, stored, leaders.clone()));

    let nearest_to = |product: u32| {
        let by_words = words.search(content, &Description::stored(content, product), product, PROPOSALS + 1);
        let proposed = searchers
            .iter()
            .flat_map(|searcher| searcher.nearest(leader(product)))
            .chain(by_words)
            .sorted_unstable()
            .dedup()
            .filter(|&group| group != leader(product));
        let comparison = Comparison::new(content, product);
        let best_member = |group: u32| {
            let scored = members[group].iter().take(100).map(|&member| (member, comparison.with(member).blend()));
            scored.min_by(crate::math::best_first).filter(|&(_, similarity)| similarity > 0.0)
        };
        let mut nearest = proposed.filter_map(best_member).collect();
        keep_best(&mut nearest, NEIGHBOURS);
        nearest
    };
    everyone.into_par_iter().map(nearest_to).collect::<Vec<_>>().into_iter().collect()
}
