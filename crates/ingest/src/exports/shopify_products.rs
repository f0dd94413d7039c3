//! Shopify's product export, with its older and its newer headers. Each variant is a product, and a handle a group.

use foldhash::HashMap;
use itertools::Itertools;
use standin_core::input::{Column, RecordKind};

use super::{Export, Recognised, Skip, flag};
use crate::{
    ReadOptions,
    draft::Draft,
    formats::{Cells, Table},
    layout::{Layout, Names},
};

const COLUMNS: &[(Column, &str)] = &[
    (Column::ProductId, "variant_sku sku"),
    (Column::GroupId, "handle url_handle"),
    (Column::Title, "title"),
    (Column::Description, "body_html description"),
    (Column::Brand, "vendor"),
    (Column::Category, "type"),
    (Column::Tags, "tags"),
    (Column::Published, "published published_on_online_store"),
    (Column::Price, "variant_price price"),
    (Column::Quantity, "variant_inventory_qty inventory_quantity"),
    (Column::Image, "image_src product_image_url"),
];

const INVENTORY_COLUMNS: &[(Column, &str)] = &[
    (Column::ProductId, "sku"),
    (Column::StoreId, "location"),
    (Column::Quantity, "available available_not_editable"),
];

/// These stand on a handle's first row only.
const INHERITED: [Column; 8] = [
    Column::Attributes,
    Column::Title,
    Column::Description,
    Column::Brand,
    Column::Category,
    Column::Tags,
    Column::Published,
    Column::Image,
];

struct ShopifyProducts {
    options: Vec<usize>,
    option_names: Vec<usize>,
    status: Option<usize>,
    standard_category: Option<usize>,
    variant_image: Option<usize>,
    tracker: Option<usize>,
    policy: Option<usize>,
    sku_counts: HashMap<String, u32>,
    first_rows: HashMap<String, FirstRow>,
}

struct FirstRow {
    inherited: [String; INHERITED.len()],
    option_names: Vec<String>,
}

pub(super) fn recognise(table: &Table, names: &Names, options: &ReadOptions) -> Recognised {
    if names.find("handle url_handle").is_none() || names.find("option1_value variant_sku variant_price sku").is_none()
    {
        return Ok(None);
    }
    if names.has_all("location") {
        let layout = Layout::listed(RecordKind::Stock, INVENTORY_COLUMNS, names, options);
        return Ok(Some((layout, Box::new(ShopifyInventory))));
    }
    let layout = Layout::listed(RecordKind::Products, COLUMNS, names, options);
    let mut sku_counts = HashMap::default();
    table.survey(|cells| {
        *sku_counts.entry(sku(cells.text(layout.position(Column::ProductId))).to_owned()).or_default() += 1
    })?;
    sku_counts.remove("");
    let export = ShopifyProducts {
        options: names.find_all("option1_value option2_value option3_value").collect(),
        option_names: names.find_all("option1_name option2_name option3_name").collect(),
        status: names.find("status"),
        standard_category: names.find("product_category"),
        variant_image: names.find("variant_image variant_image_url"),
        tracker: names.find("variant_inventory_tracker inventory_tracker"),
        policy: names.find("variant_inventory_policy continue_selling_when_out_of_stock"),
        sku_counts,
        first_rows: HashMap::default(),
    };
    Ok(Some((layout, Box::new(export))))
}

/// Shopify puts an apostrophe before a numeric SKU, to keep spreadsheets off it.
pub(super) fn sku(cell: &str) -> &str {
    cell.strip_prefix('\'').unwrap_or(cell)
}

impl Export for ShopifyProducts {
    fn name(&self) -> Option<&'static str> {
        Some("Shopify")
    }

    fn supplies(&self, column: Column) -> bool {
        column == Column::ProductId
    }

    fn adjust<'a>(&mut self, cells: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        let handle = draft.get(Column::GroupId).to_owned();
        let first_row = self.first_rows.entry(handle.clone()).or_insert_with(|| {
            draft.inherit(Column::Category, cells.text(self.standard_category));
            match cells.text(self.status).to_lowercase().as_str() {
                "" => {}
                "active" => draft.inherit(Column::Published, flag(true)),
                _ => draft.set(Column::Published, flag(false)),
            }
            FirstRow {
                inherited: INHERITED.map(|column| draft.get(column).to_owned()),
                option_names: self.option_names.iter().map(|&at| cells.text(Some(at)).to_owned()).collect(),
            }
        });
        let options: Vec<_> =
            self.options.iter().map(|&at| cells.text(Some(at))).filter(|value| !value.is_empty()).collect();
        let own_sku = sku(draft.get(Column::ProductId)).to_owned();
        if options.is_empty() && own_sku.is_empty() && draft.get(Column::Price).is_empty() {
            return Err(Skip("only a picture"));
        }
        // A later row's picture is just the next in the gallery.
        draft.remove(Column::Image);
        draft.inherit(Column::Image, cells.text(self.variant_image));
        INHERITED.into_iter().zip(&first_row.inherited).for_each(|(column, text)| draft.inherit(column, text));
        // A product without options has the one option "Title".
        for (name, &at) in first_row.option_names.iter().zip(&self.options).filter(|(name, _)| *name != "Title") {
            draft.add_attribute(name, cells.text(Some(at)));
        }

        let is_unique = self.sku_counts.get(&own_sku) == Some(&1);
        draft.set(
            Column::ProductId,
            if is_unique { own_sku } else { [handle.as_str()].iter().chain(&options).join("/") },
        );
        // As an order line names it.
        if !matches!(options[..], [] | ["Default Title"]) {
            draft.set(Column::Title, format!("{} - {}", draft.get(Column::Title), options.join(" / ")));
        }
        let is_untracked = self.tracker.is_some() && cells.text(self.tracker).is_empty();
        if is_untracked || ["continue", "true"].iter().any(|word| cells.text(self.policy).eq_ignore_ascii_case(word)) {
            draft.set(Column::InStock, flag(true));
            draft.remove(Column::Quantity);
        }
        Ok(())
    }

    fn notes(&self) -> Vec<String> {
        let repeated: Vec<_> =
            self.sku_counts.iter().filter(|&(_, &count)| count > 1).map(|(sku, _)| sku).sorted().collect();
        let note = format!(
            "{} SKUs repeat, so their variants' ids are handle/option: {}",
            repeated.len(),
            repeated.iter().take(50).join(", ")
        );
        Vec::from_iter((!repeated.is_empty()).then_some(note))
    }
}

/// The inventory export, which has the same first columns, and a row for each variant and location.
struct ShopifyInventory;

impl Export for ShopifyInventory {
    fn name(&self) -> Option<&'static str> {
        Some("Shopify")
    }

    fn adjust<'a>(&mut self, _: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        draft.change(Column::ProductId, |cell| sku(cell).into());
        draft.change(Column::Quantity, |quantity| quantity.replace("not stocked", "0"));
        if draft.get(Column::ProductId).is_empty() { Err(Skip("no SKU")) } else { Ok(()) }
    }
}
