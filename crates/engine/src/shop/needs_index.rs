//! Each product's needs, read when it changes, and the products that keep each need.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use standin_core::{Product, input::NeedRule};
use standin_needs::{Lexicon, Name, Needs};

use super::{QueryError, Slot};

pub(crate) struct NeedsIndex {
    lexicon: Arc<Lexicon>,
    /// By slot. Most products share their needs with many others, and then share one value.
    needs: Vec<Arc<Needs>>,
    distinct: HashSet<Arc<Needs>>,
    none: Arc<Needs>,
    /// By label.
    keepers: HashMap<Name, HashSet<Slot>>,
}

impl Default for NeedsIndex {
    fn default() -> Self {
        Self::with_lexicon(Lexicon::built_in())
    }
}

impl NeedsIndex {
    fn with_lexicon(lexicon: Arc<Lexicon>) -> Self {
        let (needs, distinct, none, keepers) = Default::default();
        Self { lexicon, needs, distinct, none, keepers }
    }

    /// Reads the whole catalog with a shop's own rules.
    pub fn new(rules: &[NeedRule], products: &[Product]) -> Self {
        let mut index = Self::with_lexicon(Lexicon::new(rules).into());
        let all_needs: Vec<_> = products.par_iter().map(|product| index.lexicon.read(product)).collect();
        for (slot, needs) in (0..).map(Slot::new).zip(all_needs) {
            index.set(slot, needs);
        }
        index
    }

    /// Says whether the product's needs have changed.
    pub fn update(&mut self, slot: Slot, product: &Product) -> bool {
        self.set(slot, self.lexicon.read(product))
    }

    fn set(&mut self, slot: Slot, needs: Needs) -> bool {
        if *self.of(slot) == needs {
            return false;
        }
        let needs = self.distinct.get(&needs).cloned().unwrap_or_else(|| {
            let needs = Arc::new(needs);
            self.distinct.insert(needs.clone());
            needs
        });
        self.needs.resize(self.needs.len().max(slot.index() + 1), self.none.clone());
        for label in self.needs[slot.index()].kept_labels() {
            self.keepers.entry(label).or_default().remove(&slot);
        }
        for label in needs.kept_labels() {
            self.keepers.entry(label).or_default().insert(slot);
        }
        self.needs[slot.index()] = needs;
        true
    }

    #[inline]
    pub fn of(&self, slot: Slot) -> &Needs {
        self.needs.get(slot.index()).unwrap_or(&self.none)
    }

    pub fn keepers(&self, label: &str) -> Option<&HashSet<Slot>> {
        self.keepers.get(label)
    }

    /// The label of a need that a request names.
    pub fn label(&self, text: &str) -> Result<Name, QueryError> {
        self.lexicon.label(text).ok_or_else(|| QueryError::UnknownNeed(text.into()))
    }

    /// The name of a claim, fit or caution that a request relaxes. It may give a fit with its value.
    pub fn name(&self, text: &str) -> Result<Name, QueryError> {
        let name = NeedRule::name(text.split_once('=').map_or(text, |(name, _)| name));
        let is_known = self.lexicon.is_claim(&name) || self.lexicon.is_fit(&name) || self.lexicon.is_caution(&name);
        if is_known { Ok(name) } else { Err(QueryError::UnknownNeed(text.into())) }
    }

    /// All that a request may mean by an allergen. One that is neither built in nor declared is likely misspelt.
    pub fn allergens(&self, text: &str) -> Result<Vec<Name>, QueryError> {
        let entry = self.lexicon.allergen(text);
        let is_declared =
            |name: &Name| self.needs.iter().any(|needs| needs.allergens().is_some_and(|all| all.contains(name)));
        if !entry.certain.iter().all(|name| self.lexicon.is_caution(name) || is_declared(name)) {
            return Err(QueryError::UnknownAllergen(text.into()));
        }
        Ok([entry.certain, entry.possible].concat())
    }
}
