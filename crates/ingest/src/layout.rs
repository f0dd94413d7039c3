//! What a header says: which cell is which column, and which kind of record a row is.

use itertools::Itertools;
use standin_core::input::{Column, RecordKind};
use strum::IntoEnumIterator;

use crate::{
    Problem, ReadOptions,
    vocabulary::{ATTRIBUTES, Applies, CATEGORY_LEVELS, COLUMNS, SALE_TIMES, has_word, plain, words},
};

/// A table's names, made plain.
pub struct Names(Vec<String>);

impl Names {
    pub fn new(names: &[String]) -> Self {
        // Google's feeds put `g:` before theirs.
        Self(names.iter().map(|name| plain(name.trim_start_matches("g:"))).collect())
    }

    /// The position of the first of the listed names that the table has.
    pub fn find(&self, list: &str) -> Option<usize> {
        self.find_all(list).next()
    }

    pub fn find_all(&self, list: &str) -> impl Iterator<Item = usize> {
        words(list).flat_map(|word| self.0.iter().positions(move |name| *name == word))
    }

    pub fn has_all(&self, list: &str) -> bool {
        list.split_whitespace().all(|name| self.find(name).is_some())
    }
}

/// How many of a row's cells name a column, in any kind of file.
pub fn known_columns(names: &[String], options: &ReadOptions) -> usize {
    let is_known = |name: &&String| {
        Column::iter().any(|column| has_word(column.into(), name))
            || COLUMNS.iter().any(|(_, _, list)| has_word(list, name))
            || options.columns.iter().any(|(_, theirs)| theirs == *name)
    };
    Names::new(names).0.iter().unique().filter(is_known).count()
}

pub struct Layout {
    pub kind: RecordKind,
    /// Each column with the position of its cell.
    pub cells: Vec<(Column, usize)>,
    /// Cells that continue the category's path.
    pub category_levels: Vec<usize>,
    /// Cells that each hold one attribute, with its name.
    pub attributes: Vec<(String, usize)>,
}

impl Layout {
    /// For a known export, which lists each column's names.
    pub fn listed(kind: RecordKind, columns: &[(Column, &str)], names: &Names, options: &ReadOptions) -> Self {
        let listed = columns.iter().filter_map(|&(column, list)| Some((column, names.find(list)?)));
        let cells = renamed(names, options).chain(listed).unique_by(|&(column, _)| column).collect();
        Self {
            kind,
            cells,
            category_levels: names.find_all(CATEGORY_LEVELS).collect(),
            attributes: attribute_cells(kind, names),
        }
    }

    /// For any other table. The user's word wins, then our own name, then the likeliest other name.
    pub fn guessed(written: &[String], options: &ReadOptions) -> Result<Self, Problem> {
        let names = Names::new(written);
        let taken: Vec<_> = renamed(&names, options).collect();
        let choices = |column: Column, applies: Applies| -> Vec<usize> {
            let others = COLUMNS.iter().filter(|row| row.0 == column && [Applies::Anywhere, applies].contains(&row.1));
            let free = |position: &usize| taken.iter().all(|(_, used)| used != position);
            let by_user =
                taken.iter().filter(|(ours, _)| *ours == column).map(|&(_, position)| position).take(1).collect();
            let by_own_name = names.find_all(column.into()).filter(free).collect();
            let by_other_name = others.flat_map(|row| names.find_all(row.2)).filter(free).collect();
            [by_user, by_own_name, by_other_name]
                .into_iter()
                .find(|found: &Vec<_>| !found.is_empty())
                .unwrap_or_default()
        };
        let has = |column| !choices(column, Applies::NotEvents).is_empty();
        let is_sales = names.find(SALE_TIMES).is_some()
            && !choices(Column::Quantity, Applies::Events).is_empty()
            && !has(Column::InStock);
        let kind = options.kind.unwrap_or_else(|| if is_sales { RecordKind::Events } else { kind_of(has) });
        let applies = if kind == RecordKind::Events { Applies::Events } else { Applies::NotEvents };
        let mut cells = Vec::new();
        for column in Column::iter().filter(|&column| is_read(kind, column)) {
            match choices(column, applies)[..] {
                [first, second, ..] if names.0[first] == names.0[second] => {
                    return Err(Problem::RepeatedColumn(written[first].clone()));
                }
                [first, second, ..] if column == Column::ProductId => {
                    return Err(Problem::TwoColumns {
                        column,
                        first: written[first].clone(),
                        second: written[second].clone(),
                    });
                }
                [first, ..] => cells.push((column, first)),
                [] => {}
            }
        }
        let category_levels = names.find_all(CATEGORY_LEVELS).filter(|_| is_read(kind, Column::Title)).collect();
        // JSON and Parquet give an object's fields as `attributes.size`.
        let fields =
            written.iter().zip(0..).filter_map(|(name, at)| Some((name.strip_prefix("attributes.")?.to_owned(), at)));
        let attributes =
            attribute_cells(kind, &names).into_iter().chain(fields.filter(|_| kind == RecordKind::Products)).collect();
        Ok(Self { kind, cells, category_levels, attributes })
    }

