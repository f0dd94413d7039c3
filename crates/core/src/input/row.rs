//! One row of text cells, and the reading of a cell as an id, number, time or list.

use std::{borrow::Cow, str::FromStr};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use serde_json::Value;
use strum::EnumCount;

use super::Column;

const MAX_ID_BYTES: usize = 512;
const MAX_CELL_BYTES: usize = 1 << 20;
const SHOWN_CHARACTERS: usize = 60;
/// Unlike a blank, it says that there is nothing.
const EMPTY_LIST: &str = "[]";
const NO_ALLERGENS: [&str; 12] = [
    "none",
    "no allergens",
    "nil",
    "keine",
    "ninguno",
    "ninguna",
    "aucun",
    "nessuno",
    "geen",
    "en:none",
    "{}",
    EMPTY_LIST,
];
const UNKNOWN_ALLERGENS: [&str; 9] = ["unknown", "n/a", "#n/a", "na", "null", "nan", "\\n", "?", "-"];

#[derive(Debug, thiserror::Error)]
pub enum BadValue {
    #[error("{0} is missing or blank")]
    Missing(String),
    #[error("{column} is {value:?}, but must be {expected}")]
    Unreadable { column: Column, value: String, expected: &'static str },
}

/// A cell is absent (`None`), blank or filled.
pub struct Row<'a> {
    cells: [Option<&'a str>; Column::COUNT],
    /// A null is a blank, except that a blank list is empty and a null one is unknown.
    nulls: [bool; Column::COUNT],
}

/// From each column's text, where `None` is a null.
impl<'a> FromIterator<(Column, Option<&'a str>)> for Row<'a> {
    fn from_iter<I: IntoIterator<Item = (Column, Option<&'a str>)>>(cells: I) -> Self {
        let mut row = Self { cells: [None; Column::COUNT], nulls: [false; Column::COUNT] };
        cells.into_iter().for_each(|(column, text)| row.set(column, text));
        row
    }
}

/// A JSON value as the text of a cell, or `None` for a null. A list becomes `a|b`.
pub fn cell_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        Value::Array(items) if items.is_empty() => Some(EMPTY_LIST.into()),
        Value::Array(items) => Some(items.iter().filter_map(cell_text).collect::<Vec<_>>().join("|").into()),
        Value::Bool(_) | Value::Number(_) | Value::Object(_) => Some(value.to_string().into()),
    }
}

/// One attribute as a part of the cell `attributes`. It may have several values, as in `S|M`.
pub fn attribute_entries(name: &str, values: &str) -> String {
    let name = name.replace(['|', '='], " ");
    let is_value = |value: &&str| !name.trim().is_empty() && !["", EMPTY_LIST].contains(&value.trim());
    values.split('|').filter(is_value).map(|value| format!("|{name}={value}")).collect()
}

type Parsed<T> = Result<Option<T>, BadValue>;

impl<'a> Row<'a> {
    fn set(&mut self, column: Column, text: Option<&'a str>) {
        let filled = text.map(str::trim).filter(|&text| text != EMPTY_LIST || column.is_list());
        self.cells[column as usize] = Some(filled.unwrap_or_default());
        self.nulls[column as usize] = text.is_none();
    }

    pub fn remove(&mut self, column: Column) {
        self.cells[column as usize] = None;
    }

    pub fn has(&self, column: Column) -> bool {
        self.cells[column as usize].is_some()
    }

    pub fn is_filled(&self, column: Column) -> bool {
        self.cells[column as usize].is_some_and(|text| !text.is_empty())
    }

    /// Reads a filled cell with `parse`; an absent or blank one gives `None`.
    pub(super) fn read<T>(
        &self,
        column: Column,
        expected: &'static str,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Parsed<T> {
        let Some(text) = self.cells[column as usize].filter(|text| !text.is_empty()) else { return Ok(None) };
        let unreadable =
            || BadValue::Unreadable { column, value: text.chars().take(SHOWN_CHARACTERS).collect(), expected };
        parse(text).map(Some).ok_or_else(unreadable)
    }

