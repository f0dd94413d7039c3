//! Measures of ranking quality, and tables of them.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use standin_core::model::FigureTable;

/// Two results differ clearly only over at least this many cases.
pub const MIN_CASES: usize = 20;

/// A row of named figures for each method.
#[derive(Clone, Default, Serialize)]
pub struct Figures(pub(crate) FigureTable);

impl Figures {
    /// A figure that could not be measured is left out.
    pub(crate) fn add<Name: ToString>(&mut self, method: &str, figures: impl IntoIterator<Item = (Name, Option<f64>)>) {
        for (name, value) in figures {
            if let Some(value) = value {
                self.0.entry(method.to_owned()).or_default().insert(name.to_string(), (value * 1e4).round() / 1e4);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.values().flat_map(IndexMap::keys).unique().collect();
        let mut table = Table::new();
        table
            .load_preset(presets::ASCII_MARKDOWN)
            .set_header([&String::new()].into_iter().chain(names.iter().copied()));
        for (method, row) in &self.0 {
            let shown = |value: &f64| if *value >= 100.0 { format!("{value:.0}") } else { format!("{value:.3}") };
            table.add_row(
                [method.clone()]
                    .into_iter()
                    .chain(names.iter().map(|name| row.get(*name).map(shown).unwrap_or_default())),
            );
        }
        table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        table.fmt(out)
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

/// The ranks, from one, of the wanted products among the first `k`. `wanted` must ascend.
fn hits<'a>(ranked: &'a [u32], wanted: &'a [u32], k: usize) -> impl Iterator<Item = f64> + 'a {
    ranked
        .iter()
        .take(k)
        .positions(|product| wanted.binary_search(product).is_ok())
        .map(|position| position as f64 + 1.0)
}

pub fn ndcg(ranked: &[u32], wanted: &[u32], k: usize) -> f64 {
    let gain = |rank: f64| 1.0 / (rank + 1.0).log2();
    hits(ranked, wanted, k).map(gain).sum::<f64>() / hits(wanted, wanted, k).map(gain).sum::<f64>()
}

pub fn average_precision(ranked: &[u32], wanted: &[u32], k: usize) -> f64 {
    hits(ranked, wanted, k).zip(1..).map(|(rank, found)| f64::from(found) / rank).sum::<f64>()
        / wanted.len().min(k) as f64
}

/// The chance that a positive outscores a negative; a tie counts half.
pub fn auc(positives: &[f32], negatives: &[f32]) -> Option<f64> {
    let below: Vec<f32> = negatives.iter().copied().sorted_by(f32::total_cmp).collect();
    let beaten = |score: &f32| {
        (below.partition_point(|other| other < score) + below.partition_point(|other| other <= score)) as f64 / 2.0
    };
    mean(positives.iter().map(|score| beaten(score) / below.len() as f64)).filter(|_| !below.is_empty())
}

/// For figures of two methods on the same cases: their means, if ours is a tenth lower and that is no chance.
pub fn clearly_worse(ours_and_theirs: &[(f64, f64)]) -> Option<(f64, f64)> {
    let (ours, theirs) =
        (mean(ours_and_theirs.iter().map(|pair| pair.0))?, mean(ours_and_theirs.iter().map(|pair| pair.1))?);
    let variance = mean(ours_and_theirs.iter().map(|(a, b)| (b - a - (theirs - ours)).powi(2)))?;
    let standard_error = (variance / ours_and_theirs.len() as f64).sqrt();
    (ours_and_theirs.len() >= MIN_CASES && theirs - ours > (0.1 * theirs).max(3.0 * standard_error))
        .then_some((ours, theirs))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_match_worked_examples() {
        let (ranked, wanted) = ([9, 1, 8, 2], [1, 2, 3]);
        let expected = (1.0 / 3f64.log2() + 1.0 / 5f64.log2()) / (1.0 + 1.0 / 3f64.log2() + 0.5);
        assert!((ndcg(&ranked, &wanted, 5) - expected).abs() < 1e-12);
        assert!((average_precision(&ranked, &wanted, 5) - (0.5 + 0.5) / 3.0).abs() < 1e-12);
        assert_eq!(auc(&[0.9, 0.2], &[0.2, 0.1]), Some(0.875));
    }

    #[test]
    fn a_few_cases_or_a_small_gap_are_not_clearly_worse() {
        assert_eq!(clearly_worse(&[(0.25, 0.5); 32]), Some((0.25, 0.5)));
        assert_eq!(clearly_worse(&[(0.25, 0.5); 5]), None);
        assert_eq!(clearly_worse(&[(0.48, 0.5); 500]), None);
    }
}
