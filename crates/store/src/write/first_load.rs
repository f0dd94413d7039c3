//! Fills an empty table faster than an upsert can. A shop's first import is its largest.

use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::connect::FOLLOWER_NAME;

pub(super) struct FirstLoad {
    pub table: &'static str,
    /// A query for its rows, in the order of its key.
    pub rows: &'static str,
    /// The name and the columns of an index that the rows do not come in the order of.
    pub other_index: Option<(&'static str, &'static str)>,
    pub afterwards: Option<&'static str>,
}

impl FirstLoad {
    pub const fn new(table: &'static str, rows: &'static str) -> Self {
        Self { table, rows, other_index: None, afterwards: None }
    }

    /// Gives the number of rows stored. If the table turns out not to be empty, it stores none and gives `None`.
    pub async fn run(&self, connection: &mut PgConnection) -> sqlx::Result<Option<u64>> {
        let Self { table, rows, other_index, afterwards } = *self;
        if execute(connection, format!("SELECT FROM {table} LIMIT 1")).await? > 0 {
            return Ok(None);
        }
        let mut attempt = connection.begin().await?;
        let mut rebuild = None;
        if let Some((index, columns)) = other_index
            && try_to_drop(&mut attempt, table, index).await?
        {
            rebuild = Some(format!("CREATE INDEX {index} ON {table} ({columns})"));
        }
        let stored = match execute(&mut attempt, format!("INSERT INTO {table} {rows}")).await {
            // Another writer has got in first.
            Err(sqlx::Error::Database(cause)) if cause.is_unique_violation() => {
                return attempt.rollback().await.map(|()| None);
            }
            outcome => outcome?,
        };
        for sql in rebuild.into_iter().chain(afterwards.map(Into::into)) {
            execute(&mut attempt, sql).await?;
        }
        attempt.commit().await.map(|()| Some(stored))
    }
}

/// Building an index afterwards takes a fifth of the time, but locks the table until the commit. So it is not done
/// if a replica is running or has a model to start with, nor if the table is in use or belongs to another role.
async fn try_to_drop(connection: &mut PgConnection, table: &str, index: &str) -> sqlx::Result<bool> {
    let may_rebuild = format!(
        "SELECT WHERE has_schema_privilege(current_schema, 'CREATE') AND NOT EXISTS (TABLE active_models)
         AND NOT EXISTS (SELECT FROM pg_stat_activity
                         WHERE datname = current_database() AND application_name = '{FOLLOWER_NAME}')"
    );
    if execute(connection, may_rebuild).await? == 0 {
        return Ok(false);
    }
    let mut attempt = connection.begin().await?;
    match execute(&mut attempt, format!("LOCK {table} NOWAIT; DROP INDEX {index}")).await {
        Ok(_) => attempt.commit().await.map(|()| true),
        Err(_) => attempt.rollback().await.map(|()| false),
    }
}

async fn execute(connection: &mut PgConnection, sql: String) -> sqlx::Result<u64> {
    Ok(sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await?.rows_affected())
}
