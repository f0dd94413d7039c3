//! Model versions: publishing, loading, activating and pruning.

use std::fmt;

use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use serde::Serialize;
use sqlx::{FromRow, PgConnection, Row};
use standin_core::{
    Digest, ModelVersion, Revision, ShopperKey, digest,
    model::{Model, Stored, Task, Trained},
};

use crate::{Encoding, Store, StoreError, encodings, revision, rows, write::CopyRows};

const CHUNK_BYTES: usize = 8 << 20;
/// How many of a task's newest versions a training leaves, besides the active and the previous one.
const VERSIONS_KEPT: u32 = 5;

#[derive(Clone, Debug, Serialize, FromRow)]
pub struct ModelInfo {
    pub version: ModelVersion,
    pub task: String,
    pub active: bool,
    /// The active version stays so until it is released.
    pub held: bool,
    pub revision: Revision,
    pub created_at: DateTime<Utc>,
    pub bytes: i64,
    pub report: serde_json::Value,
}

impl ModelInfo {
    pub fn passed_checks(&self) -> bool {
        self.report["objections"].as_array().is_none_or(Vec::is_empty)
    }
}

#[derive(Debug, Serialize)]
pub struct Publication {
    pub task: Task,
    pub version: ModelVersion,
    pub activation: Activation,
    #[serde(rename = "objections")]
    pub failed_checks: Vec<String>,
}

