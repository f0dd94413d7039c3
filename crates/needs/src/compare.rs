//! Checks a substitute against the wanted product's needs.

use compact_str::format_compact;

use crate::{
    Name, Needs,
    needs::{Caution, Fit, scale},
};

/// From the mildest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Nothing says that the substitute keeps a weak claim, or fits. Like the next two, it costs the confidence.
    Unconfirmed,
    /// The substitute adds alcohol, pork or an allergen.
    Caution,
    /// Only one of the two is for an animal or a child.
    Risky,
    /// It breaks a need that was read from text, and is left out unless that is relaxed or it is pinned.
    BreaksStated,
    /// It breaks a need that attributes or allergens declare, and is left out unless that is relaxed.
    BreaksDeclared,
}

#[derive(Clone, Copy, Debug)]
pub struct Conflict<'a> {
    pub severity: Severity,
    /// The claim, fit or caution, as `relax` names it.
    pub name: &'a str,
    value: Option<&'a str>,
    /// It is the substitute's, and not the wanted product's.
    is_added: bool,
}

impl<'a> Conflict<'a> {
    fn lost(severity: Severity, name: &'a str) -> Self {
        Self { severity, name, value: None, is_added: false }
    }

    fn added(severity: Severity, name: &'a str) -> Self {
        Self { is_added: true, ..Self::lost(severity, name) }
    }

    pub fn is_break(&self) -> bool {
        self.severity >= Severity::BreaksStated
    }

    /// A break is the need's label, and any other conflict starts with `adds:` or `unconfirmed:`.
    pub fn label(&self) -> Name {
        let prefix = match (self.is_break(), self.is_added) {
            (true, _) => "",
            (false, true) => "adds:",
            (false, false) => "unconfirmed:",
        };
        match self.value {
            Some(value) => format_compact!("{prefix}{}={value}", self.name),
            None => format_compact!("{prefix}{}", self.name),
        }
    }
}

impl Needs {
    /// Reports each way in which `offered` falls short as this product's substitute. With `new_allergens`, an allergen
    /// counts only if a claim rules it out.
    pub fn check<'a>(&'a self, offered: &'a Self, new_allergens: bool, report: &mut impl FnMut(Conflict<'a>)) {
        for claim in &self.claims {
            if !offered.kept_claims.contains(&claim.name) && !offered.claims.iter().any(|own| own.name == claim.name) {
                report(Conflict::lost(
                    if claim.is_weak { Severity::Unconfirmed } else { Severity::BreaksStated },
                    &claim.name,
                ));
            }
        }
        self.check_fits(offered, report);
        for Caution { name, is_allergen } in offered.cautions.iter().filter(|caution| !self.contains(&caution.name)) {
            if self.check_claims_against(name, Severity::BreaksStated, report) || (*is_allergen && new_allergens) {
                continue;
            }
            let is_known_to_lack = *is_allergen && self.allergens.is_some();
            report(Conflict::added(if is_known_to_lack { Severity::BreaksStated } else { Severity::Caution }, name));
        }
        for name in offered.allergens.iter().flatten() {
            let breaks_a_claim =
                !self.contains(name) && self.check_claims_against(name, Severity::BreaksDeclared, report);
            if !breaks_a_claim && self.allergens.is_none() && !new_allergens {
                report(Conflict::added(Severity::Caution, name));
            }
        }
    }

    /// Says whether any claim rules out what the substitute adds.
    fn check_claims_against<'a>(
        &'a self,
        added: &str,
        severity: Severity,
        report: &mut impl FnMut(Conflict<'a>),
    ) -> bool {
        self.claims_excluding(added).map(|claim| report(Conflict::lost(severity, &claim.name))).count() > 0
    }

    fn check_fits<'a>(&'a self, offered: &'a Self, report: &mut impl FnMut(Conflict<'a>)) {
        let with_value = |conflict, fit: &'a Fit| Conflict { value: Some(&fit.value), ..conflict };
        for fit in self.fits.iter().filter(|fit| !offered.has(fit)) {
            let theirs = || offered.fits.iter().filter(|other| other.has_scale_of(fit));
            let severity = if theirs().next().is_none() || theirs().any(|other| self.has(other)) {
                if fit.is_exclusive { Severity::Risky } else { Severity::Unconfirmed }
            } else if fit.is_declared && theirs().all(|other| other.is_declared) {
                Severity::BreaksDeclared
            } else {
                Severity::BreaksStated
            };
            report(with_value(Conflict::lost(severity, &fit.name), fit));
        }
        for fit in offered.fits.iter().filter(|fit| fit.is_exclusive && self.values(&fit.name).next().is_none()) {
            report(with_value(Conflict::added(Severity::Risky, &fit.name), fit));
        }
        // Stage 3 is no sure match for a baby food that names no stage.
        let has_scale = |value: &Name| !scale(value).is_empty();
        for fit in offered.fits.iter().filter(|fit| has_scale(&fit.value) && !self.values(&fit.name).any(has_scale)) {
            report(with_value(Conflict::added(Severity::Unconfirmed, &fit.name), fit));
        }
        for name in self.required_fits.iter().chain(&offered.required_fits) {
            if self.values(name).next().is_none() || !self.values(name).eq(offered.values(name)) {
                report(Conflict::lost(Severity::Unconfirmed, name));
            }
        }
    }

    fn has(&self, fit: &Fit) -> bool {
        self.values(&fit.name).any(|value| *value == fit.value)
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &Name> {
        self.fits.iter().filter(move |fit| fit.name == name).map(|fit| &fit.value)
    }

    /// Whether `offered` is known to declare no allergen that this product does not, where that is known.
    pub fn allows_allergens_of(&self, offered: &Self) -> bool {
        let Some(own) = &self.allergens else { return true };
        offered.allergens.as_ref().is_some_and(|theirs| theirs.iter().all(|name| own.contains(name)))
    }
}
