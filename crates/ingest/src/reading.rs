//! Reads one table's rows as records, and keeps count of what they hold and of what is skipped.

use std::{
    collections::BTreeMap,
    ops::ControlFlow,
    path::{self, PathBuf},
};

use chrono::{DateTime, Utc};
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use standin_core::input::{Authority, BadValue, Column, EventKind, ProductPatch, Record, RecordKind, Source};

use crate::{
    FileSummary, IngestError, Problem, ReadOptions,
    draft::Draft,
    error::BadRow,
    exports::{Export, Skip},
    formats::{Cells, Table},
    hints::{DESCRIBING, Hints},
    joins::Ids,
    layout::{Layout, Names},
    notation::Notation,
    vocabulary::{
        CANCELLATIONS, CANCELLED_STATES, EVENTS, Happening, ORDER_STATES, TOTALS, UNPAID_STATES, has_word, meaning,
        plain,
    },
};

/// A summary names this many different reasons or codes at most, whatever the file holds.
const MAX_LISTED: usize = 30;

pub const MALFORMED: &str = "malformed";

pub struct Read {
    pub summary: FileSummary,
    pub ids: Ids,
    pub has_holes: bool,
}

enum Rejection {
    Skipped(String),
    UnknownEvent(String),
    Problem(Problem),
}

impl<T: Into<Problem>> From<T> for Rejection {
    fn from(problem: T) -> Self {
        Self::Problem(problem.into())
    }
}

pub struct Reading<'a> {
    table: &'a Table,
    layout: &'a Layout,
    export: &'a mut dyn Export,
    options: &'a ReadOptions,
    notation: Notation<'a>,
    folder: Option<PathBuf>,
    as_of: DateTime<Utc>,
    order_state: Option<usize>,
    cancellation: Option<usize>,
    happenings: HashMap<CompactString, Option<Happening>>,
    hints: Option<Hints>,
    groups: HashSet<CompactString>,
    buyers: HashSet<CompactString>,
    /// With the first line of each.
    unknown_events: BTreeMap<String, u64>,
    read: Read,
}

impl<'a> Reading<'a> {
    pub fn new(
        table: &'a Table,
        layout: &'a Layout,
        export: &'a mut dyn Export,
        options: &'a ReadOptions,
    ) -> Result<Self, IngestError> {
        let modified = table
            .path
            .metadata()
            .and_then(|file| file.modified())
            .map_err(|cause| Problem::Io(cause).in_file(&table.label))?;
        let (names, is_events) = (Names::new(&table.names), layout.kind == RecordKind::Events);
        let [order_state, cancellation] =
            [ORDER_STATES, CANCELLATIONS].map(|list| names.find(list).filter(|_| is_events));
        let named = layout.cells.iter().map(|&(column, at)| (column.to_string(), at));
        let levels = layout.category_levels.iter().zip(1..).map(|(&at, level)| (format!("category level {level}"), at));
        let states = [("order state", order_state), ("cancellation", cancellation)].into_iter();
        let read: Vec<_> =
            named.chain(levels).chain(states.filter_map(|(what, at)| Some((what.to_owned(), at?)))).collect();
        let unread = table
            .names
            .iter()
            .enumerate()
            .filter(|(at, name)| !name.is_empty() && read.iter().all(|(_, used)| used != at));
        let summary = FileSummary {
            file: table.label.clone(),
            kind: layout.kind,
            export: export.name(),
            ignored_columns: unread.filter(|_| export.name().is_none()).map(|(_, name)| name.clone()).collect(),
            columns: read.into_iter().map(|(ours, at)| (ours, table.names[at].clone())).collect(),
            rows_read: 0,
            rows_stored: 0,
            rows_skipped: BTreeMap::new(),
            counts: BTreeMap::new(),
            notes: Vec::new(),
        };
        Ok(Self {
            table,
            layout,
            export,
            options,
            notation: Notation::new(table, layout, options),
            folder: path::absolute(&table.path).ok().and_then(|path| Some(path.parent()?.into())),
            // A file from a machine in another time zone may seem to be from the future.
            as_of: options.as_of.unwrap_or(Utc::now().min(modified.into())),
            order_state,
            cancellation,
            happenings: HashMap::default(),
            hints: (is_events && DESCRIBING.iter().any(|&column| layout.has(column))).then(Hints::default),
            groups: HashSet::default(),
            buyers: HashSet::default(),
            unknown_events: BTreeMap::new(),
            read: Read { summary, ids: Ids::default(), has_holes: false },
        })
    }

