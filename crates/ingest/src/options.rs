//! What a user can say about files where they do not speak for themselves.

use chrono::{DateTime, Utc};
use encoding_rs::Encoding;
use standin_cli::one_of;
use standin_core::input::{Column, EventKind, RecordKind, parse_time};

use crate::vocabulary::plain;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum BlankAllergens {
    #[default]
    Unknown,
    /// The product has no allergens
    None,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReadOptions {
    /// What the files hold, if their headers do not settle it
    #[arg(long = "as", value_name = "KIND", value_parser = one_of::<RecordKind>())]
    pub(crate) kind: Option<RecordKind>,
    /// Read a column of another name as one of ours, as in product_id=Artikel
    #[arg(long = "column", value_name = "OURS=THEIRS", value_parser = renaming::<Column>)]
    pub(crate) columns: Vec<(Column, String)>,
    /// Read an event code as view, cart or purchase, as in view=1. Rows of other unknown codes are then skipped
    #[arg(long = "event", value_name = "OURS=THEIRS", value_parser = renaming::<EventKind>)]
    pub(crate) events: Vec<(EventKind, String)>,
    /// The files' text encoding, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub(crate) encoding: Option<&'static Encoding>,
    /// How to read a date such as 01/02/2025, if no date in the file settles it
    #[arg(long)]
    pub(crate) date_order: Option<DateOrder>,
    /// How to read a number such as 1,299, if no number in the file settles it
    #[arg(long)]
    pub(crate) decimal_mark: Option<DecimalMark>,
    /// What a blank cell in the allergens column means
    #[arg(long, value_enum, default_value_t, value_name = "MEANING")]
    pub(crate) blank_allergens: BlankAllergens,
    /// The time at which undated stock rows were true [default: the file's modification time]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub(crate) as_of: Option<DateTime<Utc>>,
    /// Skip and count malformed rows, instead of failing
    #[arg(long)]
    pub(crate) skip_bad_rows: bool,
}

fn renaming<Ours: std::str::FromStr>(text: &str) -> Result<(Ours, String), String> {
    let (ours, theirs) = text.split_once('=').ok_or("expected our name, an equals sign, and the file's name")?;
    Ok((
        ours.trim().parse().map_err(|_| format!("{ours} is not one of Standin's names, which come first"))?,
        plain(theirs),
    ))
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    let label = name.replace("latin-1", "latin1");
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected a name such as windows-1252, utf-16 or shift_jis")
}

fn time(text: &str) -> Result<DateTime<Utc>, &'static str> {
    parse_time(text).ok_or("expected a time such as 2025-06-01T15:30:00Z")
}
