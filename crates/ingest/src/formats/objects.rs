//! Nested records as flat rows. `{"a": {"b": 1}}` has the column `a.b`, and each of a record's `items` is a row.

use std::{ops::ControlFlow, path::Path};

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde_json::{Map, Value};
use standin_core::input::cell_text;

use super::{Cells, Fault, Gap, Opened, RowSource, Visitor, located};
use crate::{IngestError, Problem, error::BadRow};

const MAX_COLUMNS: usize = 2000;
const ITEM_LISTS: [&str; 2] = ["items", "line_items"];

pub(super) type Object = Map<String, Value>;
pub(super) type ObjectVisitor<'a> = dyn FnMut(u64, Result<Object, BadRow>) -> ControlFlow<()> + 'a;

pub(super) trait ObjectSource: Send + 'static {
    fn visit(&self, visitor: &mut ObjectVisitor) -> Result<(), Fault>;

    /// Visits enough records to meet every field. Without a schema, any of them may be the first to have one.
    fn visit_for_names(&self, visitor: &mut ObjectVisitor) -> Result<(), Fault> {
        self.visit(visitor)
    }
}

struct Flattened<S> {
    source: S,
    names: IndexSet<String, RandomState>,
}

pub(super) fn open(source: impl ObjectSource, path: &Path) -> Result<Opened, IngestError> {
    let (mut names, mut first_fault) = (IndexSet::default(), None);
    let outcome = source.visit_for_names(&mut |line, object| {
        match object {
            Ok(object) => items(&object).for_each(|item| {
                each_field(&object, item, &mut |name, _| _ = names.contains(name) || names.insert(name.to_owned()));
            }),
            Err(fault) => drop(first_fault.get_or_insert((line, fault))),
        }
        if names.len() < MAX_COLUMNS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    outcome.map_err(located(path.display()))?;
    match (names.len(), first_fault) {
        (0, Some((line, fault))) => Err(Problem::from(fault).at(path.display(), line)),
        (0, None) => Err(Problem::Empty.in_file(path.display())),
        (MAX_COLUMNS.., _) => {
            Err(Problem::Format("as a table", format!("it has over {MAX_COLUMNS} fields")).in_file(path.display()))
        }
        _ => Ok((names.iter().cloned().collect(), Box::new(Flattened { source, names }))),
    }
}

impl<S: ObjectSource> RowSource for Flattened<S> {
    fn visit(&self, visitor: &mut Visitor) -> Result<(), Fault> {
        let mut cells = Cells::default();
        self.source.visit(&mut |line, object| match object {
            Err(fault) => visitor(line, Err(fault)),
            Ok(object) => items(&object).try_for_each(|item| {
                let mut values = vec![Err(Gap::Absent); self.names.len()];
                cells.numbers.clear();
                each_field(&object, item, &mut |name, value| {
                    if let Some(at) = self.names.get_index_of(name) {
                        values[at] = cell_text(value).ok_or(Gap::Null);
                        cells.numbers.extend(value.is_number().then_some(at));
                    }
                });
                cells.texts.clear();
                cells.texts.extend(values.iter().map(|value| value.as_deref().unwrap_or_default()));
                cells.gaps = values.into_iter().map(Result::err).collect();
                visitor(line, Ok(&cells))
            }),
        })
    }
}

/// A record without items is one row.
fn items(object: &Object) -> impl Iterator<Item = Option<&Object>> {
    let list = ITEM_LISTS.iter().find_map(|name| object.get(*name)?.as_array()).filter(|list| !list.is_empty());
    list.into_iter().flatten().map(Value::as_object).chain(list.is_none().then_some(None))
}

fn each_field<'a>(object: &'a Object, item: Option<&'a Object>, take: &mut impl FnMut(&str, &'a Value)) {
    fn walk<'a>(name: &str, value: &'a Value, take: &mut impl FnMut(&str, &'a Value)) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(field, value)| walk(&format!("{name}.{field}"), value, take))
            }
            Value::Array(list) if list.iter().any(Value::is_object) => {}
            _ => take(name, value),
        }
    }
    object.iter().chain(item.into_iter().flatten()).for_each(|(name, value)| walk(name, value, take));
}