    pub fn read(mut self, take: &mut impl FnMut(Record) -> ControlFlow<()>) -> Result<Read, IngestError> {
        let (table, mut failure) = (self.table, None);
        table.visit(|line, cells| match self.read_row(line, cells) {
            Ok(records) => records.into_iter().flatten().try_for_each(&mut *take),
            Err(problem) => {
                failure = Some(problem.at(&table.label, line));
                ControlFlow::Break(())
            }
        })?;
        if let Some(failure) = failure {
            return Err(failure);
        }
        if let Some(&first_line) = self.unknown_events.values().min() {
            return Err(Problem::UnknownEvents(self.unknown_events.keys().join(", ")).at(&table.label, first_line));
        }
        let described: Vec<_> = self.hints.take().into_iter().flat_map(Hints::into_patches).collect();
        self.count("products described", described.len());
        let _ = described.into_iter().map(Record::Product).try_for_each(take);
        self.count("groups", self.groups.len());
        self.count("customers who bought something", self.buyers.len());
        self.read.summary.notes.extend(self.export.notes());
        Ok(self.read)
    }

    fn read_row(&mut self, line: u64, cells: Result<&Cells, BadRow>) -> Result<[Option<Record>; 2], Problem> {
        self.read.summary.rows_read += 1;
        let mut draft = None;
        let outcome = cells
            .map_err(Rejection::from)
            .and_then(|cells| self.records(cells, draft.insert(Draft::new(self.layout, cells))));
        let fault = match outcome {
            Ok(records) => {
                self.read.summary.rows_stored += 1;
                return Ok(records);
            }
            Err(Rejection::Skipped(reason)) => return Ok(self.skip(reason)),
            Err(Rejection::UnknownEvent(code)) => {
                if self.unknown_events.len() < MAX_LISTED {
                    self.unknown_events.entry(code).or_insert(line);
                }
                return Ok([None, None]);
            }
            Err(Rejection::Problem(Problem::BadRow(fault))) => self.with_their_column(fault),
            Err(Rejection::Problem(problem)) => return Err(problem),
        };
        if !self.options.skip_bad_rows {
            return Err(fault.into());
        }
        if self.read.summary.notes.len() < 3 {
            self.read.summary.notes.push(format!("line {line}: {fault}"));
        }
        self.skip(MALFORMED.into());
        let id = draft
            .as_ref()
            .map(|draft| draft.get(Column::ProductId))
            .filter(|id| (1..=512).contains(&id.len()) && !id.contains('\0'));
        let is_catalog = self.layout.kind == RecordKind::Products;
        self.read.has_holes |= is_catalog && id.is_none();
        let spare = |id: &str| ProductPatch {
            product_id: id.into(),
            fields: Default::default(),
            authority: Authority::SkippedRow,
        };
        Ok([id.filter(|_| is_catalog).map(spare).map(Record::Product), None])
    }

    fn with_their_column(&self, fault: BadRow) -> BadRow {
        let BadRow::Value(value @ BadValue::Unreadable { column, .. }) = fault else { return fault };
        match self
            .layout
            .position(column)
            .map(|at| &self.table.names[at])
            .filter(|theirs| **theirs != column.to_string())
        {
            Some(theirs) => BadRow::ValueIn(theirs.clone(), value),
            None => value.into(),
        }
    }

