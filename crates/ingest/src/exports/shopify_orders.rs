//! Shopify's order export. Of a customer it reads only the e-mail address, which is stored as a hash.

use foldhash::HashMap;
use standin_core::input::{Column, RecordKind};

use super::{Export, KnownProducts, Recognised, Skip, shopify_products::sku};
use crate::{
    ReadOptions,
    draft::Draft,
    formats::{Cells, Table},
    layout::{Layout, Names},
};

const COLUMNS: &[(Column, &str)] = &[
    (Column::OrderId, "name"),
    (Column::UserId, "email"),
    (Column::Timestamp, "created_at paid_at"),
    (Column::ProductId, "lineitem_sku"),
    (Column::Title, "lineitem_name"),
    (Column::Quantity, "lineitem_quantity"),
    (Column::Price, "lineitem_price"),
];

/// An order's own fields may stand on its first line only.
#[derive(Default)]
struct Order {
    email: String,
    time: String,
    state: String,
}

struct ShopifyOrders {
    orders: HashMap<String, Order>,
    catalog: KnownProducts,
}

pub(super) fn recognise(table: &Table, names: &Names, options: &ReadOptions) -> Recognised {
    if !names.has_all("name lineitem_name") {
        return Ok(None);
    }
    let layout = Layout::listed(RecordKind::Events, COLUMNS, names, options);
    let (state, cancelled_at) = (names.find("financial_status"), names.find("cancelled_at"));
    let mut orders = HashMap::<String, Order>::default();
    table.survey(|cells| {
        let text = |column| cells.text(layout.position(column));
        let order = orders.entry(text(Column::OrderId).to_owned()).or_default();
        let state = if cells.text(cancelled_at).is_empty() { cells.text(state) } else { "cancelled" };
        for (field, text) in [
            (&mut order.email, text(Column::UserId)),
            (&mut order.time, text(Column::Timestamp)),
            (&mut order.state, state),
        ] {
            if field.is_empty() {
                *field = text.to_owned();
            }
        }
    })?;
    Ok(Some((layout, Box::new(ShopifyOrders { orders, catalog: KnownProducts::default() }))))
}

impl Export for ShopifyOrders {
    fn name(&self) -> Option<&'static str> {
        Some("Shopify")
    }

    fn supplies(&self, column: Column) -> bool {
        column == Column::ProductId
    }

    fn names_products_by_title(&self) -> bool {
        true
    }

    fn use_catalog(&mut self, catalog: &Option<KnownProducts>) {
        self.catalog = catalog.clone().unwrap_or_default();
    }

    fn adjust<'a>(&mut self, _: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        if let Some(order) = self.orders.get(draft.get(Column::OrderId)) {
            draft.inherit(Column::UserId, &order.email);
            draft.inherit(Column::Timestamp, &order.time);
            draft.order_state = Some(order.state.as_str().into());
        }
        // A SKU that repeats in the catalog is no product's id, so the title is tried for it too.
        let own_sku = sku(draft.get(Column::ProductId));
        let by_title = || self.catalog.with_title(draft.get(Column::Title));
        let id = if self.catalog.has_id(own_sku) { own_sku } else { by_title().unwrap_or(own_sku) };
        if id.is_empty() {
            return Err(Skip("no SKU, and its name matches no product"));
        }
        draft.set(Column::ProductId, id.to_owned());
        Ok(())
    }
}
