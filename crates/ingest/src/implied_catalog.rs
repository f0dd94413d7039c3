//! The catalog that a file of orders implies: each product's usual title, brand, category and price.

use compact_str::CompactString;
use foldhash::HashMap;
use standin_core::{
    ProductId,
    input::{Authority, Column, Event, EventKind, ProductPatch},
};

use crate::draft::Draft;

pub const DESCRIBING: [Column; 4] = [Column::Title, Column::Brand, Column::Category, Column::Price];

/// How often a value stood on a paid purchase, and on any other line that was no return.
type Occurrences = (u32, u32);

#[derive(Default)]
pub struct ImpliedCatalog(HashMap<ProductId, [HashMap<CompactString, Occurrences>; DESCRIBING.len()]>);

impl ImpliedCatalog {
    /// Returns and write-offs carry notes such as "damaged" in place of a title, so they have no say.
    pub fn note(&mut self, event: &Event, draft: &Draft) {
        if !event.counts() {
            return;
        }
        let is_priced = price(draft.get(Column::Price)).is_some();
        let values = self.0.entry(event.product_id.clone()).or_default();
        for (column, values) in DESCRIBING.into_iter().zip(values) {
            let text = draft.get(column);
            if !text.is_empty() && text.len() <= 1024 && !text.contains('\0') && (column != Column::Price || is_priced)
            {
                let (paid, other) = values.entry(text.into()).or_default();
                *(if is_priced && event.kind == EventKind::Purchase { paid } else { other }) += 1;
            }
        }
    }

    pub fn into_patches(self) -> impl Iterator<Item = ProductPatch> {
        self.0.into_iter().map(|(product_id, values)| {
            let usual = DESCRIBING.into_iter().zip(values).filter_map(|(column, values)| {
                let (text, _) = values.into_iter().max_by(|a, b| a.1.cmp(&b.1).then(b.0.cmp(&a.0)))?;
                Some((
                    column.to_string(),
                    if column == Column::Price { price(&text).into() } else { text.as_str().into() },
                ))
            });
            ProductPatch { product_id, fields: usual.collect(), authority: Authority::Orders }
        })
    }
}

fn price(text: &str) -> Option<f64> {
    text.parse().ok().filter(|price: &f64| price.is_finite() && *price > 0.0)
}
