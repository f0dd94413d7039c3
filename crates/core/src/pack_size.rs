//! Pack sizes such as `500 g` or `12 x 330 ml`, and how many of one pack replace another.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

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
const UNITS: &[(&[&str], Measure, f32)] = &[
    (&["mg"], Measure::Mass, 0.001),
    (&["g", "gr", "gram"], Measure::Mass, 1.0),
    (&["kg", "kilo", "kilogram"], Measure::Mass, 1000.0),
    (&["oz", "ounce"], Measure::Mass, 28.3495),
    (&["lb", "pound"], Measure::Mass, 453.592),
    (&["ml", "millilitre", "milliliter"], Measure::Volume, 1.0),
    (&["cl"], Measure::Volume, 10.0),
    (&["dl"], Measure::Volume, 100.0),
    (&["l", "ltr", "litre", "liter"], Measure::Volume, 1000.0),
    (&["floz", "fluidounce"], Measure::Volume, 29.5735),
    (&["pt", "pint"], Measure::Volume, 473.176),
    (&["qt", "quart"], Measure::Volume, 946.353),
    (&["gal", "gallon"], Measure::Volume, 3785.41),
    (&["ct", "count", "pc", "piece", "pack", "pk", "roll", "each"], Measure::Count, 1.0),
];

static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"^(?:(?<before>[0-9]+)[x×*])?(?<amount>[0-9]*[.,]?[0-9]+)(?<unit>[a-z.]+?)(?:[x×*](?<after>[0-9]+))?$";
    Regex::new(pattern).expect("a valid pattern")
});

fn unit(name: &str) -> Option<(Measure, f32)> {
    UNITS
        .iter()
        .find(|(names, ..)| names.contains(&name.trim_end_matches('s')))
        .map(|&(_, measure, size)| (measure, size))
}

impl PackSize {
    /// `word` must be in lower case.
    pub fn is_unit(word: &str) -> bool {
        unit(word).is_some()
    }

    /// Gives `None` for what is not a pack size, such as a shirt's `XL` or a shoe's `42`.
    pub fn parse(text: &str) -> Option<Self> {
        let compact: String = text.to_lowercase().split_whitespace().collect();
        let parts = SHAPE.captures(&compact)?;
        let (measure, unit_size) = unit(&parts["unit"].replace('.', ""))?;
        let packs = parts.name("before").or(parts.name("after")).map_or(Ok(1.0), |packs| packs.as_str().parse::<f32>());
        // `1,000 g` groups thousands, since nobody weighs to the milligram; `1,500 kg` has a decimal comma.
        let groups_thousands =
            unit_size <= 1.0 && parts["amount"].split_once(',').is_some_and(|(_, end)| end.len() == 3);
        let number: f32 = parts["amount"].replace(',', if groups_thousands { "" } else { "." }).parse().ok()?;
        let amount = packs.ok()? * number * unit_size;
        amount.is_normal().then_some(Self { amount, measure })
    }

    /// How many times larger this pack is than `other`, if they are measured alike.
    pub fn ratio_to(self, other: Self) -> Option<f32> {
        (self.measure == other.measure).then(|| self.amount / other.amount)
    }

    /// The whole number of `other` packs that comes nearest to this one.
    pub fn in_packs_of(self, other: Self) -> Option<u32> {
        self.ratio_to(other).map(|ratio| (ratio.round() as u32).max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packs(wanted: &str, offered: &str) -> Option<u32> {
        PackSize::parse(wanted)?.in_packs_of(PackSize::parse(offered)?)
    }

    #[test]
    fn quantities_convert_between_units() {
        assert_eq!(packs("1kg", "500 g"), Some(2));
        assert_eq!(packs("500 g", "1 KG"), Some(1));
        assert_eq!(packs("12 x 330 ml", "1 L"), Some(4));
        assert_eq!(packs("330ml x 6", "0,5 l"), Some(4));
        assert_eq!(packs("2 lbs", "16 oz"), Some(2));
        assert_eq!(packs("1,000 g", "250 g"), Some(4));
        assert_eq!(packs("1,500 kg", "500 g"), Some(3));
        assert_eq!(packs("1 gal", "32 fl. oz."), Some(4));
        assert_eq!(packs("12 pack", "6 ct"), Some(2));
    }

    #[test]
    fn unlike_or_unknown_sizes_have_no_quantity() {
        for other in ["1 l", "XL", "42", "0 g", ""] {
            assert_eq!(packs("1 kg", other), None, "{other}");
        }
    }
}
