//! Counts what a table's rows hold, for its summary.

use std::collections::BTreeMap;

use compact_str::CompactString;
use foldhash::HashSet;
use standin_core::input::{Column, EventKind, Record};

use crate::{draft::Draft, joins::Ids};

#[derive(Default)]
pub struct RowCounts {
    counts: BTreeMap<&'static str, u64>,
    ids: Ids,
    groups: HashSet<CompactString>,
    buyers: HashSet<CompactString>,
}

impl RowCounts {
    pub fn note(&mut self, record: &Record, draft: &Draft) {
        let is_new_product = remember(&mut self.ids.products, draft.get(Column::ProductId));
        match record {
            Record::Product(patch) => {
                remember(&mut self.groups, draft.get(Column::GroupId));
                let is_unpublished = patch.fields.get("published").is_some_and(|published| *published == false);
                self.count("products", is_new_product.into());
                self.count("rows that repeat an id, of which the last holds", (!is_new_product).into());
                let allergens_unknown = patch.fields.get("allergens").is_some_and(|allergens| allergens.is_null());
                self.count("with unknown allergens", allergens_unknown.into());
                self.count("unpublished", is_unpublished.into());
            }
            Record::Stock(update) => self.count("sold out", (!update.in_stock).into()),
            Record::Event(event) => {
                let user_id = event.user_id.as_deref().unwrap_or_default();
                // Addresses are left out, so that no warning can show one.
                remember(&mut self.ids.users, if user_id.contains('@') { "" } else { user_id });
                if event.kind == EventKind::Purchase && event.counts() {
                    remember(&mut self.buyers, user_id);
                }
                self.count("returns or cancellations", (!event.counts()).into());
                self.count("rows without a customer", user_id.is_empty().into());
            }
            _ => {
                for column in [Column::Source, Column::Target, Column::SubstituteId] {
                    remember(&mut self.ids.products, draft.get(column));
                }
            }
        }
    }

    pub fn count(&mut self, what: &'static str, count: usize) {
        if count > 0 {
            *self.counts.entry(what).or_default() += count as u64;
        }
    }

    pub fn finish(mut self) -> (BTreeMap<&'static str, u64>, Ids) {
        self.count("groups", self.groups.len());
        self.count("customers who bought something", self.buyers.len());
        (self.counts, self.ids)
    }
}

/// Says whether the id is new.
fn remember(ids: &mut HashSet<CompactString>, id: &str) -> bool {
    !id.is_empty() && !ids.contains(id) && ids.insert(id.into())
}
