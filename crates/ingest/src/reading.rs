//! Reads one table's rows as records, and decides what becomes of the rows that give none.

use std::{
    collections::BTreeMap,
    ops::ControlFlow,
    path::{self, PathBuf},
};

use chrono::{DateTime, Utc};
use itertools::Itertools;
use standin_core::input::{Authority, BadValue, Column, EventKind, Origin, ProductPatch, Record, RecordKind};

use crate::{
    FileSummary, IngestError, Problem, ReadOptions,
    draft::Draft,
    error::BadRow,
    event_types::EventTypes,
    exports::{Export, Skip},
    formats::{Cells, Table},
    implied_catalog::{DESCRIBING, ImpliedCatalog},
    joins::Ids,
    layout::Layout,
    notation::Notation,
    options::BlankAllergens,
    row_counts::RowCounts,
    summary::{MALFORMED, MAX_LISTED},
    vocabulary::{EventType, TOTALS},
};

const FAULTS_SHOWN: usize = 3;

pub struct Read {
    pub summary: FileSummary,
    pub ids: Ids,
    /// A catalog row was skipped whose id could not be read.
    pub has_holes: bool,
}

/// A row's record, and for a catalog row that has one, its stock.
type Records = [Option<Record>; 2];

enum RowFailure {
    Skipped(String),
    UnknownEvent(String),
    Problem(Problem),
}

impl<T: Into<Problem>> From<T> for RowFailure {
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
    event_types: EventTypes<'a>,
    folder: Option<PathBuf>,
    as_of: DateTime<Utc>,
    implied_catalog: Option<ImpliedCatalog>,
    row_counts: RowCounts,
    summary: FileSummary,
    /// With the first line of each.
    unknown_events: BTreeMap<String, u64>,
    has_holes: bool,
}

