//! Reads all that training needs, at one revision.

use foldhash::HashMap;
use futures_util::TryStreamExt;
use indexmap::IndexSet;
use sqlx::{AssertSqlSafe, PgConnection, Row};
use standin_core::{Activity, ImportedEdges, ProductId, ShopperKey, Snapshot, SnapshotScope, Votes};

use crate::{
    Store, StoreError,
    revision::installation,
    rows::{self, OCCASION_COLUMNS, PRODUCT_COLUMNS},
};

/// Deleted products have no position, so whatever names them is left out.
type Positions = HashMap<ProductId, u32>;

impl Store {
    pub async fn snapshot(&self, scope: SnapshotScope) -> Result<Snapshot, StoreError> {
        let mut transaction = self.begin_read().await?;
        let (revision, _) = installation(&mut transaction).await?;

        let sql = format!("SELECT {PRODUCT_COLUMNS} FROM products WHERE status <> 'deleted' ORDER BY product_id");
        let stream = sqlx::query(AssertSqlSafe(sql)).fetch(&mut *transaction).map_err(StoreError::from);
        let products: Vec<_> = stream.and_then(|row| std::future::ready(rows::product(&row))).try_collect().await?;
        let positions: Positions = products.iter().map(|product| product.id.clone()).zip(0..).collect();

        let (shoppers, activity) = activity(&mut transaction, &positions, scope).await?;
        let edges = if scope.only_purchases { Vec::new() } else { edges(&mut transaction, &positions).await? };
        let substitutes = substitutes(&mut transaction, &positions).await?;
        let votes = votes(&mut transaction, &positions).await?;
        Ok(Snapshot { revision, products, shoppers, activity, edges, substitutes, votes })
    }

    /// The catalog's ids and titles, for files that name products by title.
    pub async fn titles(&self) -> Result<Vec<(String, Option<String>)>, StoreError> {
        Ok(sqlx::query_as("SELECT product_id, title FROM products WHERE in_catalog").fetch_all(&self.pool).await?)
    }
}

async fn activity(
    connection: &mut PgConnection,
    positions: &Positions,
    scope: SnapshotScope,
) -> Result<(Vec<ShopperKey>, Vec<Activity>), StoreError> {
    let sql = format!(
        "SELECT {OCCASION_COLUMNS}, shopper, product_id, kind FROM events
         WHERE quantity > returned AND (kind = 'purchase' OR NOT $2) AND ($1::float8 IS NULL OR occurred_at IS NULL OR
               occurred_at >= (SELECT max(occurred_at) FROM events WHERE occurred_at <= now()) - $1 * interval '1 day')"
    );
    let query = sqlx::query(AssertSqlSafe(sql)).bind(scope.history_days.map(f64::from)).bind(scope.only_purchases);
    let mut stream = query.fetch(connection);
    let mut shoppers = IndexSet::<_, foldhash::fast::RandomState>::default();
    let mut activity = Vec::new();
    while let Some(row) = stream.try_next().await? {
        let Some(&product) = positions.get(row.try_get::<&str, _>(5)?) else { continue };
        let key = row.try_get::<Option<&[u8]>, _>(4)?.map(rows::digest_from).transpose()?;
        let shopper = key.map(|key| shoppers.insert_full(ShopperKey(key)).0 as u32);
        activity.push(Activity {
            product,
            shopper,
            kind: rows::choice(row.try_get(6)?)?,
            occasion: rows::occasion(&row)?,
        });
    }
    Ok((shoppers.into_iter().collect(), activity))
}

async fn edges(connection: &mut PgConnection, positions: &Positions) -> Result<Vec<ImportedEdges>, StoreError> {
    let mut stream =
        sqlx::query("SELECT type, source, target, weight::real FROM edges WHERE weight > 0").fetch(connection);
    let mut types = Vec::<ImportedEdges>::new();
    while let Some(row) = stream.try_next().await? {
        let position = |column| row.try_get::<&str, _>(column).map(|id| positions.get(id).copied());
        let Some((source, target)) = position(1)?.zip(position(2)?) else { continue };
        let (name, edge) = (row.try_get::<&str, _>(0)?, (source, target, row.try_get(3)?));
        match types.iter_mut().find(|known| known.edge_type == name) {
            Some(known) => known.edges.push(edge),
            None => types.push(ImportedEdges { edge_type: name.to_owned(), edges: vec![edge] }),
        }
    }
    Ok(types)
}

fn pair(positions: &Positions, a: &str, b: &str) -> Option<(u32, u32)> {
    Some((*positions.get(a)?, *positions.get(b)?))
}

async fn substitutes(connection: &mut PgConnection, positions: &Positions) -> Result<Vec<(u32, u32)>, StoreError> {
    let query = sqlx::query_as("SELECT product_id, substitute_id FROM substitutes ORDER BY 1, 2");
    let rows: Vec<(String, String)> = query.fetch_all(connection).await?;
    Ok(rows.iter().filter_map(|(a, b)| pair(positions, a, b)).collect())
}

/// A shopper has one vote on a pair. Feedback that names no shopper is a vote of its own.
async fn votes(connection: &mut PgConnection, positions: &Positions) -> Result<Vec<(u32, u32, Votes)>, StoreError> {
    let sql = "
        SELECT product_id, substitute_id, sum(accepted)::real, sum(1 - accepted)::real
        FROM (SELECT product_id, substitute_id, avg(accepted::int) AS accepted FROM feedback
              GROUP BY 1, 2, shopper, CASE WHEN shopper IS NULL THEN feedback_id END) by_shopper
        GROUP BY 1, 2 ORDER BY 1, 2";
    let rows: Vec<(String, String, f32, f32)> = sqlx::query_as(sql).fetch_all(connection).await?;
    let counted = |(a, b, accepted, rejected): (String, String, f32, f32)| {
        pair(positions, &a, &b).map(|(a, b)| (a, b, Votes { accepted, rejected }))
    };
    Ok(rows.into_iter().filter_map(counted).collect())
}
