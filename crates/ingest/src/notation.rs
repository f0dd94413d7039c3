//! Rewrites numbers, dates and text as people and spreadsheets write them into the plain forms that `core` reads.
//!
//! Where a value can be read in two ways, the rest of its file decides. The file is surveyed for that only when such
//! a value turns up. What cannot be rewritten is left as it is, for `core` to report.

use std::{cell::OnceCell, sync::LazyLock};

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use regex::Regex;
use standin_core::input::{BadValue, Column};

use crate::{
    Problem, ReadOptions,
    formats::{BINARY, Cells, Table},
    layout::Layout,
    options::{DateOrder, DecimalMark},
    vocabulary::{AVAILABILITY, meaning, plain},
};

const NUMBERS: [Column; 3] = [Column::Price, Column::Quantity, Column::Weight];
const TIMES: [Column; 2] = [Column::Timestamp, Column::UpdatedAt];
/// A spreadsheet's day numbers from 1970 to 2100.
const SERIAL_DAYS: std::ops::Range<f64> = 25_569.0..73_051.0;
/// What databases and spreadsheets write for "no value", in a column that is not free text.
const NOTHING: [&str; 8] = ["NULL", "null", "\\N", "NaN", "nan", "N/A", "n/a", "#N/A"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let currency = r"(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč|Fr\.|Rs\.?)";
    pattern(&format!(
        r"^(?<sign>[-−(+]?)\s*{currency}?\s*(?<minus>-?)(?<digits>[0-9](?:[0-9.,'’\s]*[0-9])?|[.,][0-9]+)(?:,-)?\s*{currency}?\)?$"
    ))
});
/// One mark before three digits, which could end the thousands or start the fraction.
static AMBIGUOUS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[1-9][0-9]{0,2}[.,][0-9]{3}$"));
static GROUPED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[0-9]*|[0-9]{1,3}(?:[^0-9][0-9]{2,3})*[^0-9][0-9]{3})$"));
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?<a>[0-9]{1,4}|[A-Za-z]{3,9})(?<mark>[-/. ]) ?(?<b>[0-9]{1,2}|[A-Za-z]{3,9}),?[-/. ] ?(?<c>[0-9]{1,4})(?:,?[ T]+(?<time>.+))?$",
    )
});
static SPOILT_ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+$"));
/// Only real tags, so that a size such as `<XL>` stays.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let inline = "a|b|i|u|em|strong|span|font|sup|sub|small|big|mark";
    let other = "p|br|hr|div|ul|ol|li|h[1-6]|table|tbody|tr|td|th|img|meta|iframe|center|blockquote";
    pattern(&format!(
        r"(?is)<(?:script|style)\b.*?</(?:script|style)>|<!--.*?-->|</?(?:(?<inline>{inline})|{other})(?:\s[^<>]*)?/?>"
    ))
});

pub struct Notation<'a> {
    table: &'a Table,
    layout: &'a Layout,
    options: &'a ReadOptions,
    decimal_mark: OnceCell<Option<DecimalMark>>,
    date_order: OnceCell<Option<DateOrder>>,
    has_serial_days: OnceCell<bool>,
}

impl<'a> Notation<'a> {
    pub fn new(table: &'a Table, layout: &'a Layout, options: &'a ReadOptions) -> Self {
        Self {
            table,
            layout,
            options,
            decimal_mark: OnceCell::new(),
            date_order: OnceCell::new(),
            has_serial_days: OnceCell::new(),
        }
    }

    /// `None` leaves the text as it is. `cells` is the row that it came from.
    pub fn rewrite(&self, column: Column, text: &str, cells: &Cells) -> Result<Option<String>, Problem> {
        use Column::*;
        let is_nothing = || NOTHING.contains(&text).then(String::new);
        match column {
            _ if text == BINARY => Err(Problem::Binary(column)),
            Title | Description | Brand | Category => Ok(without_html(text)),
            Price | Quantity | Weight if cells.is_number(text) => Ok(None),
            Price | Quantity | Weight => {
                is_nothing().map_or_else(|| self.number(column, text), |blank| Ok(Some(blank)))
            }
            Timestamp | UpdatedAt => is_nothing().map_or_else(|| self.time(column, text), |blank| Ok(Some(blank))),
            UserId | OrderId | SessionId | EventId | GroupId => {
                is_nothing().map_or_else(|| id(column, text), |blank| Ok(Some(blank)))
            }
            ProductId | SubstituteId | Source | Target | StoreId => id(column, text),
            OrderNumber => Ok(text.strip_prefix('#').map(str::to_owned)),
            InStock => Ok(meaning(AVAILABILITY, &plain(text))
                .or_else(|| Some(text.parse::<i32>().ok()? > 0))
                .map(|has| has.to_string())),
            _ => Ok(None),
        }
    }

    /// What all of the file's values in these columns that have a say agree on.
    fn consensus<T: PartialEq>(&self, columns: &[Column], say: impl Fn(&str) -> Option<T>) -> Option<T> {
        let positions: Vec<_> = columns.iter().filter_map(|&column| self.layout.position(column)).collect();
        let mut said = Vec::new();
        // A fault in the file is reported when its rows are read.
        let _ = self.table.survey(|cells| {
            for opinion in positions.iter().filter_map(|&position| say(cells.text(Some(position)))) {
                said.extend(Some(opinion).filter(|opinion| !said.contains(opinion)));
            }
        });
        said.pop().filter(|_| said.is_empty())
    }

