//! Pack sizes such as `500 g` or `12 x 330 ml`, from a size cell or from a title.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::Product;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackSize {
    /// In grams, millilitres or pieces.
    pub amount: f32,
    pub measure: Measure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    Mass,
    Volume,
    Count,
}

/// Spellings in the singular, with the size of the unit. Pints, quarts and gallons are the American ones.
const UNITS: &[(&str, Measure, f32)] = &[
    ("mg", Measure::Mass, 0.001),
    ("g gr gm grm gram gramm gramme gramo grammi", Measure::Mass, 1.0),
    ("kg kilo kilogram kilogramm", Measure::Mass, 1000.0),
    ("oz ounce", Measure::Mass, 28.3495),
    ("lb pound", Measure::Mass, 453.592),
    ("ml millilitre milliliter", Measure::Volume, 1.0),
    ("cl", Measure::Volume, 10.0),
    ("dl", Measure::Volume, 100.0),
    ("l lt ltr litre liter litro litri", Measure::Volume, 1000.0),
    ("floz fluidounce", Measure::Volume, 29.5735),
    ("pt pint", Measure::Volume, 473.176),
    ("qt quart", Measure::Volume, 946.353),
    ("gal gallon", Measure::Volume, 3785.41),
    ("ct count pc piece roll each ea stück stk ud unidade unidad pièce pezzi pz stuk", Measure::Count, 1.0),
    (CONTAINERS, Measure::Count, 1.0),
];
/// A weight before one of these is each one's, as in `330 ml 6 pack`. Before other counts it is the whole pack's.
const CONTAINERS: &str = "pack pk can bottle lata botella brick dosen flaschen bouteille lattine blikje er";
/// Words that start a count, as in `pack of 6`.
const COUNT_LEADS: [&str; 9] =
    ["pack of", "set of", "case of", "box of", "pack de", "lot de", "paquete de", "confezione da", "pack -"];
/// An amount next to one of these is a limit, a dose or the basis of a unit price.
const NOT_BEFORE_A_SIZE: &str = "per / to bis hasta max pro por je = proteínas";
const NOT_AFTER_A_SIZE: &str = "= + protein sugar fibre fiber carb carbs fat eiweiß capacity";
const TIMES: [&str; 3] = ["x", "×", "*"];
/// No drink comes in less, so `6 pack 330 ml` gives each can's volume.
const MIN_MILLILITRES_EACH: f32 = 60.0;
const MAX_MILLILITRES_EACH: f32 = 750.0;

/// A word's point is taken with it, so that `ca.200 g` has no fraction.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]*[.,]?[0-9]+|\p{L}+\.?|[×*=/+–-]").expect("a valid pattern"));

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn unit(name: &str) -> Option<PackSize> {
    let found = UNITS.iter().find(|(names, ..)| lists(names, name.trim_end_matches('s')));
    found.map(|&(_, measure, amount)| PackSize { amount, measure })
}

impl PackSize {
    /// `word` must be in lower case.
    pub fn is_unit(word: &str) -> bool {
        unit(word).is_some()
    }

    /// How many times larger this pack is than `other`, if they are measured alike.
    pub fn ratio_to(self, other: Self) -> Option<f32> {
        (self.measure == other.measure).then(|| self.amount / other.amount)
    }
}

/// What a pack holds. Twelve eggs of 700 g have both a weight and a count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PackContents {
    /// The whole pack's weight or volume.
    net: Option<PackSize>,
    count: Option<f32>,
}

impl PackContents {
    /// From the size cell, or else from the size attribute, or else from the title. Of a title that states a capacity,
    /// as a 2 l pan's does, only the count is taken.
    pub fn of(product: &Product, states_capacity: bool) -> Self {
        let attribute = product.attributes().find(|&(name, _)| name == "size").map(|(_, value)| value);
        let mut cells = product.size.as_deref().into_iter().chain(attribute).map(Self::of_cell);
        cells.find(|contents| !contents.is_unknown()).unwrap_or_else(|| {
            let contents = Self::of_title(product.title.as_deref().unwrap_or_default());
            Self { net: contents.net.filter(|_| !states_capacity), ..contents }
        })
    }

