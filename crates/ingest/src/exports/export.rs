//! What the reader of an export does, and the helpers that several use.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use standin_core::input::{Column, parse_time};

use super::KnownProducts;
use crate::{IngestError, draft::Draft, formats::Cells, layout::Layout};

/// Why a sound row is not stored.
pub struct Skip(pub &'static str);

pub trait Export: Send {
    /// `None` for a file that is read by its header alone.
    fn name(&self) -> Option<&'static str>;

    fn adjust<'a>(&mut self, cells: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip>;

    /// Whether `adjust` fills this column although the file lacks it.
    fn supplies(&self, _: Column) -> bool {
        false
    }

    fn names_products_by_title(&self) -> bool {
        false
    }

    fn use_catalog(&mut self, _: &Option<KnownProducts>) {}

    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

pub(super) type Recognised = Result<Option<(Layout, Box<dyn Export>)>, IngestError>;

/// A sale price holds from its start to its end, either of which may be blank. A last day counts whole.
pub(super) fn apply_sale<'a>(draft: &mut Draft<'a>, price: &'a str, (start, end): (&str, &str)) {
    // Magento writes 6/1/25.
    let american = |text| Some(NaiveDate::parse_from_str(text, "%D").ok()?.and_time(NaiveTime::MIN).and_utc());
    let holds = |bound, test: &dyn Fn(DateTime<Utc>) -> bool| {
        str::is_empty(bound) || parse_time(bound).or_else(|| american(bound)).is_some_and(test)
    };
    let (now, last_day) = (Utc::now(), TimeDelta::days((!end.contains(':')).into()));
    let is_priced = price.contains(|digit| matches!(digit, '1'..='9'));
    if is_priced && holds(start, &|start| start <= now) && holds(end, &|end| now < end + last_day) {
        draft.set(Column::Price, price);
    }
}

pub(super) fn flag(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}