impl fmt::Display for Publication {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { task, version, activation, failed_checks } = self;
        write!(out, "{task}: version {version} ")?;
        match activation {
            Activation::Active => write!(out, "is active."),
            Activation::Held => write!(out, "is stored, but a rollback is in force. `standin models release` ends it."),
            Activation::Refused => write!(
                out,
                "is stored but not active, because {}. To use it all the same, pass --force or run \
                 `standin models activate {version}`.",
                failed_checks.join(", and ")
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    Active,
    /// A rollback is in force.
    Held,
    /// The model failed its checks.
    Refused,
}

fn checksum(version: ModelVersion, position: i32, bytes: &[u8]) -> Digest {
    digest(&[&version.to_le_bytes(), &position.to_le_bytes(), bytes])
}

/// Makes the commands that change which versions exist, or are active, take turns.
async fn lock_models(connection: &mut PgConnection) -> Result<(), StoreError> {
    sqlx::query("SELECT pg_advisory_xact_lock(hashtext('standin models'))").execute(connection).await?;
    Ok(())
}

impl Store {
    /// Stores a version in one transaction, with the encodings that its training added. It becomes active unless
    /// a rollback is in force, or it failed its checks and is not forced.
    pub async fn publish(&self, trained: &Trained, force: bool, new: &[Encoding]) -> Result<Publication, StoreError> {
        let task: &str = trained.model.task().into();
        let bytes = trained.model.to_bytes();
        let mut transaction = self.begin().await?;
        lock_models(&mut transaction).await?;

        let sql =
            "INSERT INTO models (task, revision, report, chunk_count) VALUES ($1, $2, $3::json, $4) RETURNING version";
        let insert = sqlx::query_scalar(sql).bind(task).bind(trained.revision).bind(&trained.report);
        let version = insert.bind(bytes.chunks(CHUNK_BYTES).len() as i32).fetch_one(&mut *transaction).await?;
        for (position, chunk) in (0..).zip(bytes.chunks(CHUNK_BYTES)) {
            let insert = sqlx::query("INSERT INTO model_chunks VALUES ($1, $2, $3, $4)").bind(version).bind(position);
            insert.bind(checksum(version, position, chunk)).bind(chunk).execute(&mut *transaction).await?;
        }
        save_shopper_vectors(&mut transaction, version, &trained.shopper_vectors).await?;
        encodings::save(&mut transaction, new).await?;

        let mut activation = Activation::Refused;
        if force || trained.failed_checks.is_empty() {
            let sql = "INSERT INTO active_models AS old (task, version) VALUES ($1, $2) ON CONFLICT (task)
                       DO UPDATE SET version = excluded.version, previous = old.version WHERE NOT old.held";
            let changed = sqlx::query(sql).bind(task).bind(version).execute(&mut *transaction).await?.rows_affected();
            activation = if changed > 0 { Activation::Active } else { Activation::Held };
        }
        prune(&mut transaction, VERSIONS_KEPT).await?;
        revision::commit(transaction).await?;
        Ok(Publication {
            task: trained.model.task(),
            version,
            activation,
            failed_checks: trained.failed_checks.clone(),
        })
    }

    pub async fn model(&self, version: ModelVersion) -> Result<Model, StoreError> {
        let mut transaction = self.begin_read().await?;
        let count = sqlx::query_scalar("SELECT chunk_count FROM models WHERE version = $1").bind(version);
        let count: i32 = count.fetch_optional(&mut *transaction).await?.ok_or(StoreError::UnknownVersion(version))?;
        let mut bytes = Vec::new();
        for position in 0..count {
            let query = sqlx::query("SELECT checksum, bytes FROM model_chunks WHERE version = $1 AND position = $2");
            let row = query.bind(version).bind(position).fetch_optional(&mut *transaction).await?;
            let row = row.ok_or(StoreError::DamagedModel(version))?;
            let chunk = row.try_get(1)?;
            if row.try_get::<&[u8], _>(0)? != checksum(version, position, chunk) {
                return Err(StoreError::DamagedModel(version));
            }
            bytes.extend_from_slice(chunk);
        }
        let decode = tokio::task::spawn_blocking(move || Model::from_bytes(&bytes));
        let decoded = decode.await.map_err(|_| StoreError::DamagedModel(version))?;
        decoded.map_err(|cause| StoreError::ModelFormat(version, cause))
    }

    pub async fn shopper_vectors(&self, version: ModelVersion) -> Result<Vec<(ShopperKey, Vec<f32>)>, StoreError> {
        let query = sqlx::query_as("SELECT shopper, vector FROM shopper_vectors WHERE version = $1").bind(version);
        let vectors = query.fetch(&self.pool).map_ok(|(shopper, vector): (Digest, _)| (ShopperKey(shopper), vector));
        Ok(vectors.try_collect().await?)
    }

    pub async fn active_version(&self, task: Task) -> Result<Option<ModelVersion>, StoreError> {
        let query = sqlx::query_scalar("SELECT version FROM active_models WHERE task = $1").bind(<&str>::from(task));
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// Newest first.
    pub async fn models(&self) -> Result<Vec<ModelInfo>, StoreError> {
        let sql = "SELECT version, m.task, a.task IS NOT NULL AS active, coalesce(held, false) AS held, revision, created_at,
                          report, (SELECT coalesce(sum(length(bytes)), 0) FROM model_chunks c WHERE c.version = m.version) AS bytes
                   FROM models m LEFT JOIN active_models a USING (version) ORDER BY version DESC";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?)
    }

    /// Says whether this is a rollback, which holds until [`Store::release`].
    pub async fn activate(&self, task: Task, version: ModelVersion) -> Result<bool, StoreError> {
        let mut transaction = self.begin().await?;
        lock_models(&mut transaction).await?;
        let sql = "INSERT INTO active_models AS old (task, version, held)
                   SELECT $1, $2, max(version) > $2 FROM models WHERE task = $1
                   ON CONFLICT (task) DO UPDATE SET version = $2, held = excluded.held,
                       previous = CASE WHEN old.version = $2 THEN old.previous ELSE old.version END
                   RETURNING held";
        let held = sqlx::query_scalar(sql).bind(<&str>::from(task)).bind(version).fetch_one(&mut *transaction).await?;
        revision::commit(transaction).await?;
        Ok(held)
    }

    /// Lets the next training go live again. Gives the tasks that were held.
    pub async fn release(&self) -> Result<Vec<Task>, StoreError> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query_scalar("UPDATE active_models SET held = false WHERE held RETURNING task");
        let tasks: Vec<String> = query.fetch_all(&mut *transaction).await?;
        revision::commit(transaction).await?;
        tasks.iter().map(|task| rows::choice(task)).collect()
    }

    /// Deletes all but each task's active, previous and `keep` newest versions. Gives the deleted ones.
    pub async fn prune(&self, keep: u32) -> Result<Vec<ModelVersion>, StoreError> {
        let mut transaction = self.begin().await?;
        lock_models(&mut transaction).await?;
        let deleted = prune(&mut transaction, keep).await?;
        revision::commit(transaction).await?;
        Ok(deleted)
    }
}

async fn prune(connection: &mut PgConnection, keep: u32) -> Result<Vec<ModelVersion>, StoreError> {
    let sql = "DELETE FROM models m
               WHERE (SELECT count(*) FROM models newer WHERE newer.task = m.task AND newer.version > m.version) >= $1
                 AND NOT EXISTS (SELECT FROM active_models a WHERE m.version IN (a.version, a.previous))
               RETURNING version";
    Ok(sqlx::query_scalar(sql).bind(i64::from(keep)).fetch_all(connection).await?)
}

async fn save_shopper_vectors(
    connection: &mut PgConnection,
    version: ModelVersion,
    vectors: &[(ShopperKey, Vec<f32>)],
) -> Result<(), StoreError> {
    let mut rows = CopyRows::create(connection, "staged_vectors", "shopper bytea, vector real[]").await?;
    for (shopper, vector) in vectors {
        rows.row().with(shopper.0).with(vector);
        rows.send_if_full(connection).await?;
    }
    rows.finish(connection).await?;
    // A shopper may have been erased since the snapshot, or be in the middle of it.
    let sql = "INSERT INTO shopper_vectors SELECT shopper, $1, vector FROM staged_vectors JOIN shoppers USING (shopper)
               WHERE NOT erased ORDER BY shopper FOR SHARE OF shoppers";
    sqlx::query(sql).bind(version).execute(connection).await?;
    Ok(())
}
