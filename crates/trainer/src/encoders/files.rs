//! A pretrained model's files, from a folder or from the Hugging Face hub through its usual cache.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use hf_hub::{HFClientSync, split_id};
use serde::de::DeserializeOwned;
use standin_cli::Stage;
use standin_core::digest;
use tch::{Device, Kind, Tensor};

const WEIGHTS: &str = "model.safetensors";

pub struct ModelFiles {
    name: String,
    /// The flag that chose it, for messages.
    flag: &'static str,
}

impl ModelFiles {
    pub fn named(name: &str, flag: &'static str) -> Self {
        Self { name: name.to_owned(), flag }
    }

    fn folder(&self) -> Option<&Path> {
        Some(Path::new(&self.name)).filter(|path| path.is_dir() || self.name.starts_with(['/', '.']))
    }

    /// A folder may get other weights under the same name, so it is known by them.
    pub(super) fn cache_key(&self) -> Result<String> {
        match self.folder() {
            Some(_) => Ok(format!("{:032x}", u128::from_le_bytes(digest(&[&fs::read(self.path(WEIGHTS)?)?])))),
            None => Ok(self.name.clone()),
        }
    }

    pub(super) fn path(&self, file: &str) -> Result<PathBuf> {
        let Self { name, flag } = self;
        let advice = || {
            format!(
                "cannot get {file} of the encoder {name}. Check the name and the network, or pass {flag} DIR or {flag} none"
            )
        };
        if let Some(folder) = self.folder() {
            ensure!(folder.join(file).is_file(), advice());
            return Ok(folder.join(file));
        }
        let (owner, model) = split_id(name);
        let repository = HFClientSync::new()?.model(owner, model);
        let fetch = |cached| repository.download_file().filename(file).local_files_only(cached).send();
        let download = |_| {
            if file == WEIGHTS {
                tracing::info!(encoder = name, "downloading into the Hugging Face cache");
            }
            let _stage = Stage::start("Downloading the encoder");
            fetch(false)
        };
        fetch(true).or_else(download).with_context(advice)
    }

    pub(super) fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        serde_json::from_slice(&fs::read(self.path(file)?)?)
            .with_context(|| self.unfit(&format!("{file} is not as expected")))
    }

    pub(super) fn weights(&self, device: Device) -> Result<HashMap<String, Tensor>> {
        let stored =
            Tensor::read_safetensors(self.path(WEIGHTS)?).with_context(|| self.unfit("its weights cannot be read"))?;
        Ok(stored.into_iter().map(|(name, tensor)| (name, tensor.to_kind(Kind::Float).to(device))).collect())
    }

    pub(super) fn unfit(&self, why: &str) -> String {
        format!("{} cannot serve as {}: {why}", self.name, self.flag)
    }
}
