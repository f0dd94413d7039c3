//! The counter that puts all writes in one order.

use sqlx::{PgConnection, Postgres, Transaction};
use standin_core::{Revision, ShopperSecret};

use crate::{StoreError, rows::digest_from};

/// A replica that is further behind than this reads everything again.
pub(crate) const KEPT_REVISIONS: i64 = 20_000;

/// Takes the next revision and commits. The counter is locked only for these last moments.
pub(crate) async fn commit(mut transaction: Transaction<'static, Postgres>) -> Result<Revision, StoreError> {
    let sql = "WITH next AS (UPDATE installation SET revision = revision + 1 RETURNING revision),
                    forgotten AS (DELETE FROM revisions WHERE revision = (SELECT revision - $1 FROM next))
               INSERT INTO revisions (revision) SELECT revision FROM next RETURNING revision";
    let revision = sqlx::query_scalar(sql).bind(KEPT_REVISIONS).fetch_one(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(revision)
}

pub(crate) async fn installation(connection: &mut PgConnection) -> Result<(Revision, ShopperSecret), StoreError> {
    let query = sqlx::query_as("SELECT revision, shopper_secret FROM installation");
    let (revision, secret): (Revision, Vec<u8>) = query.fetch_one(connection).await?;
    Ok((revision, ShopperSecret(digest_from(&secret)?)))
}