    /// Unknown for what is not a pack size, such as a shirt's `XL` or a shoe's `42`.
    pub fn of_cell(text: &str) -> Self {
        Self::read(text, 0.0)
    }

    /// There, milligrams are a dose.
    pub fn of_title(title: &str) -> Self {
        Self::read(title, 1.0)
    }

    pub fn is_unknown(self) -> bool {
        self == Self::default()
    }

    pub fn size(self) -> Option<PackSize> {
        self.net.or(self.count.map(|amount| PackSize { amount, measure: Measure::Count }))
    }

    /// How many of `other` hold as much as this pack, if they are measured alike.
    pub fn ratio_to(self, other: Self) -> Option<f32> {
        let by_net = self.net.zip(other.net).and_then(|(own, other)| own.ratio_to(other));
        by_net.or_else(|| Some(self.count? / other.count?))
    }

    fn read(text: &str, smallest_unit: f32) -> Self {
        if !text.contains(|digit: char| digit.is_ascii_digit()) {
            return Self::default();
        }
        let text = text.to_lowercase();
        let tokens = tokens(&text);
        let amounts: Vec<_> = (0..tokens.len()).filter_map(|at| Amount::at(&tokens, at, smallest_unit)).collect();
        let count = amounts.iter().rfind(|amount| amount.size.measure == Measure::Count);
        let nets = || amounts.iter().filter(|amount| amount.size.measure != Measure::Count);
        let Some(net) = nets().find(|net| net.packs.is_some()).or(nets().next_back()) else {
            return Self { net: None, count: count.map(|count| count.size.amount * count.packs.unwrap_or(1.0)) };
        };
        let packs = net.packs.or(count.filter(|count| count.multiplies(net)).map(|count| count.size.amount));
        Self {
            net: Some(PackSize { amount: net.size.amount * packs.unwrap_or(1.0), ..net.size }),
            count: packs.or(count.map(|count| count.size.amount)),
        }
    }
}

/// With `fl oz` as one word, and the `x` of `mlx6` as its own.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for token in TOKEN.find_iter(text).map(|found| found.as_str().trim_end_matches('.')) {
        match (tokens.last_mut(), token.strip_suffix('x')) {
            (Some(last @ &mut ("fl" | "fluid")), _) if matches!(token, "oz" | "ounce" | "ounces") => *last = "floz",
            (_, Some(stem)) if unit(stem).is_some() => tokens.extend([stem, "x"]),
            _ => tokens.push(token),
        }
    }
    tokens
}

/// A number with its unit.
struct Amount {
    position: usize,
    size: PackSize,
    /// The 6 of `6 x 330 ml`, `6 cans x 330 ml` or `330 ml x 6`.
    packs: Option<f32>,
    counts_containers: bool,
}

impl Amount {
    fn at(tokens: &[&str], position: usize, smallest_unit: f32) -> Option<Self> {
        let digits = Some(tokens[position]).filter(|token| token.ends_with(|digit: char| digit.is_ascii_digit()))?;
        let token = |offset: isize| {
            position.checked_add_signed(offset).and_then(|at| tokens.get(at)).copied().unwrap_or_default()
        };
        let whole = |offset| token(offset).parse::<u16>().ok().filter(|&count| count > 0).map(f32::from);
        if COUNT_LEADS.iter().any(|lead| lead.split_once(' ') == Some((token(-2), token(-1))))
            && unit(token(1)).is_none_or(|unit| unit.measure == Measure::Count)
        {
            let size = PackSize { amount: whole(0)?, measure: Measure::Count };
            return Some(Self { position, size, packs: None, counts_containers: true });
        }
        // As in `6-pack`.
        let unit_at = if token(1) == "-" { 2 } else { 1 };
        let unit = unit(token(unit_at)).filter(|unit| unit.amount >= smallest_unit)?;
        let is_range = matches!(token(-1), "-" | "–")
            && whole(-2).zip(whole(0)).is_some_and(|(from, to)| from < to && to <= 4.0 * from);
        if is_range
            || (lists(NOT_BEFORE_A_SIZE, token(-1)) && unit.measure != Measure::Count)
            || lists(NOT_AFTER_A_SIZE, token(unit_at + 1))
        {
            return None;
        }
        // `1,000 g` groups thousands, since nobody weighs to the milligram; `1,500 kg` has a decimal comma.
        let groups_thousands = unit.amount <= 1.0
            && digits.split_once([',', '.']).is_some_and(|(start, end)| end.len() == 3 && !["", "0"].contains(&start));
        let number: f32 = digits.replace([',', '.'], if groups_thousands { "" } else { "." }).parse().ok()?;
        let packs = if TIMES.contains(&token(-1)) {
            whole(-2).or(whole(-3).filter(|_| PackSize::is_unit(token(-2))))
        } else {
            whole(unit_at + 2).filter(|_| TIMES.contains(&token(unit_at + 1)))
        };
        let size = PackSize { amount: number * unit.amount, measure: unit.measure };
        let counts_containers = lists(CONTAINERS, token(unit_at).trim_end_matches('s'));
        size.amount.is_normal().then_some(Self { position, size, packs, counts_containers })
    }

