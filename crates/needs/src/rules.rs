//! The built-in rules, and the conditions under which a rule applies.

use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use standin_core::input::{NeedRule, NeedSort, Origin, Record, RecordKind};

use crate::text::plain;

macro_rules! embedded {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../phrases/", $name, ".csv")))),*]
    };
}

/// They are read as a shop's own file is, and all apply at once.
pub fn built_in() -> Vec<NeedRule> {
    let mut rules = Vec::new();
    for (name, content) in embedded!("common", "en", "de", "es", "fr", "it", "nl") {
        let mut file = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(content.as_bytes());
        let header = file.headers().expect("a header").iter();
        let columns = header.map(|column| column.parse().expect("a column of ours")).collect_vec();
        for cells in file.records() {
            let cells = cells.unwrap_or_else(|cause| panic!("{name}.csv: {cause}"));
            let row = columns.iter().copied().zip(cells.iter().map(Some)).collect();
            match Record::parse(RecordKind::Needs, &row, &Origin::default()) {
                Ok(Record::Need(rule)) => rules.push(rule),
                other => panic!("{name}.csv: {cells:?} gives {other:?}"),
            }
        }
    }
    rules
}

/// What conditions can ask of a product.
#[derive(Default)]
pub struct Setting<'a> {
    /// The names of its contexts.
    pub contexts: Vec<&'a str>,
    /// Its category, as [`path`] gives it.
    pub category: CompactString,
}

impl Setting<'_> {
    pub fn is_any_of(&self, contexts: &[&str]) -> bool {
        self.contexts.iter().any(|context| contexts.contains(context))
    }
}

/// Plain, with `>` before and after each level, so that a part of a path is a substring.
pub fn path(category: &str) -> CompactString {
    format_compact!(">{}>", category.split('>').map(plain).filter(|level| !level.is_empty()).format(">"))
}

enum Test {
    Context(CompactString),
    Category(CompactString),
}

impl Test {
    fn holds(&self, setting: &Setting) -> bool {
        match self {
            Self::Context(name) => setting.contexts.contains(&name.as_str()),
            Self::Category(path) => setting.category.contains(path.as_str()),
        }
    }
}

/// A rule's `category` cell, such as `@pets|!@toys` or `Baby > Food`.
#[derive(Default)]
pub struct Condition {
    any_of: Vec<Test>,
    none_of: Vec<Test>,
}

impl Condition {
    pub fn parse(cell: &str) -> Self {
        let test = |entry: &str| match entry.trim().strip_prefix('@') {
            Some(context) => Test::Context(NeedRule::name(context)),
            None => Test::Category(path(entry)),
        };
        let mut condition = Self::default();
        for entry in cell.split('|').map(str::trim).filter(|entry| !entry.is_empty()) {
            match entry.strip_prefix('!') {
                Some(negated) => condition.none_of.push(test(negated)),
                None => condition.any_of.push(test(entry)),
            }
        }
        condition
    }

    pub fn is_blank(&self) -> bool {
        self.any_of.is_empty() && self.none_of.is_empty()
    }

    pub fn holds(&self, setting: &Setting) -> bool {
        (self.any_of.is_empty() || self.any_of.iter().any(|test| test.holds(setting)))
            && !self.none_of.iter().any(|test| test.holds(setting))
    }
}

/// A [`NeedRule`], ready to apply.
pub struct CompiledRule {
    pub need: CompactString,
    pub sort: NeedSort,
    pub values: Vec<CompactString>,
    pub condition: Condition,
}

impl CompiledRule {
    pub fn new(rule: &NeedRule) -> Self {
        let values = rule.value.split('|').map(NeedRule::name).filter(|value| !value.is_empty()).collect();
        Self { need: rule.need.clone(), sort: rule.sort, values, condition: Condition::parse(&rule.category) }
    }

    pub fn has_value(&self, value: &str) -> bool {
        self.values.iter().any(|own| own == value)
    }
}