    /// A row's record, and for a catalog row that has one, its stock.
    fn records<'c>(&mut self, cells: &'c Cells, draft: &mut Draft<'c>) -> Result<[Option<Record>; 2], Rejection> {
        let kind = self.layout.kind;
        let label = cells.text(Some(0));
        if TOTALS.iter().any(|total| label.eq_ignore_ascii_case(total)) && draft.get(Column::Title).is_empty() {
            return Err(Rejection::Skipped("a row of totals".into()));
        }
        self.export.adjust(cells, draft).map_err(|Skip(reason)| Rejection::Skipped(reason.into()))?;
        let is_return = kind == RecordKind::Events && self.name_the_event(draft)?;
        draft.rewrite(|column, text| self.notation.rewrite(column, text))?;
        if kind == RecordKind::Products && !draft.get(Column::StoreId).is_empty() {
            draft.remove(Column::Price);
        }
        let (mut row, source) = (draft.row(), Source { as_of: self.as_of, folder: self.folder.as_deref() });
        let mut record = Record::parse(kind, &row, &source)?;
        let mut stock = None;
        if kind == RecordKind::Products && RecordKind::Stock.missing(|column| row.is_filled(column)).is_none() {
            row.remove(Column::Price);
            stock = Some(Record::parse(RecordKind::Stock, &row, &source)?);
        }
        if let Record::Event(event) = &mut record {
            let state = plain(draft.order_state.as_deref().unwrap_or(cells.text(self.order_state)));
            let mark = plain(cells.text(self.cancellation));
            if has_word(CANCELLED_STATES, &state) || !(mark.is_empty() || has_word("false no f n 0 null", &mark)) {
                (event.quantity, event.is_return) = (f64::INFINITY, true);
            } else if has_word(UNPAID_STATES, &state) {
                event.quantity = 0.0;
            } else if is_return {
                (event.quantity, event.is_return) = (event.quantity.abs(), true);
            }
        }
        [Some(&record), stock.as_ref()].into_iter().flatten().for_each(|record| self.note(record, draft));
        Ok([Some(record), stock])
    }

    /// Puts our word for the event in the draft, and says whether it is a return.
    fn name_the_event(&mut self, draft: &mut Draft) -> Result<bool, Rejection> {
        let code = draft.get(Column::Event);
        if code.is_empty() {
            return Ok(false);
        }
        let look_up = |code: String| {
            let named = self.options.events.iter().find(|(_, theirs)| *theirs == code);
            named.map(|&(ours, _)| Happening::Event(ours)).or_else(|| meaning(EVENTS, &code))
        };
        let happening = *self.happenings.entry(code.into()).or_insert_with(|| look_up(plain(code)));
        let shown = || code.chars().take(40).collect::<String>();
        let must_know = self.options.events.is_empty() && !self.options.skip_bad_rows && self.export.name().is_none();
        let kind = match happening {
            Some(Happening::Event(kind)) => kind,
            Some(Happening::Return) => EventKind::Purchase,
            None if must_know => return Err(Rejection::UnknownEvent(shown())),
            None | Some(Happening::Other) => return Err(Rejection::Skipped(format!("event {}", shown()))),
        };
        draft.set(Column::Event, <&str>::from(kind));
        Ok(happening == Some(Happening::Return))
    }

    fn note(&mut self, record: &Record, draft: &Draft) {
        let is_new_product = remember(&mut self.read.ids.products, draft.get(Column::ProductId));
        match record {
            Record::Product(patch) => {
                remember(&mut self.groups, draft.get(Column::GroupId));
                self.count(
                    if is_new_product { "products" } else { "rows that repeat an id, of which the last holds" },
                    1,
                );
                self.count(
                    "unpublished",
                    patch.fields.get("published").is_some_and(|published| *published == false).into(),
                );
            }
            Record::Stock(update) => self.count("sold out", (!update.in_stock).into()),
            Record::Event(event) => {
                let user_id = event.user_id.as_deref().unwrap_or_default();
                // Addresses are left out, so that no warning can show one.
                remember(&mut self.read.ids.users, if user_id.contains('@') { "" } else { user_id });
                if event.kind == EventKind::Purchase && event.counts() {
                    remember(&mut self.buyers, user_id);
                }
                self.hints.iter_mut().for_each(|hints| hints.note(event, draft));
                self.count("returns or cancellations", (!event.counts()).into());
                self.count("rows without a customer", user_id.is_empty().into());
            }
            _ => [Column::Source, Column::Target, Column::SubstituteId].into_iter().for_each(|column| {
                remember(&mut self.read.ids.products, draft.get(column));
            }),
        }
    }

    fn count(&mut self, what: &'static str, count: usize) {
        if count > 0 {
            *self.read.summary.counts.entry(what).or_default() += count as u64;
        }
    }

    fn skip(&mut self, reason: String) -> [Option<Record>; 2] {
        let skipped = &mut self.read.summary.rows_skipped;
        let is_listed = skipped.len() < MAX_LISTED || skipped.contains_key(&reason);
        *skipped.entry(if is_listed { reason } else { "other reasons".into() }).or_default() += 1;
        [None, None]
    }
}

/// Says whether the id is new.
fn remember(ids: &mut HashSet<CompactString>, id: &str) -> bool {
    !id.is_empty() && !ids.contains(id) && ids.insert(id.into())
}