    /// Whether this count's `net` is each piece's, and not the whole pack's.
    fn multiplies(&self, net: &Self) -> bool {
        let is_too_little_for_all = net.size.measure == Measure::Volume
            && net.size.amount <= MAX_MILLILITRES_EACH
            && net.size.amount / self.size.amount < MIN_MILLILITRES_EACH;
        self.counts_containers && (net.position < self.position || is_too_little_for_all)
    }
}

#[cfg(test)]
mod tests {
    use super::{Measure::*, *};

    #[track_caller]
    fn assert_sizes(read: fn(&str) -> PackContents, cases: &[(&str, f32, Measure)]) {
        for &(text, amount, measure) in cases {
            let size = read(text).size().unwrap_or_else(|| panic!("{text}"));
            assert!(size.measure == measure && (size.amount / amount - 1.0).abs() < 1e-3, "{text}: {size:?}");
        }
    }

    #[test]
    fn size_cells_are_read_as_people_write_them() {
        assert_sizes(
            PackContents::of_cell,
            &[
                ("1 KG", 1000.0, Mass),
                ("2 lbs", 907.2, Mass),
                ("1,000 g", 1000.0, Mass),
                ("1.000 g", 1000.0, Mass),
                ("1,500 kg", 1500.0, Mass),
                ("500 mg", 0.5, Mass),
                ("0,5 l", 500.0, Volume),
                ("32 fl. oz.", 946.4, Volume),
                ("12 x 330 ml", 3960.0, Volume),
                ("375ml x 24", 9000.0, Volume),
                ("375mlx24", 9000.0, Volume),
                ("6 ud. x 125 g", 750.0, Mass),
                ("1 Stück ca. 200 g (1 kg = 2,29 €)", 200.0, Mass),
                ("ca.200g", 200.0, Mass),
                ("6 ct", 6.0, Count),
                ("6er Pack", 6.0, Count),
            ],
        );
    }

    #[test]
    fn titles_give_the_whole_packs_size() {
        assert_sizes(
            PackContents::of_title,
            &[
                ("Dark 70% Chocolate 100g", 100.0, Mass),
                ("Lemonade 10x375ml 10 Pack", 3750.0, Volume),
                ("Peach Cups 120g 4 pack", 480.0, Mass),
                ("Crumpets 6 Pack 330g", 330.0, Mass),
                ("Lager 6-pack 330ml", 1980.0, Volume),
                ("Shampoo 8 fl oz (Pack of 2)", 473.2, Volume),
                ("Tea 50 g, 20 ct", 50.0, Mass),
                ("Bar 45 g with 12g Protein", 45.0, Mass),
                ("Nappies 9-14 kg, 40 pieces", 40.0, Count),
                ("Vitamin C 500 mg 60 count", 60.0, Count),
            ],
        );
    }

    #[test]
    fn unlike_or_unknown_sizes_have_no_ratio() {
        let ratio = |wanted, offered| PackContents::of_cell(wanted).ratio_to(PackContents::of_cell(offered));
        for other in ["1 l", "XL", "42", "0 g", "", "up to 25 kg", "2,29 €/100 g"] {
            assert_eq!(ratio("1 kg", other), None, "{other}");
        }
        assert_eq!((ratio("12 pack 700 g", "6 pack"), ratio("1 kg", "250 g")), (Some(2.0), Some(4.0)));
    }
}
