//! Finds ids that two files write differently, in the ways that spreadsheets and data frames change them.

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

/// The distinct ids of one file.
#[derive(Default)]
pub struct Ids {
    pub products: HashSet<CompactString>,
    pub users: HashSet<CompactString>,
}

/// Without a `.0` at the end and zeros at the start.
fn loose(id: &str) -> &str {
    id.strip_suffix(".0").unwrap_or(id).trim_start_matches('0')
}

/// A warning for each pair of files in which ids match only loosely.
pub fn near_misses(files: &[(&str, &Ids)]) -> Vec<String> {
    let mut warnings = Vec::new();
    for ((first, a), (second, b)) in files.iter().tuple_combinations() {
        for (what, a, b) in [("product", &a.products, &b.products), ("customer", &a.users, &b.users)] {
            if a.is_empty() || b.is_empty() || a.iter().chain(b).all(|id| loose(id) == id) {
                continue;
            }
            let only_in_b: HashMap<_, _> = b.difference(a).map(|id| (loose(id), id)).collect();
            let misses: Vec<_> = a.difference(b).filter_map(|id| Some((id, *only_in_b.get(loose(id))?))).collect();
            warnings.extend(misses.iter().min().map(|(one, other)| {
                let cause = if one.ends_with(".0") != other.ends_with(".0") { "a .0 suffix" } else { "leading zeros" };
                format!(
                    "{} {what} ids of {first} and {second} do not join only because of {cause}, such as {one} and {other}. \
                     Ids are text, so these count as different. Write them alike in both files.",
                    misses.len()
                )
            }));
        }
    }
    warnings
}