    fn number(&self, column: Column, text: &str) -> Result<Option<String>, Problem> {
        if text.parse::<f64>().is_ok() && !AMBIGUOUS.is_match(text.trim_start_matches('-')) {
            return Ok(None);
        }
        let Some(parts) = AMOUNT.captures(text) else { return Ok(None) };
        let digits = &parts["digits"];
        let of_file = || {
            let say = |text: &str| evident_mark(AMOUNT.captures(text)?.name("digits")?.as_str());
            *self.decimal_mark.get_or_init(|| self.options.decimal_mark.or_else(|| self.consensus(&NUMBERS, say)))
        };
        // Few currencies have three decimals.
        let is_doubtful = self.table.may_have_decimal_commas() || text.parse::<f64>().is_err();
        let mark = match evident_mark(digits).or_else(|| AMBIGUOUS.is_match(digits).then(of_file)?) {
            Some(DecimalMark::Comma) => ',',
            None if digits.contains(',') || (is_doubtful && AMBIGUOUS.is_match(digits)) => {
                let (question, flags) =
                    ("its mark is for thousands or decimals", "--decimal-mark point or --decimal-mark comma");
                return Err(Problem::Ambiguous { column, value: text.into(), question, flags });
            }
            _ => '.',
        };
        let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, "0"));
        let sign = if matches!(&parts["sign"], "" | "+") && parts["minus"].is_empty() { "" } else { "-" };
        let is_sound = GROUPED.is_match(whole) && fraction.bytes().all(|byte| byte.is_ascii_digit());
        Ok(is_sound.then(|| format!("{sign}{}.{fraction}", whole.replace(|c: char| !c.is_ascii_digit(), ""))))
    }

    fn time(&self, column: Column, text: &str) -> Result<Option<String>, Problem> {
        if text.as_bytes().get(4) == Some(&b'-') && !text.ends_with(['M', 'm']) && text.as_bytes()[0].is_ascii_digit() {
            return Ok(None);
        }
        let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
        if let Some(days) = number(text) {
            let all_are = || self.consensus(&TIMES, |text| Some(SERIAL_DAYS.contains(&number(text)?))) == Some(true);
            let since_1970 = TimeDelta::seconds(((days - SERIAL_DAYS.start).clamp(0.0, 1e6) * 86_400.0).round() as i64);
            let is_serial = SERIAL_DAYS.contains(&days) && *self.has_serial_days.get_or_init(all_are);
            return Ok(is_serial.then(|| (chrono::DateTime::UNIX_EPOCH + since_1970).to_rfc3339()));
        }
        let Some(parts) = DATE.captures(text) else { return Ok(None) };
        let (a, b, c) = (&parts["a"], &parts["b"], &parts["c"]);
        let is_word = |part: &str| part.starts_with(char::is_alphabetic);
        let (year, month, day) = match () {
            () if is_word(a) => (c, a, b),
            () if a.len() == 4 => (a, b, c),
            // Dates with points are day-first wherever they are written.
            () if is_word(b) || &parts["mark"] == "." || a == b => (c, b, a),
            () if self.date_order(column, text)? == DateOrder::DayFirst => (c, b, a),
            () => (c, a, b),
        };
        let format =
            format!("{} {} %d", if year.len() == 4 { "%Y" } else { "%y" }, if is_word(month) { "%B" } else { "%m" });
        let date = NaiveDate::parse_from_str(&format!("{year} {month} {day}"), &format).ok();
        let time = parts.name("time").map_or("00:00", |time| time.as_str());
        let on_24_hours =
            ["%I:%M:%S %p", "%I:%M %p"].iter().find_map(|format| NaiveTime::parse_from_str(time, format).ok());
        Ok(date.map(|date| format!("{date} {}", on_24_hours.map_or(time.to_owned(), |time| time.to_string()))))
    }

    fn date_order(&self, column: Column, text: &str) -> Result<DateOrder, Problem> {
        let say = |text: &str| {
            let parts = DATE.captures(text)?;
            match (parts["a"].parse::<u32>().ok()?, parts["b"].parse::<u32>().ok()?) {
                (13..=31, ..=12) => Some(DateOrder::DayFirst),
                (..=12, 13..=31) => Some(DateOrder::MonthFirst),
                _ => None,
            }
        };
        let order = *self.date_order.get_or_init(|| self.options.date_order.or_else(|| self.consensus(&TIMES, say)));
        let (question, flags) =
            ("the day or the month comes first", "--date-order day-first or --date-order month-first");
        order.or_else(|| say(text)).ok_or_else(|| Problem::Ambiguous { column, value: text.into(), question, flags })
    }
}

/// The decimal mark, if these digits alone show it.
fn evident_mark(digits: &str) -> Option<DecimalMark> {
    let last = digits.chars().rfind(|mark| matches!(mark, '.' | ',')).filter(|_| !AMBIGUOUS.is_match(digits))?;
    let marks_thousands = digits.matches(last).count() > 1;
    Some(if (last == '.') != marks_thousands { DecimalMark::Point } else { DecimalMark::Comma })
}

fn id(column: Column, text: &str) -> Result<Option<String>, Problem> {
    if text.contains('+') && SPOILT_ID.is_match(text) {
        let expected = "the whole id: a spreadsheet has rounded it, so export the file again with ids as text";
        return Err(BadValue::Unreadable { column, value: text.into(), expected }.into());
    }
    // Exports write ="0017" to keep a spreadsheet from dropping the zeros.
    Ok(text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).map(str::to_owned))
}

fn without_html(text: &str) -> Option<String> {
    if !text.contains(['<', '&', '\n', '\u{a0}']) {
        return None;
    }
    let untagged = TAG.replace_all(text, |tag: &regex::Captures| if tag.name("inline").is_some() { "" } else { " " });
    Some(html_escape::decode_html_entities(&untagged).split_whitespace().collect::<Vec<_>>().join(" "))
}
