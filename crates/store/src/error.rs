//! What can go wrong with the database. No message holds its address, which may contain a password.

use std::path::PathBuf;

use standin_core::{ModelVersion, model::FormatError};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("DATABASE_URL is not an address such as postgres://user:password@host/database ({0})")]
    BadAddress(String),
    #[error(
        "cannot reach the database: {0}. Check that Postgres is running and that DATABASE_URL is right, \
         or unset DATABASE_URL to use a private database"
    )]
    Unreachable(String),
    #[error("the database's schema is missing or out of date. Run `standin db migrate`")]
    NotMigrated,
    #[error("cannot migrate the database: {0}")]
    Migration(sqlx::migrate::MigrateError),
    #[error("a connection pooler lost a prepared statement. PgBouncer needs version 1.21 and max_prepared_statements")]
    Pooler,
    #[error("the database refused a query: {0}")]
    Query(sqlx::Error),
    #[error("the database holds a value that this release cannot read: {0}")]
    Unreadable(String),
    #[error(
        "--replace would retire {missing} of {listed} products, so the file may be cut short. \
         Nothing was imported. If it is right, add --force"
    )]
    TooManyRetired { missing: i64, listed: i64 },
    #[error("there is no model version {0}. `standin models list` shows the stored ones")]
    UnknownVersion(ModelVersion),
    #[error("model version {0} is damaged: a chunk is missing or fails its checksum. Train again, or activate another")]
    DamagedModel(ModelVersion),
    #[error("model version {0} cannot be used: {1}")]
    ModelFormat(ModelVersion, FormatError),
    #[error("Postgres is not installed. Install it (Debian: apt-get install postgresql), or set DATABASE_URL")]
    PostgresMissing,
    #[error(
        "the private database in {} was made by Postgres {stored}, but only Postgres {installed} is installed. \
         Install Postgres {stored} again, or convert the folder with pg_upgrade. Its data is untouched",
        data.display()
    )]
    OtherPostgresVersion { data: PathBuf, stored: String, installed: String },
    #[error("cannot use the private database in {}: {cause}. STANDIN_HOME names another folder", folder.display())]
    Private { folder: PathBuf, cause: String },
}

impl From<sqlx::Error> for StoreError {
    fn from(cause: sqlx::Error) -> Self {
        use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Tls};
        // SQLSTATE class 08 is a broken connection, 53 a lack of resources, and 57 a shutdown.
        let outage = state(&cause).is_some_and(|state| ["08", "53", "57"].iter().any(|class| state.starts_with(class)));
        if outage || matches!(cause, Io(_) | Tls(_) | PoolTimedOut | PoolClosed) {
            Self::Unreachable(cause.to_string())
        } else if matches!(state(&cause).as_deref(), Some("42P05" | "26000")) {
            Self::Pooler
        } else {
            Self::Query(cause)
        }
    }
}

impl StoreError {
    /// Whether Postgres gave this transaction up to let another one finish, so that it is worth trying again.
    pub fn is_deadlock(&self) -> bool {
        matches!(self, Self::Query(cause) if state(cause).as_deref() == Some("40P01"))
    }
}

pub(crate) fn state(error: &sqlx::Error) -> Option<String> {
    Some(error.as_database_error()?.code()?.into_owned())
}
