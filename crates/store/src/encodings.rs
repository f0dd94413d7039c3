//! The cache of what pretrained encoders made of titles and pictures.

use futures_util::TryStreamExt;
use sqlx::{PgConnection, Row};
use standin_core::Digest;

use crate::{Store, StoreError, rows::digest_from, write::CopyRows};

const DIGESTS_PER_QUERY: usize = 50_000;

pub struct Encoding {
    pub encoder: String,
    pub digest: Digest,
    pub vector: Vec<f32>,
}

impl Store {
    /// Hands over the cached vector for each of `digests` that has one.
    pub async fn cached_encodings(
        &self,
        encoder: &str,
        digests: &[Digest],
        mut take: impl FnMut(Digest, Vec<f32>),
    ) -> Result<(), StoreError> {
        for digests in digests.chunks(DIGESTS_PER_QUERY) {
            let sql = "SELECT digest, vector FROM encodings WHERE encoder = $1 AND digest = ANY($2)";
            let mut rows = sqlx::query(sql).bind(encoder).bind(digests).fetch(&self.pool);
            while let Some(row) = rows.try_next().await? {
                take(digest_from(row.try_get(0)?)?, row.try_get(1)?);
            }
        }
        Ok(())
    }
}

pub(crate) async fn save(connection: &mut PgConnection, encodings: &[Encoding]) -> Result<(), StoreError> {
    let mut rows =
        CopyRows::create(connection, "staged_encodings", "encoder text, digest bytea, vector real[]").await?;
    for encoding in encodings {
        rows.row().with(&encoding.encoder).with(encoding.digest).with(&encoding.vector);
        rows.send_if_full(connection).await?;
    }
    rows.finish(connection).await?;
    let sql = "INSERT INTO encodings SELECT * FROM staged_encodings ORDER BY 1, 2 ON CONFLICT DO NOTHING";
    sqlx::raw_sql(sql).execute(connection).await?;
    Ok(())
}
