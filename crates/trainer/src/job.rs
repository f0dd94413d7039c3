//! What every training starts from.

use std::cell::OnceCell;

use anyhow::{Result, ensure};
use standin_cli::Stage;
use standin_core::{Matrix, ProductId, Snapshot, model::Content};
use standin_engine::content;
use tch::{Device, Tensor};

use crate::{
    encoders::Encoded,
    pca,
    tensors::{from_matrix, to_matrix, unit_rows},
};

const TITLE_WIDTH: i64 = 128;
const PICTURE_WIDTH: i64 = 64;

pub struct Job {
    pub snapshot: Snapshot,
    pub device: Device,
    /// `[products, width]`, as the encoders gave them.
    pub(crate) titles: Tensor,
    pub(crate) pictures: Tensor,
    pub(crate) pictures_skipped: usize,
    content: OnceCell<Content>,
}

impl Job {
    pub fn new(snapshot: Snapshot, encoded: &Encoded, device: Device) -> Result<Self> {
        ensure!(
            !snapshot.products.is_empty(),
            "there is nothing to train on. Import the shop's data first: `standin import DIR`"
        );
        let [titles, pictures] =
            [&encoded.titles, &encoded.pictures].map(|vectors| from_matrix(vectors, snapshot.products.len(), device));
        Ok(Self {
            snapshot,
            device,
            titles,
            pictures,
            pictures_skipped: encoded.pictures_skipped,
            content: OnceCell::new(),
        })
    }

    pub(crate) fn products(&self) -> usize {
        self.snapshot.products.len()
    }

    pub(crate) fn product_ids(&self) -> Vec<ProductId> {
        self.snapshot.products.iter().map(|product| product.id.clone()).collect()
    }

    /// Unit vectors of the titles' main components.
    pub(crate) fn narrow_titles(&self, width: i64) -> Tensor {
        narrowed(&self.titles, width)
    }

    /// Made when first needed, and shared by both tasks.
    pub(crate) fn content(&self) -> &Content {
        self.content.get_or_init(|| {
            let _stage = Stage::start("Comparing products by content");
            let [titles, pictures]: [Matrix; 2] =
                [self.narrow_titles(TITLE_WIDTH), narrowed(&self.pictures, PICTURE_WIDTH)].each_ref().map(to_matrix);
            content::build(&self.snapshot.products, &titles, &pictures)
        })
    }
}

/// A small catalog's own mean says too much about each of its products, so its vectors stay whole.
fn narrowed(vectors: &Tensor, width: i64) -> Tensor {
    let is_small = crate::tensors::rows(vectors) < width;
    unit_rows(&if is_small { vectors.shallow_clone() } else { pca::project(&pca::fit(vectors, width), vectors) })
}