impl<'a> Reading<'a> {
    pub fn new(
        table: &'a Table,
        layout: &'a Layout,
        export: &'a mut dyn Export,
        options: &'a ReadOptions,
    ) -> Result<Self, IngestError> {
        let modified = table.path.metadata().and_then(|file| file.modified());
        let modified = modified.map_err(|cause| Problem::Io(cause).in_file(&table.label))?;
        let (event_types, is_events) = (EventTypes::new(&table.names, options), layout.kind == RecordKind::Events);
        let cells_read = layout.described().chain(event_types.cells().filter(|_| is_events)).collect();
        Ok(Self {
            summary: FileSummary::new(table, layout.kind, export.name(), cells_read),
            table,
            layout,
            export,
            options,
            notation: Notation::new(table, layout, options),
            event_types,
            folder: path::absolute(&table.path).ok().and_then(|path| Some(path.parent()?.into())),
            // A file from a machine in another time zone may seem to be from the future.
            as_of: options.as_of.unwrap_or(Utc::now().min(modified.into())),
            implied_catalog: (is_events && DESCRIBING.iter().any(|&column| layout.has(column)))
                .then(ImpliedCatalog::default),
            row_counts: RowCounts::default(),
            unknown_events: BTreeMap::new(),
            has_holes: false,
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
        let described: Vec<_> = self.implied_catalog.into_iter().flat_map(ImpliedCatalog::into_patches).collect();
        self.row_counts.count("products described", described.len());
        let _ = described.into_iter().map(Record::Product).try_for_each(take);
        let (counts, ids) = self.row_counts.finish();
        self.summary.notes.extend(self.export.notes());
        Ok(Read { summary: FileSummary { counts, ..self.summary }, ids, has_holes: self.has_holes })
    }

    fn read_row(&mut self, line: u64, cells: Result<&Cells, BadRow>) -> Result<Records, Problem> {
        self.summary.rows_read += 1;
        let cells = match cells {
            Ok(cells) => cells,
            Err(fault) => return self.skip_malformed(line, fault, ""),
        };
        let mut draft = Draft::new(self.layout, cells);
        match self.records(cells, &mut draft) {
            Ok(records) => {
                self.summary.rows_stored += 1;
                return Ok(records);
            }
            Err(RowFailure::Problem(Problem::BadRow(fault))) => {
                return self.skip_malformed(line, self.with_their_column(fault), draft.get(Column::ProductId));
            }
            Err(RowFailure::Problem(problem)) => return Err(problem),
            Err(RowFailure::Skipped(reason)) => self.summary.skip(reason),
            Err(RowFailure::UnknownEvent(_)) if self.unknown_events.len() == MAX_LISTED => {}
            Err(RowFailure::UnknownEvent(code)) => _ = self.unknown_events.entry(code).or_insert(line),
        }
        Ok([None, None])
    }

    /// Fails unless bad rows may be skipped. A catalog's row still keeps its product from being retired.
    fn skip_malformed(&mut self, line: u64, fault: BadRow, id: &str) -> Result<Records, Problem> {
        if !self.options.skip_bad_rows {
            return Err(fault.into());
        }
        if self.summary.notes.len() < FAULTS_SHOWN {
            self.summary.notes.push(format!("line {line}: {fault}"));
        }
        self.summary.skip(MALFORMED.into());
        if self.layout.kind != RecordKind::Products {
            return Ok([None, None]);
        }
        let only_id = [(Column::ProductId, Some(id))].into_iter().collect();
        let Ok(Record::Product(patch)) = Record::parse(RecordKind::Products, &only_id, &self.origin()) else {
            self.has_holes = true;
            return Ok([None, None]);
        };
        Ok([Some(Record::Product(ProductPatch { authority: Authority::SkippedRow, ..patch })), None])
    }

    fn with_their_column(&self, fault: BadRow) -> BadRow {
        let BadRow::Value(value @ BadValue::Unreadable { column, .. }) = fault else { return fault };
        let theirs = self.layout.position(column).map(|at| &self.table.names[at]);
        match theirs.filter(|theirs| **theirs != column.to_string()) {
            Some(theirs) => BadRow::ValueIn(theirs.clone(), value),
            None => value.into(),
        }
    }

    fn origin(&self) -> Origin<'_> {
        Origin { as_of: self.as_of, folder: self.folder.as_deref() }
    }

    fn records<'c>(&mut self, cells: &'c Cells, draft: &mut Draft<'c>) -> Result<Records, RowFailure> {
        let (kind, label) = (self.layout.kind, cells.text(Some(0)));
        if TOTALS.iter().any(|total| label.eq_ignore_ascii_case(total)) && draft.get(Column::Title).is_empty() {
            return Err(RowFailure::Skipped("a row of totals".into()));
        }
        self.export.adjust(cells, draft).map_err(|Skip(reason)| RowFailure::Skipped(reason.into()))?;
        let is_return = kind == RecordKind::Events && self.name_the_event(draft)?;
        draft.rewrite(|column, text| self.notation.rewrite(column, text, cells))?;

        if self.options.blank_allergens == BlankAllergens::None {
            draft.fill_blank(Column::Allergens, "none");
        }

        let mut row = draft.row();
        let mut record = Record::parse(kind, &row, &self.origin())?;
        let mut stock = None;
        if kind == RecordKind::Products && RecordKind::Stock.missing(|column| row.is_filled(column)).is_none() {
            row.remove(Column::Price);
            stock = Some(Record::parse(RecordKind::Stock, &row, &self.origin())?);
        }
        if let Record::Event(event) = &mut record {
            self.event_types.settle(event, is_return, cells, draft);
            if let Some(catalog) = &mut self.implied_catalog {
                catalog.note(event, draft);
            }
        }
        [Some(&record), stock.as_ref()].into_iter().flatten().for_each(|record| self.row_counts.note(record, draft));
        Ok([Some(record), stock])
    }

    /// Puts our word for the event in the draft, and says whether it is a return.
    fn name_the_event(&mut self, draft: &mut Draft) -> Result<bool, RowFailure> {
        let event_type = self.event_types.named_in(draft);
        let code = || draft.get(Column::Event).chars().take(40).collect::<String>();
        let must_know = self.options.events.is_empty() && !self.options.skip_bad_rows && self.export.name().is_none();
        let kind = match event_type {
            Some(EventType::Event(kind)) => kind,
            Some(EventType::Return) => EventKind::Purchase,
            None if must_know => return Err(RowFailure::UnknownEvent(code())),
            None | Some(EventType::Other) => return Err(RowFailure::Skipped(format!("event {}", code()))),
        };
        draft.set(Column::Event, <&str>::from(kind));
        Ok(event_type == Some(EventType::Return))
    }
}
