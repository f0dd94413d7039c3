//! Magento's product export. A configurable product is a group, and the simple ones that it lists are its variants.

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
    (Column::Description, "description"),
    (Column::Brand, "manufacturer"),
    (Column::Category, "categories"),
    (Column::Image, "base_image"),
    (Column::Price, "price"),
    (Column::Published, "product_online"),
    (Column::InStock, "is_in_stock"),
    (Column::Quantity, "qty"),
];

struct Configurable {
    sku: String,
    category: String,
    /// What tells this variant from the others, as `size=M,color=Red`.
    options: String,
    is_enabled: bool,
    is_visible: bool,
}

struct Magento {
    attributes: Option<usize>,
    store_view: Option<usize>,
    product_type: Option<usize>,
    visibility: Option<usize>,
    /// Its price, start and end.
    sale: [Option<usize>; 3],
    /// By each variant's SKU.
    parents: HashMap<String, Configurable>,
}

pub(super) fn recognise(table: &Table, names: &Names, options: &ReadOptions) -> Recognised {
    if !names.has_all("sku product_type") || names.find("attribute_set_code product_online store_view_code").is_none() {
        return Ok(None);
    }
    let layout = Layout::listed(RecordKind::Products, COLUMNS, names, options);
    let mut export = Magento {
        attributes: names.find("additional_attributes"),
        store_view: names.find("store_view_code"),
        product_type: names.find("product_type"),
        visibility: names.find("visibility"),
        sale: ["special_price", "special_price_from_date", "special_price_to_date"].map(|name| names.find(name)),
        parents: HashMap::default(),
    };
    let variations = names.find("configurable_variations");
    table.survey(|cells| {
        let draft = Draft::new(&layout, cells);
        for variation in cells.text(variations).split('|') {
            let Some((_, variant)) = fields(variation).find(|&(name, _)| name == "sku") else { continue };
            let parent = Configurable {
                sku: draft.get(Column::ProductId).into(),
                category: draft.get(Column::Category).into(),
                options: variation.into(),
                is_enabled: is_enabled(&draft),
                is_visible: export.is_visible(cells),
            };
            export.parents.entry(variant.into()).or_insert(parent);
        }
    })?;
    Ok(Some((layout, Box::new(export))))
}

/// Of a list such as `size=M,color=Red`.
fn fields(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter_map(|field| field.split_once('='))
}

fn is_enabled(draft: &Draft) -> bool {
    matches!(draft.get(Column::Published), "1" | "")
}

impl Magento {
    fn is_visible(&self, cells: &Cells) -> bool {
        !matches!(cells.text(self.visibility), "Not Visible Individually" | "1")
    }
}

/// From `Default Category/Men/Tops,Default Category/Sale`, the deepest path without its root.
fn category(paths: &str) -> String {
    let deepest = paths.split(',').rev().max_by_key(|path| path.matches('/').count()).unwrap_or_default();
    deepest.split('/').skip(1).collect::<Vec<_>>().join(" > ")
}

impl Export for Magento {
    fn name(&self) -> Option<&'static str> {
        Some("Magento")
    }

    fn adjust<'a>(&mut self, cells: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        if !cells.text(self.store_view).is_empty() {
            return Err(Skip("a store view's own wording"));
        }
        if cells.text(self.product_type) == "configurable" {
            return Err(Skip("a configurable product, stored as the group of its variants"));
        }
        let parent = self.parents.get(draft.get(Column::ProductId));
        let is_visible = self.is_visible(cells) || parent.is_some_and(|parent| parent.is_enabled && parent.is_visible);
        draft.set(
            Column::Published,
            flag(is_enabled(draft) && is_visible && cells.text(self.product_type) != "grouped"),
        );
        draft.inherit(Column::GroupId, parent.map_or("", |parent| &parent.sku));
        draft.inherit(Column::Category, parent.map_or("", |parent| &parent.category));
        draft.change(Column::Category, category);
        let options = parent.map_or("", |parent| &parent.options);
        for (name, values) in
            fields(cells.text(self.attributes)).chain(fields(options)).filter(|&(name, _)| name != "sku")
        {
            draft.add_attribute(name, values.trim_matches('"'));
        }
        let [price, start, end] = self.sale.map(|position| cells.text(position));
        apply_sale(draft, price, (start, end));
        Ok(())
    }
}
