//! The prior's signals for a sample of a shop's queries, for `bench/fit_prior.py`.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};
use standin_engine::{
    content::Description,
    features::Features,
    substitutes::{Signals, described_signals},
};
use tch::Tensor;

use super::{
    Interactions,
    masked::MaskedShop,
    split::{HashSplit, Part},
};
use crate::Job;

const MAX_QUERIES: usize = 3000;

/// Writes NumPy arrays with a row for each pair, and gives the names of their products and columns.
pub fn write(job: &Job, file: &Path) -> Result<Value> {
    let (content, split) = (job.content(), HashSplit::new(&job.snapshot.products));
    // If every known substitute were linked, no unlinked pair would be one.
    let view =
        MaskedShop::without_embeddings(content, &Interactions::of(&job.snapshot).without(&split, Part::ForRanker));
    let queries = split.sample(MAX_QUERIES);
    let rows = view.map_candidates(&queries, |query, candidates| {
        let row = |(product, (evidence, signals)): (u32, (_, Signals))| {
            let [own, other] = [query, product].map(|product| Description::stored(content, product));
            let pair = [query, product, evidence as u32].map(i64::from);
            (pair, signals, described_signals(content, &view.profiles, &own, &other).1)
        };
        candidates.products.into_iter().zip(candidates.signals).map(row).collect_vec()
    });
    let (pairs, trained, new): (Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().flatten().multiunzip();
    let table =
        |rows: &[Signals]| Tensor::from_slice::<f32>(bytemuck::cast_slice(rows)).view([-1, Signals::WIDTH as i64]);
    let pairs = Tensor::from_slice(pairs.as_flattened()).view([-1, 3]);
    Tensor::write_npz(&[("pairs", pairs), ("trained", table(&trained)), ("new", table(&new))], file)?;
    Ok(json!({"products": job.product_ids(), "signals": Signals::names("")}))
}