    /// Each cell that is read, with what it is taken for.
    pub fn described(&self) -> impl Iterator<Item = (String, usize)> {
        let levels = self.category_levels.iter().zip(1..).map(|(&at, level)| (format!("category level {level}"), at));
        let attributes = self.attributes.iter().map(|(name, at)| (format!("attribute {name}"), *at));
        self.cells.iter().map(|&(column, at)| (column.to_string(), at)).chain(levels).chain(attributes)
    }

    pub fn position(&self, column: Column) -> Option<usize> {
        self.cells.iter().find(|&&(own, _)| own == column).map(|&(_, position)| position)
    }

    pub fn has(&self, column: Column) -> bool {
        self.position(column).is_some()
    }
}

fn attribute_cells(kind: RecordKind, names: &Names) -> Vec<(String, usize)> {
    let found = ATTRIBUTES.iter().filter_map(|&(name, list)| Some((name.to_owned(), names.find(list)?)));
    found.filter(|_| kind == RecordKind::Products).collect()
}

pub fn renamed(names: &Names, options: &ReadOptions) -> impl Iterator<Item = (Column, usize)> {
    options.columns.iter().filter_map(|(ours, theirs)| Some((*ours, names.find(theirs)?)))
}

/// A catalog may also set stock, and a file of orders may also describe its products.
fn is_read(kind: RecordKind, column: Column) -> bool {
    use Column::*;
    kind.takes(column)
        || (kind == RecordKind::Products && matches!(column, InStock | Quantity))
        || (kind == RecordKind::Events && matches!(column, Title | Brand | Category | Price))
}

/// Goes by the columns that only one kind has, so that an incomplete file is reported and not taken for a catalog.
fn kind_of(has: impl Fn(Column) -> bool) -> RecordKind {
    use Column::*;
    let has_any = |columns: &[Column]| columns.iter().any(|&column| has(column));
    let describes_products = has_any(&[Title, Brand, Category, Description, Tags, Allergens, Attributes]);
    if !has(ProductId) && has_any(&[Need, Phrase]) {
        RecordKind::Needs
    } else if (has(Source) && has(Target)) || (has_any(&[Source, Target]) && !has(ProductId)) {
        RecordKind::Edges
    } else if has(SubstituteId) && has(Accepted) {
        RecordKind::Feedback
    } else if has(SubstituteId) && has(Rule) {
        RecordKind::Rules
    } else if has(SubstituteId) {
        RecordKind::Substitutes
    } else if has_any(&[UserId, OrderId, SessionId, OrderNumber, Event, EventId]) {
        RecordKind::Events
    } else if has(StoreId) && (has_any(&[InStock, Quantity]) || !describes_products) {
        RecordKind::Stock
    } else if describes_products {
        RecordKind::Products
    } else if has(InStock) || (has(Quantity) && !has(Timestamp)) {
        RecordKind::Stock
    } else if has(Timestamp) {
        RecordKind::Events
    } else {
        RecordKind::Products
    }
}
