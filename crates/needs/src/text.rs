//! Text in the plain form in which phrases are matched.

use std::ops::Range;

use compact_str::CompactString;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

/// A need that is stated later than this is not in a title.
const MAX_CHARACTERS: usize = 500;
const SIGNS: [char; 5] = [',', '%', '+', '&', '/'];
/// Stands for a number in `tokens`, and for any number in a phrase.
pub const NUMBER: char = '#';

/// Lower-case words without accents, numbers and signs.
#[derive(Clone, Default)]
pub struct Tokens {
    /// With a space before and after each token, and [`NUMBER`] for each number.
    pub text: String,
    /// Each number with its position in `text`. One that a phrase leaves open is blank.
    pub numbers: Vec<(usize, CompactString)>,
}

impl Tokens {
    pub fn of_text(text: &str) -> Self {
        Self::new(text, false)
    }

    pub fn of_phrase(phrase: &str) -> Self {
        Self::new(phrase, true)
    }

    fn new(text: &str, is_phrase: bool) -> Self {
        let characters = fold(text);
        let mut tokens = Self { text: String::with_capacity(characters.len() + 8), numbers: Vec::new() };
        tokens.text.push(' ');
        let mut rest = &characters[..];
        while let [first, others @ ..] = rest {
            let length = tokens.text.len();
            rest = if first.is_ascii_digit() {
                tokens.take_number(rest)
            } else if first.is_alphabetic() {
                tokens.take_word(rest)
            } else if is_phrase && *first == NUMBER {
                tokens.push_number(CompactString::default());
                others
            } else {
                tokens.text.extend(SIGNS.iter().filter(|&sign| sign == first));
                others
            };
            if tokens.text.len() > length {
                tokens.text.push(' ');
            }
        }
        tokens
    }

    fn take_word<'a>(&mut self, characters: &'a [char]) -> &'a [char] {
        let (word, rest) = split_while(characters, char::is_alphabetic);
        match (word, rest) {
            // An elided article would read as the size L or the battery D.
            (['l' | 'd'], ['\'', next, ..]) if next.is_alphabetic() => rest,
            (_, ['\'', 's', after @ ..]) if !after.first().is_some_and(|next| next.is_alphanumeric()) => {
                self.text.extend(word.iter().chain(&['s']));
                after
            }
            _ => {
                self.text.extend(word);
                rest
            }
        }
    }

    fn take_number<'a>(&mut self, characters: &'a [char]) -> &'a [char] {
        let (whole, mut rest) = split_while(characters, |digit| digit.is_ascii_digit());
        let mut number: CompactString = whole.iter().collect();
        if let ['.' | ',', digit, ..] = rest
            && digit.is_ascii_digit()
        {
            let fraction;
            (fraction, rest) = split_while(&rest[1..], |digit| digit.is_ascii_digit());
            number.push('.');
            number.extend(fraction);
        }
        self.push_number(number);
        rest
    }

    fn push_number(&mut self, number: CompactString) {
        self.numbers.push((self.text.len(), number));
        self.text.push(NUMBER);
    }

    /// The tokens with their numbers, joined by single spaces.
    pub fn plain(&self) -> CompactString {
        self.within(&(0..self.text.len()))
    }

    pub fn within(&self, span: &Range<usize>) -> CompactString {
        let numbers = self.numbers.iter().filter(|(position, _)| span.contains(position));
        let words = self.text[span.clone()].trim().split(NUMBER);
        words.interleave(numbers.map(|(_, number)| number.as_str())).collect()
    }
}

pub fn plain(text: &str) -> CompactString {
    Tokens::of_text(text).plain()
}

fn split_while(characters: &[char], holds: impl Fn(char) -> bool) -> (&[char], &[char]) {
    characters.split_at(characters.iter().take_while(|&&character| holds(character)).count())
}

/// Lower case, without accents, and with one kind of apostrophe.
fn fold(text: &str) -> Vec<char> {
    if text.is_ascii() {
        return text.chars().take(MAX_CHARACTERS).map(|character| character.to_ascii_lowercase()).collect();
    }
    let mut folded = Vec::new();
    for character in text.nfd().take(MAX_CHARACTERS).flat_map(char::to_lowercase) {
        match character {
            '\u{300}'..='\u{36f}' | '\u{ad}' => {}
            'ß' => folded.extend(['s', 's']),
            'œ' => folded.extend(['o', 'e']),
            '’' | '´' => folded.push('\''),
            _ => folded.push(character),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_text_agree() {
        assert_eq!(plain("Children’s CAFÉ-Süße 9V, 0,0%"), "childrens cafe susse 9 v , 0.0 %");
        assert_eq!(plain("Huile d'arachide #2"), "huile arachide 2");
    }
}
