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
    attributes: Vec<Attribute>,
}

#[derive(Clone)]
struct Attribute {
    name: String,
    values: Vec<String>,
}

struct WooCommerce {
    /// The positions of each attribute's name and values.
    attributes: Vec<(usize, usize)>,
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
        attributes: (1..)
            .map_while(|n| names.find(&format!("attribute_{n}_name")).zip(names.find(&format!("attribute_{n}_values"))))
            .collect(),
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
            let parent = VariableProduct {
                id: id.clone(),
                is_shown: export.is_shown(cells, &draft),
                inherited,
                attributes: export.attributes(cells),
            };
            export.parents.extend([(format!("id:{}", cells.text(export.number)), parent.clone()), (id, parent)]);
        }
    })?;
    Ok(Some((layout, Box::new(export))))
}

impl WooCommerce {
    fn is(&self, cells: &Cells, product_type: &str) -> bool {
        cells.text(self.product_type).split(',').any(|own| own.trim() == product_type)
    }

    fn attributes(&self, cells: &Cells) -> Vec<Attribute> {
        let attribute = |&(name, values): &(usize, usize)| Attribute {
            name: cells.text(Some(name)).into(),
            values: entries(cells.text(Some(values))),
        };
        self.attributes.iter().map(attribute).filter(|attribute| !attribute.values.is_empty()).collect()
    }

    /// `Published` is 0 for a private product and -1 for a draft.
    fn is_shown(&self, cells: &Cells, draft: &Draft) -> bool {
        !matches!(draft.get(Column::Published), "0" | "-1" | "'-1" | "false") && cells.text(self.visibility) != "hidden"
    }
}

/// Of a list whose own commas are written `\,`.
fn entries(list: &str) -> Vec<String> {
    let entry = |text: &str| Some(text.replace('\0', ",").trim().to_owned()).filter(|entry| !entry.is_empty());
    list.replace("\\,", "\0").split(',').filter_map(entry).collect()
}

fn first_of(list: &str) -> String {
    entries(list).into_iter().next().unwrap_or_default()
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
        let mut attributes = self.attributes(cells);
        if let Some(parent) = self.parents.get(draft.get(Column::GroupId)) {
            INHERITED.into_iter().zip(&parent.inherited).for_each(|(column, text)| draft.inherit(column, text));
            draft.set(Column::GroupId, parent.id.clone());
            is_shown &= parent.is_shown;
            // A variation that leaves an attribute blank comes in any of its parent's values.
            for attribute in &parent.attributes {
                if attributes.iter().all(|own| own.name != attribute.name) {
                    attributes.push(attribute.clone());
                }
            }
        }
        for Attribute { name, values } in &attributes {
            draft.add_attribute(name, &values.join("|"));
        }
        draft.set(Column::Published, flag(is_shown));
        [Column::Category, Column::Image, Column::Brand].into_iter().for_each(|column| draft.change(column, first_of));
        let [price, start, end] = self.sale.map(|position| cells.text(position));
        apply_sale(draft, price, (start, end));
        Ok(())
    }
}
