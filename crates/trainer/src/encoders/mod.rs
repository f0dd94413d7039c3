//! Pretrained encoders for titles and pictures, behind a cache.

mod bert;
mod files;
mod resnet;

use std::fs;

use anyhow::Result;
pub use bert::Bert;
pub use files::ModelFiles;
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use resnet::ResNet;
use serde::{Deserialize, Serialize};
use standin_core::{Digest, Matrix, Product, digest};
use standin_store::Encoding;
use tch::Device;

pub const DEFAULT_TITLE_ENCODER: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const DEFAULT_PICTURE_ENCODER: &str = "timm/resnet18.a1_in1k";
const NONE: &str = "none";

#[derive(Clone, Debug, Serialize, Deserialize, clap::Args)]
pub struct EncoderChoice {
    /// The title encoder: a BERT sentence model's hub name or folder, or `none` to match by words alone
    #[arg(long, env = "STANDIN_ENCODER", default_value = DEFAULT_TITLE_ENCODER, value_name = "NAME|DIR|none")]
    pub encoder: String,
    /// The picture encoder: a timm ResNet's hub name or folder, or `none` [default: timm/resnet18.a1_in1k, or none
    /// with --encoder none]
    #[arg(long, env = "STANDIN_IMAGE_ENCODER", value_name = "NAME|DIR|none")]
    pub image_encoder: Option<String>,
}

/// Finds the cached vectors of an encoder for some digests.
pub type Lookup<'a> = dyn Fn(&str, &[Digest]) -> Result<HashMap<Digest, Vec<f32>>> + 'a;

/// A unit vector for each product, or zeros. A matrix has no width if no product has a vector.
#[derive(Default)]
pub struct Encoded {
    pub titles: Matrix,
    pub pictures: Matrix,
    pub pictures_skipped: usize,
    /// What the cache lacked.
    pub new: Vec<Encoding>,
}

impl Encoded {
    pub fn of(products: &[Product], choice: &EncoderChoice, lookup: &Lookup, device: Device) -> Result<Self> {
        let mut encoded = Self::default();
        if choice.encoder != NONE {
            let files = ModelFiles::named(&choice.encoder, "--encoder");
            let digests: Vec<_> =
                products.iter().map(|product| product.text().map(|text| digest(&[text.as_bytes()]))).collect();
            encoded.titles = encoded.through_cache(&files, &digests, lookup, |missing| {
                let texts: Vec<_> = missing.iter().filter_map(|&product| products[product].text()).collect();
                Ok(Bert::load(&files, device)?.encode(&texts)?.into_iter().map(Some).collect())
            })?;
        }
        let fallback = if choice.encoder == NONE { NONE } else { DEFAULT_PICTURE_ENCODER };
        let picture_encoder = choice.image_encoder.as_deref().unwrap_or(fallback);
        if picture_encoder != NONE {
            encoded.add_pictures(products, &ModelFiles::named(picture_encoder, "--image-encoder"), lookup, device)?;
        }
        Ok(encoded)
    }

    fn add_pictures(
        &mut self,
        products: &[Product],
        files: &ModelFiles,
        lookup: &Lookup,
        device: Device,
    ) -> Result<()> {
        let paths: Vec<_> = products.iter().map(|product| product.image_file.as_deref()).collect();
        // By content, so that a picture that is replaced under its old name is encoded again.
        let of_file = |path: &str| {
            let is_picture_sized =
                fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= resnet::MAX_FILE_BYTES);
            Some(digest(&[&is_picture_sized.then(|| fs::read(path).ok())??]))
        };
        let digests: Vec<_> = paths.par_iter().map(|path| path.and_then(of_file)).collect();
        self.pictures = self.through_cache(files, &digests, lookup, |missing| {
            ResNet::load(files, device)?
                .encode(&missing.iter().filter_map(|&product| paths[product]).collect::<Vec<_>>())
        })?;
        let is_blank = |product: usize| self.pictures[product as u32].iter().all(|&value| value == 0.0);
        self.pictures_skipped = paths.iter().positions(Option::is_some).filter(|&product| is_blank(product)).count();
        Ok(())
    }

    /// `encode` gets one product for each digest that the cache lacks. If there is none, no encoder is even loaded.
    fn through_cache(
        &mut self,
        files: &ModelFiles,
        digests: &[Option<Digest>],
        lookup: &Lookup,
        encode: impl FnOnce(&[usize]) -> Result<Vec<Option<Vec<f32>>>>,
    ) -> Result<Matrix> {
        let distinct: Vec<_> =
            digests.iter().zip(0..).filter_map(|(digest, at)| Some(((*digest)?, at))).unique_by(|x| x.0).collect();
        if distinct.is_empty() {
            return Ok(Matrix::default());
        }
        let encoder = files.cache_key()?;
        let mut vectors = lookup(&encoder, &distinct.iter().map(|&(digest, _)| digest).collect::<Vec<_>>())?;
        let (missing, products): (Vec<_>, Vec<_>) =
            distinct.into_iter().filter(|(digest, _)| !vectors.contains_key(digest)).unzip();
        if !missing.is_empty() {
            for (digest, vector) in
                missing.into_iter().zip(encode(&products)?).filter_map(|(digest, made)| Some((digest, made?)))
            {
                vectors.insert(digest, vector.clone());
                self.new.push(Encoding { encoder: encoder.clone(), digest, vector });
            }
        }
        let zeros = vec![0.0; vectors.values().next().map_or(0, Vec::len)];
        let rows = digests.iter().map(|digest| digest.and_then(|digest| vectors.get(&digest)).unwrap_or(&zeros));
        Ok(Matrix::new(zeros.len(), rows.flatten().copied().collect()))
    }
}
