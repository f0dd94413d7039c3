//! Finds rules' phrases in a text.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use compact_str::CompactString;
use foldhash::HashMap;

use crate::{rules::CompiledRule, text::Tokens};

pub struct PhraseIndex {
    rules: Vec<CompiledRule>,
    automaton: AhoCorasick,
    /// For each of the automaton's patterns, the phrases that give it.
    phrases: Vec<Vec<Phrase>>,
}

struct Phrase {
    rule: usize,
    /// The numbers that it must meet, in order. A blank one is any.
    numbers: Vec<CompactString>,
}

#[derive(Clone)]
pub struct PhraseMatch<'a> {
    pub rule: &'a CompiledRule,
    /// In the tokens' text, without the spaces around it.
    pub span: Range<usize>,
    /// What stood at the phrase's first open number.
    pub number: CompactString,
}

impl PhraseMatch<'_> {
    pub fn covers(&self, span: &Range<usize>) -> bool {
        self.span.start <= span.start && span.end <= self.span.end
    }

    pub fn hides(&self, other: &Self) -> bool {
        self.covers(&other.span) && self.span != other.span
    }
}

impl PhraseIndex {
    /// Takes each rule with its cell of phrases.
    pub fn new<'a>(with_phrases: impl Iterator<Item = (CompiledRule, &'a str)>) -> Self {
        let (mut rules, mut by_pattern) = (Vec::new(), HashMap::<String, Vec<Phrase>>::default());
        for (rule, cell) in with_phrases {
            for phrase in cell.split('|').map(str::trim) {
                let Tokens { text, numbers } = Tokens::of_phrase(phrase);
                if text.trim().is_empty() {
                    continue;
                }
                // A pattern's spaces tie it to the ends of words.
                let pattern = if phrase.starts_with('*') { text.trim_start() } else { &text };
                let pattern = if phrase.ends_with('*') { pattern.trim_end() } else { pattern };
                let numbers = numbers.into_iter().map(|(_, number)| number).collect();
                by_pattern.entry(pattern.into()).or_default().push(Phrase { rule: rules.len(), numbers });
            }
            rules.push(rule);
        }
        let (patterns, phrases): (Vec<_>, _) = by_pattern.into_iter().unzip();
        Self { rules, automaton: AhoCorasick::new(patterns).expect("phrases are short"), phrases }
    }

    /// Every match, overlapping ones too, whatever its rule's condition.
    pub fn find<'a>(&'a self, tokens: &Tokens) -> Vec<PhraseMatch<'a>> {
        let mut matches = Vec::new();
        for found in self.automaton.find_overlapping_iter(&tokens.text) {
            let text = &tokens.text[found.range()];
            let span =
                found.start() + usize::from(text.starts_with(' '))..found.end() - usize::from(text.ends_with(' '));
            let met = tokens.numbers.iter().filter(|(position, _)| span.contains(position)).map(|(_, number)| number);
            for phrase in &self.phrases[found.pattern()] {
                let mut numbers = phrase.numbers.iter().zip(met.clone());
                if numbers.clone().all(|(wanted, met)| wanted.is_empty() || wanted == met) {
                    let open = numbers.find(|(wanted, _)| wanted.is_empty());
                    let number = open.map(|(_, met)| met.clone()).unwrap_or_default();
                    matches.push(PhraseMatch { rule: &self.rules[phrase.rule], span: span.clone(), number });
                }
            }
        }
        matches
    }

    /// The matches that span the whole text.
    pub fn find_whole<'a>(&'a self, tokens: &Tokens) -> Vec<PhraseMatch<'a>> {
        let mut matches = self.find(tokens);
        matches.retain(|found| found.span.len() == tokens.text.trim().len());
        matches
    }
}
