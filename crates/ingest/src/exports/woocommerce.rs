//! WooCommerce's product export. A variable product is a group, and its variations are the products.

use foldhash::HashMap;
use standin_core::input::{Column, RecordKind};

use super::{Export, Recognised, Skip, apply_sale, flag};
use crate::{
    ReadOptions,
    draft::Draft,
    formats::{Cells, Table},
    layout::{Layout, Names},
};

const COLUMNS: &[(Column, &str)] = &[
    (Column::ProductId, "sku"),
    (Column::Title, "name"),
    (Column::Description, "description short_description"),
    (Column::Brand, "brands"),
    (Column::Category, "categories"),
    (Column::Tags, "tags"),
    (Column::Image, "images"),
    (Column::Price, "regular_price"),
    (Column::GroupId, "parent"),
    (Column::Published, "published"),
    (Column::InStock, "in_stock"),
];

const INHERITED: [Column; 5] = [Column::Description, Column::Brand, Column::Category, Column::Tags, Column::Image];

#[derive(Clone)]
struct VariableProduct {
    id: String,
    is_shown: bool,
    inherited: [String; INHERITED.len()],
}

struct WooCommerce {
    number: Option<usize>,
    product_type: Option<usize>,
    visibility: Option<usize>,
    /// Its price, start and end.
    sale: [Option<usize>; 3],
    /// By SKU, and by `id:` and number, as a variation may name it either way.
    parents: HashMap<String, VariableProduct>,
}

pub(super) fn recognise(table: &Table, names: &Names, options: &ReadOptions) -> Recognised {
    if !names.has_all("type sku name regular_price") {
        return Ok(None);
    }
    let layout = Layout::listed(RecordKind::Products, COLUMNS, names, options);
    let mut export = WooCommerce {
        number: names.find("id"),
        product_type: names.find("type"),
        visibility: names.find("visibility_in_catalog"),
        sale: ["sale_price", "date_sale_price_starts", "date_sale_price_ends"].map(|name| names.find(name)),
        parents: HashMap::default(),
    };
    table.survey(|cells| {
        if export.is(cells, "variable") {
            let mut draft = Draft::new(&layout, cells);
            draft.inherit(Column::ProductId, cells.text(export.number));
            let (id, inherited) =
                (draft.get(Column::ProductId).to_owned(), INHERITED.map(|column| draft.get(column).to_owned()));
            let parent = VariableProduct { id: id.clone(), is_shown: export.is_shown(cells, &draft), inherited };
            export.parents.extend([(format!("id:{}", cells.text(export.number)), parent.clone()), (id, parent)]);
        }
    })?;
    Ok(Some((layout, Box::new(export))))
}

impl WooCommerce {
    fn is(&self, cells: &Cells, product_type: &str) -> bool {
        cells.text(self.product_type).split(',').any(|own| own.trim() == product_type)
    }

    /// `Published` is 0 for a private product and -1 for a draft.
    fn is_shown(&self, cells: &Cells, draft: &Draft) -> bool {
        !matches!(draft.get(Column::Published), "0" | "-1" | "'-1" | "false") && cells.text(self.visibility) != "hidden"
    }
}

/// The first of a list whose own commas are written `\,`.
fn first_of(list: &str) -> String {
    list.replace("\\,", "\n").split(',').next().unwrap_or_default().replace('\n', ",")
}

impl Export for WooCommerce {
    fn name(&self) -> Option<&'static str> {
        Some("WooCommerce")
    }

    fn adjust<'a>(&mut self, cells: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        if self.is(cells, "variable") {
            return Err(Skip("a variable product, stored as the group of its variations"));
        }
        draft.inherit(Column::ProductId, cells.text(self.number));
        let mut is_shown = self.is_shown(cells, draft) && !self.is(cells, "grouped");
        if let Some(parent) = self.parents.get(draft.get(Column::GroupId)) {
            INHERITED.into_iter().zip(&parent.inherited).for_each(|(column, text)| draft.inherit(column, text));
            draft.set(Column::GroupId, parent.id.clone());
            is_shown &= parent.is_shown;
        }
        draft.set(Column::Published, flag(is_shown));
        [Column::Category, Column::Image, Column::Brand].into_iter().for_each(|column| draft.change(column, first_of));
        let [price, start, end] = self.sale.map(|position| cells.text(position));
        apply_sale(draft, price, (start, end));
        Ok(())
    }
}
