//! Files that only make sense together, as Instacart's do: order lines with their orders, and products with their
//! departments and aisles.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use standin_core::input::{Column, RecordKind};

use super::{Export, Skip};
use crate::{
    IngestError, ReadOptions,
    draft::Draft,
    formats::{Cells, Table},
    layout::{Layout, Names},
    vocabulary::ORDER_STATES,
};

const ORDER_COLUMNS: [Column; 3] = [Column::UserId, Column::OrderNumber, Column::Timestamp];
/// The widest first. Each has a file with the columns `aisle_id` and `aisle`, and so on.
const LEVELS: [&str; 2] = ["department", "aisle"];

/// Each order's fields, and its state.
type Orders = HashMap<CompactString, ([CompactString; ORDER_COLUMNS.len()], CompactString)>;
type LevelNames = HashMap<CompactString, String>;

#[derive(Default)]
pub(super) struct Lookups {
    orders: Arc<Orders>,
    levels: [LevelNames; LEVELS.len()],
}

fn is_order_lines(layout: &Layout) -> bool {
    layout.has(Column::OrderId)
        && layout.has(Column::ProductId)
        && !ORDER_COLUMNS.iter().any(|&column| layout.has(column))
}

impl Lookups {
    /// Reads the tables that only serve others, and gives back the rest.
    pub fn take_from(tables: Vec<Table>, options: &ReadOptions) -> Result<(Self, Vec<Table>), IngestError> {
        let layout_of = |table: &Table| Layout::guessed(&table.names, options).ok();
        let has_order_lines = tables.iter().filter_map(layout_of).any(|layout| is_order_lines(&layout));
        let (mut orders, mut levels, mut rest) =
            (Orders::default(), <[LevelNames; LEVELS.len()]>::default(), Vec::new());
        for table in tables {
            let names = Names::new(&table.names);
            let of_orders = layout_of(&table)
                .filter(|layout| has_order_lines && layout.has(Column::OrderId) && !layout.has(Column::ProductId));
            let level =
                LEVELS.iter().position(|level| table.names.len() == 2 && names.has_all(&format!("{level}_id {level}")));
            if let Some(layout) = of_orders {
                let state = names.find(ORDER_STATES);
                table.survey(|cells| {
                    let text = |column| CompactString::from(cells.text(layout.position(column)));
                    orders.insert(text(Column::OrderId), (ORDER_COLUMNS.map(text), cells.text(state).into()));
                })?;
            } else if let Some(level) = level {
                let (id, name) = (names.find(&format!("{}_id", LEVELS[level])), names.find(LEVELS[level]));
                table.survey(|cells| drop(levels[level].insert(cells.text(id).into(), cells.text(name).into())))?;
            } else {
                rest.push(table);
            }
        }
        Ok((Self { orders: orders.into(), levels }, rest))
    }

    pub fn export_for(&self, layout: &Layout, names: &Names) -> Option<Box<dyn Export>> {
        if is_order_lines(layout) && !self.orders.is_empty() {
            return Some(Box::new(OrderLines(self.orders.clone())));
        }
        let given = LEVELS
            .iter()
            .zip(&self.levels)
            .filter(|(_, names)| layout.kind == RecordKind::Products && !names.is_empty());
        let levels: Vec<_> =
            given.filter_map(|(level, own)| Some((names.find(&format!("{level}_id"))?, own.clone()))).collect();
        (!levels.is_empty()).then(|| Box::new(CategoryLevels(levels)) as Box<dyn Export>)
    }
}

struct OrderLines(Arc<Orders>);

impl Export for OrderLines {
    fn name(&self) -> Option<&'static str> {
        Some("joined with its orders")
    }

    fn supplies(&self, column: Column) -> bool {
        ORDER_COLUMNS.contains(&column)
    }

    fn adjust<'a>(&mut self, _: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        let (fields, state) =
            self.0.get(draft.get(Column::OrderId)).ok_or(Skip("its order is not in the file of orders"))?;
        ORDER_COLUMNS.into_iter().zip(fields).for_each(|(column, text)| draft.inherit(column, text));
        draft.order_state = Some(state.clone());
        Ok(())
    }
}

/// For each level, the position of its id and the names by id.
struct CategoryLevels(Vec<(usize, LevelNames)>);

impl Export for CategoryLevels {
    fn name(&self) -> Option<&'static str> {
        Some("joined with its departments and aisles")
    }

    fn adjust<'a>(&mut self, cells: &'a Cells, draft: &mut Draft<'a>) -> Result<(), Skip> {
        let path: Vec<&str> =
            self.0.iter().filter_map(|(at, names)| Some(names.get(cells.text(Some(*at)))?.as_str())).collect();
        draft.set(Column::Category, path.join(" > "));
        Ok(())
    }
}
