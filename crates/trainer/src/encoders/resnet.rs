//! Picture vectors from a pretrained ResNet: its pooled features, without the classifier.

use anyhow::{Context, Result, bail};
use image::{ImageReader, Rgba, RgbaImage, imageops};
use rayon::prelude::*;
use serde::Deserialize;
use standin_cli::Stage;
use tch::{
    Device, Kind, Tensor,
    nn::{ModuleT, VarStore},
    vision::resnet,
};

use super::ModelFiles;
use crate::tensors::{to_matrix, unit_rows};

pub(super) const MAX_FILE_BYTES: u64 = 64 << 20;
const SIDE: u32 = 224;
const PICTURES_PER_BATCH: usize = 16;

#[derive(Deserialize)]
struct ResNetConfig {
    architecture: String,
    pretrained_cfg: Colours,
}

#[derive(Deserialize)]
struct Colours {
    mean: [f32; 3],
    std: [f32; 3],
}

pub(super) struct ResNet {
    network: Box<dyn ModuleT>,
    colours: Colours,
    device: Device,
}

impl ResNet {
    pub fn load(files: &ModelFiles, device: Device) -> Result<Self> {
        let config: ResNetConfig = files.json("config.json")?;
        let variables = VarStore::new(device);
        let network: Box<dyn ModuleT> = match config.architecture.as_str() {
            "resnet18" => Box::new(resnet::resnet18_no_final_layer(&variables.root())),
            "resnet34" => Box::new(resnet::resnet34_no_final_layer(&variables.root())),
            "resnet50" => Box::new(resnet::resnet50_no_final_layer(&variables.root())),
            other => bail!(files.unfit(&format!("it is a {other}, and only resnet18, resnet34 and resnet50 run"))),
        };
        let weights = files.weights(device)?;
        for (name, mut variable) in variables.variables() {
            let stored = weights.get(&name).with_context(|| files.unfit(&format!("it lacks {name}")))?;
            tch::no_grad(|| variable.f_copy_(stored))?;
        }
        Ok(Self { network, colours: config.pretrained_cfg, device })
    }

    /// A unit vector for each file; `None` for one that is no picture.
    pub fn encode(&self, paths: &[&str]) -> Result<Vec<Option<Vec<f32>>>> {
        let _no_gradients = tch::no_grad_guard();
        let [mean, deviation] =
            [self.colours.mean, self.colours.std].map(|values| Tensor::from_slice(&values).to(self.device));
        let stage = Stage::of_length("Encoding pictures", paths.len());
        let mut vectors = Vec::new();
        for paths in paths.chunks(PICTURES_PER_BATCH) {
            let pictures: Vec<_> = paths.par_iter().map(|path| square_picture(path)).collect();
            let pixels: Vec<u8> = pictures.iter().flatten().flat_map(|picture| picture.iter().copied()).collect();
            let mut encoded = Default::default();
            if !pixels.is_empty() {
                let rgba = Tensor::from_slice(&pixels).to(self.device).view([-1, SIDE.into(), SIDE.into(), 4]);
                let batch =
                    ((rgba.narrow(3, 0, 3).to_kind(Kind::Float) / 255.0 - &mean) / &deviation).permute([0, 3, 1, 2]);
                encoded = to_matrix(&unit_rows(&self.network.forward_t(&batch, false)));
            }
            let mut rows = standin_core::Matrix::iter(&encoded);
            vectors
                .extend(pictures.iter().map(|picture| picture.as_ref().and_then(|_| rows.next().map(<[f32]>::to_vec))));
            stage.advance(paths.len());
        }
        Ok(vectors)
    }
}

/// The whole picture, centred on white. A crop would cut off the ends of a tall or wide product.
fn square_picture(path: &str) -> Option<RgbaImage> {
    let picture = ImageReader::open(path).ok()?.with_guessed_format().ok()?.decode().ok()?;
    let fitted = picture.resize(SIDE, SIDE, imageops::FilterType::Triangle).into_rgba8();
    let mut canvas = RgbaImage::from_pixel(SIDE, SIDE, Rgba([255; 4]));
    imageops::overlay(
        &mut canvas,
        &fitted,
        ((SIDE - fitted.width()) / 2).into(),
        ((SIDE - fitted.height()) / 2).into(),
    );
    Some(canvas)
}
