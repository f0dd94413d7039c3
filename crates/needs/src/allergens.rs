//! Reads the allergens column, in which `Peanuts`, `peanut` and `en:peanuts` are one allergen.

use crate::{Lexicon, Name, rules::Setting, statements::Scanned, text::Tokens};

/// What one entry of the column means.
#[derive(Default)]
pub struct AllergenEntry {
    /// By their usual names. An entry that is no known spelling is its own allergen.
    pub certain: Vec<Name>,
    /// What it may also mean, as "nuts" or "may contain peanuts" may mean peanuts.
    pub possible: Vec<Name>,
}

impl Lexicon {
    pub fn allergen(&self, entry: &str) -> AllergenEntry {
        let without_language =
            entry.split_once(':').filter(|(prefix, _)| prefix.len() == 2).map_or(entry, |(_, name)| name);
        let tokens = Tokens::of_text(without_language);
        let mut read = AllergenEntry::default();
        for found in self.allergens.find_whole(&tokens) {
            let list = if found.rule.has_value("possible") { &mut read.possible } else { &mut read.certain };
            list.push(found.rule.need.clone());
        }
        if read.certain.is_empty() {
            read.certain.push(tokens.plain());
            // "Peanut free" names peanuts too.
            if Scanned::new(&self.phrases, entry).statements(&Setting::default()).claims.is_empty() {
                read.possible = self.allergens.find(&tokens).iter().map(|found| found.rule.need.clone()).collect();
            }
        }
        read
    }
}
