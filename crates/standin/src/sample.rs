//! `standin sample`

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use standin_sample::{SampleOptions, SampleShop};

use crate::Context;

#[derive(clap::Args)]
pub struct SampleCommand {
    /// The folder to write: a new one, an empty one, or an earlier sample
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    options: SampleOptions,
}

impl SampleCommand {
    pub fn execute(self, context: &Context) -> Result<()> {
        write(&self.folder, self.options)?;
        let text = format!("Wrote a synthetic shop of {} products to {}", self.options.products, self.folder.display());
        context.print(&json!({"folder": self.folder, "products": self.options.products, "synthetic": true}), text)
    }
}

pub fn write(folder: &Path, options: SampleOptions) -> Result<()> {
    // The files have the names that a shop's real exports may have.
    let has_files = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    ensure!(!has_files || SampleShop::wrote(folder), "{} has other files in it. Name a new folder", folder.display());
    SampleShop::generate(options).write_files(folder).with_context(|| format!("cannot write to {}", folder.display()))
}
