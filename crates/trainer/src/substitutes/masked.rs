//! The shop as the engine would see it if some pairs were unknown.

use rayon::prelude::*;
use standin_core::{
    Adjacency, Matrix,
    model::{Content, Relations},
};
use standin_engine::substitutes::{Candidates, FeatureSource, NEAREST_EMBEDDINGS, ProductProfiles};
use tch::{Device, Tensor, kind::FLOAT_CPU};

use super::Interactions;
use crate::tensors::{indices, rows, to_matrix, to_values};

/// How many similarities a scan holds at once.
const SCAN_SIZE: i64 = 1 << 26;

pub struct MaskedShop<'a> {
    pub content: &'a Content,
    pub relations: Relations,
    viewed_complements: Adjacency,
    pub profiles: ProductProfiles,
    vectors: Tensor,
    embeddings: Matrix,
}

impl<'a> MaskedShop<'a> {
    pub fn new(content: &'a Content, interactions: &Interactions, vectors: Tensor) -> Self {
        let relations = interactions.relations();
        Self {
            content,
            profiles: ProductProfiles::new(content, &relations),
            relations,
            viewed_complements: interactions.viewed_complements(),
            embeddings: to_matrix(&vectors),
            vectors,
        }
    }

    /// Before there is a network.
    pub fn without_embeddings(content: &'a Content, interactions: &Interactions) -> Self {
        Self::new(content, interactions, Tensor::empty([interactions.products as i64, 0], FLOAT_CPU))
    }

    fn source(&self) -> FeatureSource<'_> {
        FeatureSource {
            content: self.content,
            relations: &self.relations,
            viewed_complements: &self.viewed_complements,
            profiles: &self.profiles,
            embeddings: &self.embeddings,
        }
    }

    /// Runs `work` on each query's candidates, in parallel.
    pub fn map_candidates<T: Send>(&self, queries: &[u32], work: impl Fn(u32, Candidates) -> T + Sync) -> Vec<T> {
        let (source, nearest) = (self.source(), nearest(&self.vectors, queries, NEAREST_EMBEDDINGS));
        queries
            .par_iter()
            .zip(nearest)
            .map(|(&query, nearest)| work(query, Candidates::new(&source, query, &nearest)))
            .collect()
    }
}

/// Each query's nearest other rows, by an exact scan. For a few thousand queries that is cheaper than an index.
pub fn nearest(vectors: &Tensor, queries: &[u32], count: usize) -> Vec<Vec<(u32, f32)>> {
    if vectors.numel() == 0 {
        return vec![Vec::new(); queries.len()];
    }
    let found = rows(vectors).min(count as i64 + 1);
    let scan = |queries: &[u32]| {
        let (cosines, products) = vectors
            .index_select(0, &indices(queries.iter().copied(), vectors.device()))
            .mm(&vectors.tr())
            .topk(found, 1, true, true);
        let products = Vec::<i64>::try_from(products.to(Device::Cpu).view([-1])).expect("a flat tensor of positions");
        let scored: Vec<_> = products.into_iter().map(|product| product as u32).zip(to_values(&cosines)).collect();
        let others = |(row, &query): (&[(u32, f32)], &u32)| {
            row.iter().copied().filter(|near| near.0 != query).take(count).collect()
        };
        scored.chunks(found as usize).zip(queries).map(others).collect::<Vec<_>>()
    };
    queries.chunks((SCAN_SIZE / rows(vectors)).clamp(16, 256) as usize).flat_map(scan).collect()
}
