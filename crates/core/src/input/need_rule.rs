//! One row of a file of needs.

use compact_str::CompactString;
use strum::{EnumString, IntoStaticStr};

use super::{BadValue, Column, Row, row::required};

/// A blank cell is an empty string.
#[derive(Clone, Debug, PartialEq)]
pub struct NeedRule {
    pub need: CompactString,
    pub sort: NeedSort,
    pub value: CompactString,
    pub phrase: CompactString,
    pub category: CompactString,
}

/// The manual's page on needs says what each does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum NeedSort {
    Claim,
    Fit,
    Caution,
    Off,
    Strict,
    Weak,
    /// Takes a shop's own rule away.
    None,
    Ignore,
    Context,
    Substance,
    Negation,
    Implies,
    Excludes,
    Default,
    Required,
    Exclusive,
    Allergen,
    Attribute,
}

impl NeedRule {
    /// Makes `Gluten Free` and `gluten-free` one name. A fit's name, such as `active_ingredient`, keeps its underscore.
    pub fn name(text: &str) -> CompactString {
        text.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-").replace("_free", "-free").into()
    }

    pub(super) fn parse(row: &Row) -> Result<Self, BadValue> {
        let cell = |column| row.id::<CompactString>(column).map(Option::unwrap_or_default);
        let sort = row.choice(Column::Sort, "claim, fit, caution, off, strict, none or another sort of need");
        let rule = Self {
            need: Self::name(&cell(Column::Need)?),
            sort: required(Column::Sort, sort)?,
            value: cell(Column::Value)?,
            phrase: cell(Column::Phrase)?,
            category: cell(Column::Category)?,
        };
        if rule.need.contains('=') {
            let expected = "a name without `=`; a fit's value goes in the column value";
            return Err(BadValue::Unreadable { column: Column::Need, value: rule.need.into(), expected });
        }
        match rule.needed_columns().iter().find(|group| !group.iter().any(|&column| row.is_filled(column))) {
            Some(group) => Err(BadValue::Missing(Column::one_of(group))),
            None => Ok(rule),
        }
    }

    /// Without one of each group, the rule would do nothing, or apply to every product.
    fn needed_columns(&self) -> &'static [&'static [Column]] {
        use Column::{Category, Need, Phrase, Value};
        use NeedSort::*;
        match self.sort {
            Claim | Caution => &[&[Need], &[Phrase, Category]],
            Fit => &[&[Need], &[Phrase, Category], &[Phrase, Value]],
            Off | Strict | Weak | Exclusive => &[&[Need]],
            None => &[],
            Ignore => &[&[Phrase]],
            Context | Substance | Allergen | Attribute => &[&[Need], &[Phrase]],
            Negation => &[&[Value], &[Phrase]],
            Implies | Excludes => &[&[Need], &[Value]],
            Default => &[&[Need], &[Value], &[Category]],
            Required => &[&[Need], &[Category]],
        }
    }
}
