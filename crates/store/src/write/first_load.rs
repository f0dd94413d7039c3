//! Fills an empty table faster than an upsert can. A shop's first import is its largest.

use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::connect::FOLLOWER_NAME;

pub(super) struct FirstLoad {
    pub table: &'static str,
    pub key: &'static str,
    /// A query that gives one row for each key.
    pub rows: String,
    /// Only for the tables that can be large.
    pub indexes: Option<Indexes>,
    pub afterwards: Option<&'static str>,
}

/// SQL that takes a table's indexes away, and SQL that brings them back as the migrations made them.
#[derive(Clone, Copy)]
pub(super) struct Indexes {
    pub drop: &'static str,
    pub build: &'static str,
}

impl FirstLoad {
    pub fn new(table: &'static str, key: &'static str, rows: impl Into<String>) -> Self {
        Self { table, key, rows: rows.into(), indexes: None, afterwards: None }
    }

    /// Gives the number of rows stored. If the table turns out not to be empty, it stores none and gives `None`.
    pub async fn run(&self, connection: &mut PgConnection) -> sqlx::Result<Option<u64>> {
        if execute(connection, format!("SELECT FROM {} LIMIT 1", self.table)).await? > 0 {
            return Ok(None);
        }
        let mut attempt = connection.begin().await?;
        match self.fill(&mut attempt).await {
            Ok(stored) => attempt.commit().await.map(|()| Some(stored)),
            // Another writer has got in first.
            Err(sqlx::Error::Database(cause)) if cause.is_unique_violation() => attempt.rollback().await.map(|()| None),
            Err(cause) => Err(cause),
        }
    }

    async fn fill(&self, connection: &mut PgConnection) -> sqlx::Result<u64> {
        let Self { table, key, ref rows, indexes, afterwards } = *self;
        let (order, build) = match indexes {
            Some(Indexes { drop, build }) if try_to_drop(connection, table, drop).await? => {
                (String::new(), Some(build))
            }
            _ => (format!("ORDER BY {key}"), None),
        };
        let stored = execute(connection, format!("INSERT INTO {table} SELECT * FROM ({rows}) new {order}")).await?;
        for sql in build.into_iter().chain(afterwards) {
            execute(connection, sql.into()).await?;
        }
        Ok(stored)
    }
}

/// Building the indexes afterwards is several times faster, but locks the table until the commit. So it is not done
/// if a replica is running or has a model to start with, nor if the table is in use or belongs to another role.
async fn try_to_drop(connection: &mut PgConnection, table: &str, drop: &str) -> sqlx::Result<bool> {
    let may_rebuild = format!(
        "SELECT WHERE has_schema_privilege(current_schema, 'CREATE') AND NOT EXISTS (TABLE active_models)
         AND NOT EXISTS (SELECT FROM pg_stat_activity
                         WHERE datname = current_database() AND application_name = '{FOLLOWER_NAME}')"
    );
    if execute(connection, may_rebuild).await? == 0 {
        return Ok(false);
    }
    let mut attempt = connection.begin().await?;
    match execute(&mut attempt, format!("LOCK {table} NOWAIT; {drop}")).await {
        Ok(_) => attempt.commit().await.map(|()| true),
        Err(_) => attempt.rollback().await.map(|()| false),
    }
}

async fn execute(connection: &mut PgConnection, sql: String) -> sqlx::Result<u64> {
    Ok(sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await?.rows_affected())
}
