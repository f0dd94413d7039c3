//! The built-in rules and a shop's own, arranged for reading products.

use std::sync::{Arc, LazyLock};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use standin_core::input::{NeedRule, NeedSort};

use crate::{
    Name,
    phrases::PhraseIndex,
    rules::{self, CompiledRule},
};

static BUILT_IN: LazyLock<Arc<Lexicon>> = LazyLock::new(|| Lexicon::new([]).into());

pub struct Lexicon {
    /// For titles, categories and tags.
    pub(crate) phrases: PhraseIndex,
    /// Spellings in the allergens column.
    pub(crate) allergens: PhraseIndex,
    /// Names of the attributes that state a fit.
    pub(crate) attributes: PhraseIndex,
    /// The rules without a phrase, which apply to every product that meets their condition.
    pub(crate) general: Vec<CompiledRule>,
    implies: HashMap<Name, Vec<Name>>,
    excludes: HashMap<Name, Vec<Name>>,
    names: HashSet<(Name, NeedSort)>,
}

impl Lexicon {
    pub fn built_in() -> Arc<Self> {
        BUILT_IN.clone()
    }

    pub fn new<'a>(shops_own: impl IntoIterator<Item = &'a NeedRule>) -> Self {
        let mut rules = rules::built_in();
        rules.extend(shops_own.into_iter().filter(|rule| rule.sort != NeedSort::None).cloned());
        let index = |takes: fn(NeedSort) -> bool| {
            let with_phrases = rules.iter().filter(|rule| takes(rule.sort) && !rule.phrase.is_empty());
            PhraseIndex::new(with_phrases.map(|rule| (CompiledRule::new(rule), rule.phrase.as_str())))
        };
        let relation = |sort| {
            let mut related = HashMap::<Name, Vec<Name>>::default();
            for rule in rules.iter().filter(|rule| rule.sort == sort).map(CompiledRule::new) {
                related.entry(rule.need).or_default().extend(rule.values);
            }
            related
        };
        let is_general =
            |rule: &&NeedRule| rule.phrase.is_empty() && !matches!(rule.sort, NeedSort::Implies | NeedSort::Excludes);
        Self {
            phrases: index(|sort| !matches!(sort, NeedSort::Allergen | NeedSort::Attribute)),
            allergens: index(|sort| sort == NeedSort::Allergen),
            attributes: index(|sort| sort == NeedSort::Attribute),
            general: rules.iter().filter(is_general).map(CompiledRule::new).collect(),
            implies: relation(NeedSort::Implies),
            excludes: relation(NeedSort::Excludes),
            names: rules.iter().map(|rule| (rule.need.clone(), rule.sort)).collect(),
        }
    }

    fn defines(&self, name: &str, sorts: &[NeedSort]) -> bool {
        sorts.iter().any(|&sort| self.names.contains(&(name.into(), sort)))
    }

    pub fn is_claim(&self, name: &str) -> bool {
        self.defines(name, &[NeedSort::Claim, NeedSort::Substance])
    }

    pub fn is_fit(&self, name: &str) -> bool {
        self.defines(name, &[NeedSort::Fit, NeedSort::Attribute])
    }

    pub fn is_caution(&self, name: &str) -> bool {
        self.defines(name, &[NeedSort::Caution, NeedSort::Allergen])
    }

    pub(crate) fn is_allergen(&self, name: &str) -> bool {
        self.defines(name, &[NeedSort::Allergen])
    }

    /// A claim, and all the weaker ones that it makes.
    pub(crate) fn with_implied<'a>(&'a self, claim: &'a Name) -> Vec<&'a Name> {
        let (mut claims, mut next) = (vec![claim], 0);
        while let Some(&claim) = claims.get(next) {
            let weaker = self.implies.get(claim).into_iter().flatten();
            claims = claims.into_iter().chain(weaker).unique().collect();
            next += 1;
        }
        claims
    }

    /// What a product with this very claim is known to lack.
    pub(crate) fn excluded_by(&self, claim: &str) -> &[Name] {
        self.excludes.get(claim).map_or(&[], Vec::as_slice)
    }
}
