//! What one text states: a title, a tag, an attribute or one level of a category.

use std::ops::Range;

use itertools::Itertools;
use standin_core::input::NeedSort;

use crate::{
    Name,
    phrases::{PhraseIndex, PhraseMatch},
    rules::Setting,
    text::{NUMBER, Tokens},
};

/// A text with all of its matches.
pub struct Scanned<'a> {
    tokens: Tokens,
    matches: Vec<PhraseMatch<'a>>,
}

#[derive(Default)]
pub struct Statements<'a> {
    pub claims: Vec<StatedClaim<'a>>,
    /// Each fit's name with a value.
    pub fits: Vec<(&'a Name, Name)>,
    pub cautions: Vec<&'a Name>,
}

pub struct StatedClaim<'a> {
    pub name: &'a Name,
    pub is_weak: bool,
}

impl<'a> Scanned<'a> {
    pub fn new(phrases: &'a PhraseIndex, text: &str) -> Self {
        let tokens = Tokens::of_text(text);
        Self { matches: phrases.find(&tokens), tokens }
    }

    /// `place` is `title` or `category`, as a context's rule may name it.
    pub fn contexts(&self, place: &str) -> impl Iterator<Item = &'a str> {
        let is_trap = |found: &&PhraseMatch| found.rule.sort == NeedSort::Ignore && found.rule.condition.is_blank();
        let counts = move |found: &&PhraseMatch| {
            found.rule.sort == NeedSort::Context
                && (found.rule.values.is_empty() || found.rule.has_value(place))
                && !self.matches.iter().filter(is_trap).any(|trap| trap.hides(found))
        };
        self.matches.iter().filter(counts).map(|found| found.rule.need.as_str())
    }

    pub fn statements(&self, setting: &Setting) -> Statements<'a> {
        let applying = self
            .matches
            .iter()
            .filter(|found| found.rule.sort != NeedSort::Context && found.rule.condition.holds(setting));
        let (switched_off, applying): (Vec<_>, Vec<_>) = applying.partition(|found| found.rule.sort == NeedSort::Off);
        let is_visible = |found: &&PhraseMatch| {
            !applying.iter().any(|other| other.hides(found))
                && !switched_off.iter().any(|off| off.covers(&found.span) && off.rule.need == found.rule.need)
        };
        let visible = applying.iter().copied().filter(is_visible).sorted_by_key(|found| found.span.start).collect_vec();
        let sentence = Sentence { text: &self.tokens.text, matches: &visible };

        let mut statements = Statements::default();
        for &found in &visible {
            let rule = found.rule;
            match rule.sort {
                NeedSort::Claim if !sentence.is_denied(&found.span) => {
                    statements.claims.push(StatedClaim { name: &rule.need, is_weak: rule.has_value("weak") });
                }
                NeedSort::Fit => {
                    statements.fits.extend(fit_values(found, &self.tokens).map(|value| (&rule.need, value)))
                }
                NeedSort::Caution => statements.cautions.push(&rule.need),
                _ => {}
            }
        }
        for substance in sentence.negated_substances() {
            statements.claims.push(StatedClaim { name: &substance.rule.need, is_weak: false });
        }
        statements
    }
}

/// A rule that gives no value takes the phrase itself for it.
pub fn fit_values(found: &PhraseMatch, tokens: &Tokens) -> impl Iterator<Item = Name> {
    let values = &found.rule.values;
    let phrase = values.is_empty().then(|| tokens.within(&found.span).replace(' ', "").into());
    values.iter().map(|value| value.replace(NUMBER, without_idle_zeros(&found.number)).into()).chain(phrase)
}

/// `8.0` and `08` are the size `8`.
pub fn without_idle_zeros(number: &str) -> &str {
    let number = if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number };
    number.strip_prefix('0').filter(|rest| rest.starts_with(|digit: char| digit.is_ascii_digit())).unwrap_or(number)
}

/// The visible matches of a text, in order, read for negation.
struct Sentence<'s, 'a> {
    text: &'s str,
    matches: &'s [&'s PhraseMatch<'a>],
}

impl<'s, 'a> Sentence<'s, 'a> {
    fn negations(&self, kind: &str) -> impl Iterator<Item = &Range<usize>> {
        let of_kind = self
            .matches
            .iter()
            .filter(move |found| found.rule.sort == NeedSort::Negation && found.rule.has_value(kind));
        of_kind.map(|found| &found.span)
    }

    /// What stands between two spans, if they are in this order.
    fn between(&self, first: &Range<usize>, second: &Range<usize>) -> Option<&str> {
        self.text.get(first.end..second.start).map(str::trim)
    }

    /// As in "not gluten free".
    fn is_denied(&self, span: &Range<usize>) -> bool {
        self.negations("not").any(|not| self.between(not, span) == Some(""))
    }

    /// As in "gluten, egg and dairy free" and "sin gluten ni lactosa".
    fn negated_substances(&self) -> Vec<&'s PhraseMatch<'a>> {
        let substances = self.matches.iter().copied().filter(|found| found.rule.sort == NeedSort::Substance);
        let mut negated = Vec::new();
        for first in substances.clone() {
            let (mut list, mut is_complete) = (vec![first], true);
            let mut later = substances.clone().filter(|next| next.span.start >= first.span.start);
            loop {
                let last = list[list.len() - 1].span.clone();
                // Commas alone make no list: "Peanut, Gluten Free" holds peanuts.
                if is_complete && self.is_negated(&first.span, &last) {
                    negated.extend(list.iter().copied());
                }
                let Some(next) = later.find(|next| next.span.start >= last.end) else { break };
                is_complete = self.negations("and").any(|and| {
                    matches!(self.between(&last, and), Some("" | ",")) && self.between(and, &next.span) == Some("")
                });
                if !is_complete && self.between(&last, &next.span) != Some(",") {
                    break;
                }
                list.push(next);
            }
        }
        negated
    }

    fn is_negated(&self, first: &Range<usize>, last: &Range<usize>) -> bool {
        self.negations("before").any(|before| self.between(before, first) == Some("") && !self.is_denied(before))
            || (self.negations("after").any(|after| self.between(last, after) == Some("")) && !self.is_denied(first))
    }
}
