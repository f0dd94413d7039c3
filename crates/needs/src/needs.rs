//! One product's needs, and what it has to offer to another's.

use compact_str::{CompactString, format_compact};

/// Of a claim, fit, value, caution or allergen.
pub type Name = CompactString;

/// Every list is sorted, so products that are read alike have equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    pub(crate) claims: Vec<Claim>,
    /// The claims that it keeps as a substitute: its own, and those that they imply.
    pub(crate) kept_claims: Vec<Name>,
    pub(crate) fits: Vec<Fit>,
    /// The fits that both products must state alike for an answer to be confident.
    pub(crate) required_fits: Vec<Name>,
    pub(crate) cautions: Vec<Caution>,
    /// By their usual names. `None` is unknown.
    pub(crate) allergens: Option<Vec<Name>>,
    /// A weight or volume in its title is what it can take, as for a pan or a nappy, and no pack size.
    pub states_capacity: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Claim {
    pub name: Name,
    /// Losing a weak claim only costs confidence.
    pub is_weak: bool,
    /// The cautions and allergens that it rules out.
    pub excludes: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Fit {
    pub name: Name,
    pub value: Name,
    /// It comes from an attribute, and was not read from text.
    pub is_declared: bool,
    /// A product that has it is no safe substitute for one that states no value.
    pub is_exclusive: bool,
}

impl Fit {
    pub fn label(&self) -> Name {
        format_compact!("{}={}", self.name, self.value)
    }

    /// Only such values can be compared: `stage:2` with `stage:1`, but not with `months:6`.
    pub fn has_scale_of(&self, other: &Self) -> bool {
        self.name == other.name && scale(&self.value) == scale(&other.value)
    }
}

pub(crate) fn scale(value: &str) -> &str {
    value.split_once(':').map_or("", |(scale, _)| scale)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Caution {
    pub name: Name,
    pub is_allergen: bool,
}

impl Needs {
    /// What its substitute should keep, such as `gluten-free` and `size=4`.
    pub fn labels(&self) -> impl Iterator<Item = Name> {
        self.claims.iter().map(|claim| claim.name.clone()).chain(self.fits.iter().map(Fit::label))
    }

    /// The claims without which a substitute is left out.
    pub fn strict_claims(&self) -> impl Iterator<Item = &Name> {
        self.claims.iter().filter(|claim| !claim.is_weak).map(|claim| &claim.name)
    }

    /// The needs of other products that it keeps.
    pub fn kept_labels(&self) -> impl Iterator<Item = Name> {
        self.kept_claims.iter().cloned().chain(self.fits.iter().map(Fit::label))
    }

    /// Whether it is known to keep the need of this label.
    pub fn keeps(&self, label: &str) -> bool {
        match label.split_once('=') {
            Some((name, value)) => self.fits.iter().any(|fit| fit.name == name && fit.value == value),
            None => self.kept_claims.iter().any(|claim| claim == label),
        }
    }

    pub fn allergens(&self) -> Option<&[Name]> {
        self.allergens.as_deref()
    }

    pub fn cautions(&self) -> impl Iterator<Item = &Name> {
        self.cautions.iter().map(|caution| &caution.name)
    }

    /// Whether its allergens or its title name this.
    pub(crate) fn contains(&self, name: &str) -> bool {
        self.cautions().chain(self.allergens.iter().flatten()).any(|own| own == name)
    }

    /// By its list of allergens, or by a claim in its title.
    pub fn is_known_to_lack(&self, allergen: &str) -> bool {
        !self.contains(allergen) && (self.allergens.is_some() || self.claims_excluding(allergen).next().is_some())
    }

    pub(crate) fn claims_excluding(&self, name: &str) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(move |claim| !claim.is_weak && claim.excludes.iter().any(|own| own == name))
    }

    /// For a group of variants: it has no one size, so only the fits that `other` shares stay.
    pub fn keep_fits_shared_with(&mut self, other: &Self) {
        self.fits.retain(|fit| other.fits.contains(fit));
    }
}
