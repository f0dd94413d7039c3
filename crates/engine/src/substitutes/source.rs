//! Everything that the pair features are read from.

use standin_core::{
    Adjacency, Matrix,
    model::{Content, Relations},
};

use super::ProductProfiles;

/// The trainer makes one of a shop with some pairs hidden, and the service of a stored model.
pub struct FeatureSource<'a> {
    pub content: &'a Content,
    pub relations: &'a Relations,
    /// The pairs that are viewed together and bought together too.
    pub viewed_complements: &'a Adjacency,
    pub profiles: &'a ProductProfiles,
    pub embeddings: &'a Matrix,
}

impl FeatureSource<'_> {
    /// A product's content neighbours, with weights that add up to one.
    #[inline]
    pub(super) fn content_neighbours(&self, product: u32) -> impl Iterator<Item = (u32, f32)> {
        self.profiles.content_neighbours(self.content, product)
    }
}
