//! Judges a substitute against the wanted product's needs and pack size.

use std::borrow::Cow;

use itertools::Itertools;
use standin_needs::{Conflict, Name, Needs, Severity};

use super::{QueryError, Slot, SubstituteQuery, catalog::Catalog, packs::WantedPacks};
use crate::substitutes::CONFIDENT_FROM;

pub(super) enum Verdict {
    Sound,
    Demoted(Demotion),
    LeftOut,
}

/// Each takes any score below the one at which an answer is confident.
#[derive(Clone, Copy)]
pub(super) enum Demotion {
    /// It follows the confident entries, and keeps its place among the rest.
    NotConfident,
    /// It keeps this share of its score, so weaker matches that are sound can pass it.
    Scaled(f32),
}

impl Demotion {
    fn of(severity: Severity) -> Self {
        match severity {
            Severity::Unconfirmed => Self::NotConfident,
            Severity::Caution => Self::Scaled(0.45),
            Severity::Risky => Self::Scaled(0.1),
            Severity::BreaksStated | Severity::BreaksDeclared => Self::Scaled(0.05),
        }
    }

    /// `floor` is the least that it may give.
    pub fn apply(self, score: f32, floor: f32) -> f32 {
        const KEPT_UP_TO: f32 = 0.9 * CONFIDENT_FROM;
        match self {
            Self::NotConfident => score.min(KEPT_UP_TO + 0.08 * (score - KEPT_UP_TO)),
            Self::Scaled(share) => score.min(floor + share * (score - floor)),
        }
    }
}

/// Why an entry is not as good as its similarity says.
#[derive(Default)]
pub(super) struct Remarks {
    pub breaks: Vec<Name>,
    pub warnings: Vec<Name>,
}

pub(super) struct Assessor<'a> {
    catalog: &'a Catalog,
    pub needs: Cow<'a, Needs>,
    packs: WantedPacks,
    new_allergens: bool,
    relaxes_all: bool,
    relaxed: Vec<Name>,
}

impl<'a> Assessor<'a> {
    pub fn new(
        catalog: &'a Catalog,
        needs: Cow<'a, Needs>,
        packs: WantedPacks,
        query: &SubstituteQuery,
    ) -> Result<Self, QueryError> {
        let is_all = |name: &&String| name.eq_ignore_ascii_case("all");
        Ok(Self {
            catalog,
            needs,
            packs,
            new_allergens: query.new_allergens,
            relaxes_all: query.relax.iter().any(|name| is_all(&name)),
            relaxed: query
                .relax
                .iter()
                .filter(|name| !is_all(name))
                .map(|name| catalog.needs.name(name))
                .try_collect()?,
        })
    }

    fn check(&self, offered: Slot, mut report: impl FnMut(Conflict)) {
        self.needs.check(self.catalog.needs.of(offered), self.new_allergens, &mut report);
    }

    /// Conflicts that are milder than `counts_from` do not count.
    fn verdict_on_needs(&self, offered: Slot, counts_from: Severity) -> Verdict {
        let (mut worst, mut is_left_out) = (None, false);
        self.check(offered, |conflict| {
            if conflict.severity >= counts_from {
                worst = worst.max(Some(conflict.severity));
                is_left_out |=
                    conflict.is_break() && !self.relaxes_all && self.relaxed.iter().all(|name| name != conflict.name);
            }
        });
        match worst {
            _ if is_left_out => Verdict::LeftOut,
            None => Verdict::Sound,
            Some(severity) => Verdict::Demoted(Demotion::of(severity)),
        }
    }

    pub fn verdict(&self, offered: Slot, in_stock: Option<u32>) -> Verdict {
        match self.verdict_on_needs(offered, Severity::Unconfirmed) {
            Verdict::Sound if self.pack_warnings(offered, in_stock).next().is_some() => {
                Verdict::Demoted(Demotion::NotConfident)
            }
            verdict => verdict,
        }
    }

    /// A person chose it, so only what the catalog declares counts against it.
    pub fn verdict_on_pin(&self, offered: Slot) -> Verdict {
        self.verdict_on_needs(offered, Severity::BreaksDeclared)
    }

    /// Fewer products than the catalog, beyond which all are left out, if a claim gives such a set.
    pub fn only_possible(&self) -> Option<Vec<Slot>> {
        let claims = self.needs.strict_claims().filter(|claim| !self.relaxes_all && !self.relaxed.contains(claim));
        let fewest = claims.map(|claim| self.catalog.needs.keepers(claim)).min_by_key(|of| of.map_or(0, |of| of.len()));
        fewest.map(|keepers| keepers.into_iter().flatten().copied().collect())
    }

    pub fn leaves_out(&self, offered: Slot) -> bool {
        matches!(self.verdict_on_needs(offered, Severity::BreaksStated), Verdict::LeftOut)
    }

    pub fn breaks_a_need(&self, offered: Slot) -> bool {
        !matches!(self.verdict_on_needs(offered, Severity::BreaksStated), Verdict::Sound)
    }

    /// No more than are in stock.
    pub fn packs_to_pick(&self, offered: Slot, in_stock: Option<u32>) -> Option<u32> {
        Some(self.packs.in_packs_of(self.catalog.contents(offered))?.min(in_stock.unwrap_or(u32::MAX)))
    }

    fn pack_warnings(&self, offered: Slot, in_stock: Option<u32>) -> impl Iterator<Item = &'static str> + use<> {
        let contents = self.catalog.contents(offered);
        let is_short =
            in_stock.is_some_and(|held| self.packs.in_packs_of(contents).is_some_and(|needed| needed > held));
        [self.packs.is_far_from(contents).then_some("pack_size"), is_short.then_some("low_stock")].into_iter().flatten()
    }

    pub fn remarks(&self, offered: Slot, in_stock: Option<u32>) -> Remarks {
        let mut remarks = Remarks::default();
        self.check(offered, |conflict| {
            let (list, label) =
                (if conflict.is_break() { &mut remarks.breaks } else { &mut remarks.warnings }, conflict.label());
            if !list.contains(&label) {
                list.push(label);
            }
        });
        remarks.warnings.extend(self.pack_warnings(offered, in_stock).map(Name::from));
        remarks
    }
}
