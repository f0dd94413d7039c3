//! Finding, opening and migrating the database.

use std::{path::PathBuf, time::Duration};

use sqlx::{
    ConnectOptions, Connection, PgPool, Postgres, Transaction,
    migrate::Migrator,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use crate::{PrivatePostgres, StoreError, error::state};

static MIGRATOR: Migrator = sqlx::migrate!("../../migrations");

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Short, so that a write gets its 503 soon when the database is away.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(3);
const UNDEFINED_TABLE: &str = "42P01";
/// Tells an import that a replica is running.
pub(crate) const FOLLOWER_NAME: &str = "standin replica";

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Database")]
pub struct DatabaseOptions {
    /// The Postgres database to use [default: a private one, started when needed]
    #[arg(long, global = true, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    /// Where the private database lives [default: standin, in your data folder]
    #[arg(long, global = true, env = "STANDIN_HOME", value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Use the private database of the synthetic sample shop
    #[arg(long, global = true)]
    pub sample: bool,
}

impl DatabaseOptions {
    pub fn private_postgres(&self) -> Result<PrivatePostgres, StoreError> {
        PrivatePostgres::at(self.home.as_deref().filter(|home| !home.as_os_str().is_empty()))
    }

    fn external_url(&self) -> Option<&str> {
        self.database_url.as_deref().filter(|url| !url.is_empty() && !self.sample)
    }
}

#[derive(Clone)]
pub struct Store {
    pub(crate) pool: PgPool,
}

impl Store {
    /// Opens a database whose schema is current. Only the private database is migrated unasked.
    pub async fn open(options: &DatabaseOptions) -> Result<Self, StoreError> {
        if options.external_url().is_none() {
            return Self::open_and_migrate(options).await;
        }
        let store = Self::connect(options).await?;
        let newest = sqlx::query_scalar::<_, Option<i64>>("SELECT max(version) FROM _sqlx_migrations WHERE success");
        match newest.fetch_one(&store.pool).await {
            Ok(applied) if applied >= MIGRATOR.iter().map(|migration| migration.version).max() => Ok(store),
            Err(cause) if state(&cause).as_deref() != Some(UNDEFINED_TABLE) => Err(cause.into()),
            _ => Err(StoreError::NotMigrated),
        }
    }

    pub async fn open_and_migrate(options: &DatabaseOptions) -> Result<Self, StoreError> {
        let store = Self::connect(options).await?;
        // The migrator's own lock belongs to a session, which a transaction pooler does not keep.
        let mut transaction = store.pool.begin().await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('standin migrations'))").execute(&mut *transaction).await?;
        MIGRATOR.run(&mut *transaction).await.map_err(StoreError::Migration)?;
        transaction.commit().await?;
        Ok(store)
    }

    async fn connect(options: &DatabaseOptions) -> Result<Self, StoreError> {
        let address: PgConnectOptions = match options.external_url() {
            Some(url) => url.parse().map_err(|cause: sqlx::Error| StoreError::BadAddress(cause.to_string()))?,
            None => options.private_postgres()?.database(if options.sample { "sample" } else { "shop" }).await?,
        };
        // PgBouncer refuses `extra_float_digits`, and values travel in binary anyway.
        let address = address.application_name("standin").extra_float_digits(None).disable_statement_logging();
        // A pool would retry in silence, and then report a timeout in place of the cause.
        match tokio::time::timeout(CONNECT_TIMEOUT, address.connect()).await {
            Ok(Ok(connection)) => connection.close().await?,
            Ok(Err(cause)) => return Err(StoreError::Unreachable(cause.to_string())),
            Err(_) => return Err(StoreError::Unreachable(format!("no answer in {CONNECT_TIMEOUT:?}"))),
        }
        Ok(Self { pool: PgPoolOptions::new().acquire_timeout(ACQUIRE_TIMEOUT).connect_lazy_with(address) })
    }

    /// The same database through connections of its own, so that busy writers cannot starve a replica's follower.
    pub fn for_follower(&self) -> Self {
        let address = self.pool.connect_options().as_ref().clone().application_name(FOLLOWER_NAME);
        Self { pool: self.pool.options().clone().connect_lazy_with(address) }
    }

    /// A transaction in which every query sees the same revision.
    pub(crate) async fn begin_read(&self) -> Result<Transaction<'static, Postgres>, StoreError> {
        Ok(self.pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?)
    }

    pub(crate) async fn begin(&self) -> Result<Transaction<'static, Postgres>, StoreError> {
        // Writers rely on seeing what was committed while they waited for a lock, whatever the database's default.
        Ok(self.pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?)
    }
}
