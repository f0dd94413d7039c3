//! Google Analytics 4, as BigQuery exports it.

use standin_core::input::{Column, RecordKind};

use super::{Export, Recognised, Skip};
use crate::{
    ReadOptions,
    draft::Draft,
    formats::{Cells, Table},
    layout::{Layout, Names},
};

const COLUMNS: &[(Column, &str)] = &[
    (Column::ProductId, "item_id"),
    (Column::UserId, "user_id"),
    (Column::SessionId, "user_pseudo_id"),
    (Column::OrderId, "ecommerce.transaction_id transaction_id"),
    (Column::Timestamp, "event_timestamp"),
    (Column::Event, "event_name"),
    (Column::Quantity, "quantity"),
    (Column::Title, "item_name"),
    (Column::Brand, "item_brand"),
    (Column::Category, "item_category"),
    (Column::Price, "price"),
];

struct Ga4;

pub(super) fn recognise(_: &Table, names: &Names, options: &ReadOptions) -> Recognised {
    let layout =
        names.has_all("event_name user_pseudo_id").then(|| Layout::listed(RecordKind::Events, COLUMNS, names, options));
    Ok(layout.map(|layout| (layout, Box::new(Ga4) as Box<dyn Export>)))
}

impl Export for Ga4 {
    fn name(&self) -> Option<&'static str> {
        Some("GA4")
    }

    /// A day's file may have no event with an item.
    fn supplies(&self, column: Column) -> bool {
        column == Column::ProductId
    }

    fn adjust<'a>(&mut self, _: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        let Ok(()) =
            draft.rewrite(|_, text| Ok::<_, std::convert::Infallible>((text == "(not set)").then(String::new)));
        if draft.get(Column::ProductId).is_empty() {
            return Err(Skip("an event without an item"));
        }
        // A browser that never signed in is still one shopper.
        let browser = draft.get(Column::SessionId).to_owned();
        draft.inherit(Column::UserId, &browser);
        // Unlike user ids, session ids are stored as they are.
        draft.change(Column::SessionId, |browser| format!("{:x}", standin_core::short_digest(&[browser.as_bytes()])));
        if [Column::UserId, Column::OrderId].iter().all(|&column| draft.get(column).is_empty()) {
            return Err(Skip("an event without a user, as when consent is refused"));
        }
        Ok(())
    }
}
