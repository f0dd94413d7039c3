//! The exports whose rows need more than their columns named.

mod ga4;
mod joined;
mod magento;
mod shopify_orders;
mod shopify_products;
mod woocommerce;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
pub use shopify_orders::KnownProducts;
use standin_core::input::{Column, RecordKind, parse_time};

use crate::{
    IngestError, Problem, ReadOptions,
    draft::Draft,
    formats::{Cells, Table},
    layout::{Layout, Names},
};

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

/// How to read one table.
pub struct Plan {
    pub table: Table,
    pub layout: Layout,
    pub export: Box<dyn Export>,
}

type Recognised = Result<Option<(Layout, Box<dyn Export>)>, IngestError>;

pub fn plan(tables: Vec<Table>, options: &ReadOptions) -> Result<Vec<Plan>, IngestError> {
    let (lookups, tables) = joined::Lookups::take_from(tables, options)?;
    let plan_one = |table: Table| {
        let names = Names::new(&table.names);
        let known = [
            shopify_products::recognise,
            shopify_orders::recognise,
            woocommerce::recognise,
            magento::recognise,
            ga4::recognise,
        ];
        let recognised =
            known.iter().find_map(|recognise| recognise(&table, &names, options).transpose()).transpose()?;
        let (layout, export) = match recognised
            .filter(|(layout, _)| options.kind.is_none_or(|kind| kind == layout.kind))
        {
            Some(known) => known,
            None => {
                let layout = Layout::guessed(&table.names, options).map_err(|problem| problem.in_file(&table.label))?;
                let export =
                    lookups.export_for(&layout, &names).unwrap_or_else(|| Box::new(Plain::new(&layout, &names)));
                (layout, export)
            }
        };
        if let Some(missing) = layout.kind.missing(|column| layout.has(column) || export.supplies(column)) {
            let found = table.names.join(", ").chars().take(500).collect();
            return Err(Problem::MissingColumn { kind: layout.kind, missing, found }.in_file(&table.label));
        }
        Ok(Plan { table, layout, export })
    };
    tables.into_iter().map(plan_one).collect()
}

/// Any other file, Google Merchant feeds among them.
struct Plain {
    sale_price: Option<usize>,
    /// Written `start/end`.
    sale_period: Option<usize>,
    has_dotted_category: bool,
}

impl Plain {
    fn new(layout: &Layout, names: &Names) -> Self {
        Self {
            sale_price: names
                .find("sale_price")
                .filter(|_| matches!(layout.kind, RecordKind::Products | RecordKind::Stock)),
            sale_period: names.find("sale_price_effective_date"),
            has_dotted_category: names
                .find("category_code")
                .is_some_and(|at| layout.position(Column::Category) == Some(at)),
        }
    }
}

impl Export for Plain {
    fn name(&self) -> Option<&'static str> {
        None
    }

    fn adjust<'a>(&mut self, cells: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        apply_sale(
            draft,
            cells.text(self.sale_price),
            cells.text(self.sale_period).split_once('/').unwrap_or_default(),
        );
        if self.has_dotted_category {
            draft.change(Column::Category, |path| path.replace('.', " > "));
        }
        Ok(())
    }
}

/// A sale price holds from its start to its end, either of which may be blank. A last day counts whole.
fn apply_sale<'a>(draft: &mut Draft<'a>, price: &'a str, (start, end): (&str, &str)) {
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

fn flag(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}