    pub(super) fn text(&self, column: Column) -> Parsed<&'a str> {
        let fits = |text: &&str| text.len() <= MAX_CELL_BYTES && !text.contains('\0');
        self.read(column, "text of at most 1 MiB, without NUL characters", |text| Some(text).filter(fits))
    }

    pub(super) fn id<T: From<&'a str>>(&self, column: Column) -> Parsed<T> {
        let fits = |text: &str| text.len() <= MAX_ID_BYTES && !text.contains(char::is_control);
        self.read(column, "an id of at most 512 bytes, on one line", |text| fits(text).then(|| text.into()))
    }

    pub(super) fn required_id<T: From<&'a str>>(&self, column: Column) -> Result<T, BadValue> {
        required(column, self.id(column))
    }

    pub(super) fn number(&self, column: Column) -> Parsed<f64> {
        self.read(column, "a number such as 2 or 1.5", parse_number)
    }

    pub(super) fn price(&self) -> Parsed<f64> {
        self.read(Column::Price, "a price such as 1.99", |text| parse_number(text).filter(|&price| price >= 0.0))
    }

    pub(super) fn time(&self, column: Column) -> Parsed<DateTime<Utc>> {
        self.read(column, "a time such as 2025-06-01T15:30:00Z, or seconds since 1970", parse_time)
    }

    pub(super) fn flag(&self, column: Column) -> Parsed<bool> {
        self.read(column, "true or false", parse_flag)
    }

    pub(super) fn choice<T: FromStr>(&self, column: Column, expected: &'static str) -> Parsed<T> {
        self.read(column, expected, |text| text.parse().ok())
    }

    /// Reads `a|B` as a sorted set of lower-case names. Commas and semicolons divide too, so that an allergen in
    /// `milk, nuts` cannot slip past a filter.
    pub(super) fn names(&self, column: Column) -> Parsed<Vec<String>> {
        let names = self.text(column)?.unwrap_or_default().split(['|', ',', ';']).map(str::trim);
        let mut names: Vec<_> = names.filter(|name| !["", EMPTY_LIST].contains(name)).map(str::to_lowercase).collect();
        names.sort();
        names.dedup();
        Ok((!self.nulls[column as usize]).then_some(names))
    }

    /// A blank cell is unknown: in a half-filled column it must not make a product safe.
    pub(super) fn allergens(&self) -> Parsed<Vec<String>> {
        let text = self.text(Column::Allergens)?.unwrap_or_default().to_lowercase();
        if NO_ALLERGENS.contains(&text.as_str()) {
            return Ok(Some(Vec::new()));
        }
        let is_known = |names: &Vec<String>| !names.iter().all(|name| UNKNOWN_ALLERGENS.contains(&name.as_str()));
        Ok(self.names(Column::Allergens)?.filter(is_known))
    }

    /// Reads `Size=42|colour=Red` as a sorted list of `name=value`, with the names in lower case.
    pub(super) fn attributes(&self) -> Parsed<Vec<String>> {
        self.text(Column::Attributes)?;
        self.read(Column::Attributes, "a list such as size=42|colour=red", |text| {
            let mut attributes = Vec::new();
            for entry in text.split('|').map(str::trim).filter(|entry| !["", EMPTY_LIST].contains(entry)) {
                let (name, value) = entry.split_once('=').filter(|(name, _)| !name.is_empty())?;
                if !value.trim().is_empty() {
                    attributes.push(format!("{}={}", name.trim().to_lowercase(), value.trim()));
                }
            }
            attributes.sort();
            attributes.dedup();
            Some(attributes)
        })
    }
}

pub(super) fn required<T>(column: Column, cell: Parsed<T>) -> Result<T, BadValue> {
    cell?.ok_or_else(|| BadValue::Missing(column.to_string()))
}

pub fn parse_flag(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn parse_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.abs() < 1e15)
}

/// Reads ISO 8601, taken as UTC if it has no offset, or seconds, milli-, micro- or nanoseconds since 1970.
pub fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    if let Ok(number) = text.parse::<f64>() {
        let compact_date = (text.len() == 8).then(|| NaiveDate::parse_from_str(text, "%Y%m%d").ok()).flatten();
        return compact_date.map(midnight).or_else(|| since_1970(number));
    }
    // The commonest form has a parser of its own, which is several times faster than one that follows a format.
    let time = DateTime::parse_from_rfc3339(text).map(|time| time.to_utc()).ok().or_else(|| looser_iso_8601(text));
    // A short year would be a day or a month: `01-02-03` is not in the year 1.
    time.filter(|time| (0..YEAR_5000).contains(&time.timestamp()))
}

fn looser_iso_8601(text: &str) -> Option<DateTime<Utc>> {
    let text = text.replacen('T', " ", usize::from(text.as_bytes().get(10) == Some(&b'T')));
    let local = text.trim_end_matches("UTC").trim_end_matches('Z').trim_end();
    let naive = |format| NaiveDateTime::parse_from_str(local, format).ok().map(|time| time.and_utc());
    let with_offset = |format| DateTime::parse_from_str(&text, format).ok().map(|time| time.to_utc());
    naive("%Y-%m-%d %H:%M:%S%.f")
        .or_else(|| with_offset("%Y-%m-%d %H:%M:%S%.f %#z"))
        .or_else(|| naive("%Y-%m-%d %H:%M"))
        .or_else(|| with_offset("%Y-%m-%d %H:%M %#z"))
        .or_else(|| NaiveDate::parse_from_str(local, "%Y-%m-%d").ok().map(midnight))
}

const YEAR_5000: i64 = 95_617_584_000;

fn midnight(date: NaiveDate) -> DateTime<Utc> {
    date.and_time(NaiveTime::MIN).and_utc()
}

/// Takes the first unit that gives a time before the year 5000.
fn since_1970(number: f64) -> Option<DateTime<Utc>> {
    let per_second =
        [1.0, 1e3, 1e6, 1e9].into_iter().find(|unit| (0.0..YEAR_5000 as f64).contains(&(number / unit)))?;
    DateTime::from_timestamp_micros((number * (1e6 / per_second)) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        for text in [
            "2025-06-01T15:30:00Z",
            "2025-06-01 15:30:00",
            "2025-06-01 15:30",
            "2025-06-01 15:30:00.000 UTC",
            "2025-06-01 11:30:00 -0400",
            "2025-06-01T17:30:00+02:00",
            "2025-06-01 17:30:00+02",
            "1748791800",
            "1748791800000",
            "1748791800000000",
        ] {
            assert_eq!(parse_time(text).map(|time| time.timestamp()), Some(1_748_791_800), "{text}");
        }
        assert_eq!(parse_time("20250601"), parse_time("2025-06-01"));
    }

    #[test]
    fn ambiguous_or_impossible_times_are_refused() {
        for text in ["01/02/2025", "01-02-03", "2025-13-01", "NaN", "-5", "1e30"] {
            assert_eq!(parse_time(text), None, "{text}");
        }
    }
}
