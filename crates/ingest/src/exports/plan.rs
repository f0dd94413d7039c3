//! Decides how each table is read.

use super::{Export, ga4, joined, magento, plain::Plain, shopify_orders, shopify_products, woocommerce};
use crate::{
    IngestError, Problem, ReadOptions,
    formats::Table,
    layout::{Layout, Names},
};

/// How to read one table.
pub struct Plan {
    pub table: Table,
    pub layout: Layout,
    pub export: Box<dyn Export>,
}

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
