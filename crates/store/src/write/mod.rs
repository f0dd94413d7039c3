//! One transaction of records, from an import or a request: stage them through COPY, merge them, take a revision.

mod copy;
mod first_load;
mod merge;
mod referenced;
mod repeats;
mod stage;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, btree_map::Entry};

pub(crate) use copy::CopyRows;
use merge::{StagedEvents, Statement};
use referenced::ReferencedIds;
use serde::Serialize;
use sqlx::{AssertSqlSafe, Postgres, Row, Transaction};
use standin_core::{
    Revision, ShopperSecret,
    input::{Authority, Record, RecordKind},
};

use crate::{Store, StoreError, revision};

/// The share of the catalog that one write may retire unforced.
const MAX_RETIRED_SHARE: f64 = 0.1;

/// Which of a write's files are complete, so that what they lack is gone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Replace {
    pub catalog: bool,
    pub stock: bool,
    /// Also retires the ids that only old orders name, which takes a scan of the events.
    pub former_products: bool,
    /// Allows any share of the catalog to be retired.
    pub forced: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Written {
    pub revision: Revision,
    /// The records that were new or differed from the stored ones.
    pub changed: BTreeMap<RecordKind, u64>,
    pub skipped_erased: u64,
    pub retired: u64,
    pub unstocked: u64,
}

/// Dropping it before [`Write::commit`] leaves the database as it was.
pub struct Write {
    transaction: Transaction<'static, Postgres>,
    secret: ShopperSecret,
    staged: BTreeMap<RecordKind, CopyRows>,
    has_catalog: bool,
    has_returns: bool,
    referenced: ReferencedIds,
    file: i32,
}

impl Store {
    pub async fn begin_write(&self) -> Result<Write, StoreError> {
        let mut transaction = self.begin().await?;
        // A plan made for one staged row must not be used for a million, and compiling a plan never pays here.
        let settings =
            "SET LOCAL work_mem = '256MB'; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off;
                        SET LOCAL client_min_messages = warning";
        sqlx::raw_sql(settings).execute(&mut *transaction).await?;
        let (_, secret) = revision::installation(&mut transaction).await?;
        let (staged, referenced) = Default::default();
        Ok(Write { transaction, secret, staged, has_catalog: false, has_returns: false, referenced, file: 0 })
    }
}

impl Write {
    /// Events added from now on replace earlier ones of the same identity, instead of adding to them.
    pub fn next_file(&mut self) {
        self.file += 1;
    }

    pub async fn add(&mut self, record: Record) -> Result<(), StoreError> {
        let kind = record.kind();
        self.has_catalog |= matches!(&record, Record::Product(patch) if patch.authority == Authority::Catalog);
        self.has_returns |= matches!(&record, Record::Event(event) if event.is_return);
        let rows = match self.staged.entry(kind) {
            Entry::Occupied(rows) => rows.into_mut(),
            Entry::Vacant(place) => {
                let (table, columns) = (format!("staged_{kind}"), stage::columns(kind));
                place.insert(CopyRows::create(&mut self.transaction, &table, &columns).await?)
            }
        };
        stage::stage(rows, record, self.file, &self.secret, &mut self.referenced);
        self.referenced.repeats.sift_if_full(&mut self.transaction).await?;
        rows.send_if_full(&mut self.transaction).await
    }

    pub async fn commit(mut self, replace: Replace) -> Result<Written, StoreError> {
        for rows in self.staged.values_mut() {
            rows.finish(&mut self.transaction).await?;
        }
        let has_repeats = self.referenced.repeats.finish(&mut self.transaction).await?;
        let events = StagedEvents { has_repeats, has_returns: self.has_returns };
        let kinds: Vec<_> = self.staged.keys().copied().collect();
        let replaces_catalog = replace.catalog && self.has_catalog;
        if replaces_catalog && !replace.forced {
            self.refuse_a_short_catalog().await?;
        }

        let mut written = Written::default();
        // Every write takes its products first and its shoppers next, so that none can deadlock with another over them.
        let (catalog, others) = kinds.split_at(kinds.starts_with(&[RecordKind::Products]).into());
        self.merge_kinds(catalog, events, &mut written).await?;
        let added_products = self.referenced.add_products(&mut self.transaction).await?;
        if replaces_catalog {
            written.retired = self.execute(merge::RETIRE_MISSING_PRODUCTS.into()).await?;
        }
        self.referenced.lock_shoppers(&mut self.transaction).await?;
        self.merge_kinds(others, events, &mut written).await?;
        if replace.stock && kinds.contains(&RecordKind::Stock) {
            written.unstocked = self.execute(merge::UNSTOCK_MISSING_PRODUCTS.into()).await?;
        }

        if replace.former_products && (self.has_catalog || kinds.contains(&RecordKind::Events)) {
            written.retired += self.execute(merge::RETIRE_FORMER_PRODUCTS.into()).await?;
        }

        let changes = written.changed.values().sum::<u64>() + added_products + written.retired + written.unstocked;
        written.revision = match changes {
            0 => revision::installation(&mut self.transaction).await?.0,
            _ => revision::commit(self.transaction).await?,
        };
        Ok(written)
    }

    async fn merge_kinds(
        &mut self,
        kinds: &[RecordKind],
        events: StagedEvents,
        written: &mut Written,
    ) -> Result<(), StoreError> {
        for &kind in kinds {
            if matches!(kind, RecordKind::Events | RecordKind::Feedback) {
                written.skipped_erased += self.execute(merge::skip_erased_shoppers(kind)).await?;
            }
            for statement in merge::statements(kind, events) {
                *written.changed.entry(kind).or_default() += self.merge(statement).await?;
            }
        }
        Ok(())
    }

    async fn merge(&mut self, Statement { sql, first_load }: Statement) -> Result<u64, StoreError> {
        if let Some(load) = first_load
            && let Some(stored) = load.run(&mut self.transaction).await?
        {
            return Ok(stored);
        }
        let row = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_one(&mut *self.transaction).await?;
        Ok(row.try_get::<i64, _>(0)? as u64)
    }

    async fn refuse_a_short_catalog(&mut self) -> Result<(), StoreError> {
        let query = sqlx::query_as(merge::COUNT_MISSING_PRODUCTS);
        let (missing, listed): (i64, i64) = query.fetch_one(&mut *self.transaction).await?;
        if missing as f64 > listed as f64 * MAX_RETIRED_SHARE {
            return Err(StoreError::TooManyRetired { missing, listed });
        }
        Ok(())
    }

    async fn execute(&mut self, sql: String) -> Result<u64, StoreError> {
        Ok(sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut *self.transaction).await?.rows_affected())
    }
}
