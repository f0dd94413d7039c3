//! What a replica must apply to get from its revision to the latest.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, PgConnection, Row, postgres::PgRow};
use standin_core::{
    Change, ModelVersion, Revision, ShopperKey, ShopperSecret,
    input::{NeedRule, Pair},
    model::Task,
};

use crate::{
    Store, StoreError,
    revision::{KEPT_REVISIONS, installation},
    rows::{self, OCCASION_COLUMNS, PRODUCT_COLUMNS},
};

/// The database at one revision, apart from its rows.
#[derive(Clone, Default)]
pub struct Head {
    pub revision: Revision,
    pub secret: ShopperSecret,
    pub models: ModelChoice,
    /// When the newest stock row that was passed on was true, in seconds since 1970.
    pub stock_updated_at: Option<i64>,
}

/// Which model versions exist and which are active.
#[derive(Clone, Default, PartialEq)]
pub struct ModelChoice {
    pub active: Vec<ActiveModel>,
    pub stored: Vec<ModelVersion>,
}

#[derive(Clone, PartialEq, sqlx::FromRow)]
pub struct ActiveModel {
    #[sqlx(try_from = "&'a str")]
    pub task: Task,
    pub version: ModelVersion,
    pub previous: Option<ModelVersion>,
    pub held: bool,
}

impl Store {
    /// The latest revision, and the secret by which a replica notices that it follows another database.
    pub async fn revision(&self) -> Result<(Revision, ShopperSecret), StoreError> {
        installation(&mut *self.pool.acquire().await?).await
    }

    /// Passes on the present state of everything that changed after `since`; of everything, if that is `None`.
    pub async fn changes(&self, since: Option<Revision>, mut apply: impl FnMut(Change)) -> Result<Head, StoreError> {
        let mut transaction = self.begin_read().await?;
        let (revision, secret) = installation(&mut transaction).await?;
        let mut writes = None;
        if let Some(since) = since.filter(|since| revision - since < KEPT_REVISIONS) {
            let query = sqlx::query_scalar("SELECT write_id FROM revisions WHERE revision > $1").bind(since);
            writes = Some(query.fetch_all(&mut *transaction).await?);
        }
        let mut changed = Changed { connection: &mut transaction, writes };

        let stock_updated_at = changed.offer(&mut apply).await?;
        changed.purchases(&mut apply).await?;

        let active = sqlx::query_as("SELECT * FROM active_models ORDER BY task").fetch_all(&mut *transaction).await?;
        let stored = sqlx::query_scalar("SELECT version FROM models ORDER BY 1").fetch_all(&mut *transaction).await?;
        Ok(Head { revision, secret, models: ModelChoice { active, stored }, stock_updated_at })
    }

    /// Passes on all needs, products, stock and rules, and no purchases.
    pub async fn offer(&self, mut apply: impl FnMut(Change)) -> Result<(), StoreError> {
        let mut transaction = self.begin_read().await?;
        Changed { connection: &mut transaction, writes: None }.offer(&mut apply).await.map(drop)
    }
}

struct Changed<'a> {
    connection: &'a mut PgConnection,
    /// `None` stands for all writes.
    writes: Option<Vec<i64>>,
}

impl Changed<'_> {
    async fn each(
        &mut self,
        select: &str,
        order: &str,
        mut take: impl FnMut(&PgRow) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let sql = format!("{select} WHERE $1::bigint[] IS NULL OR write_id = ANY($1) {order}");
        // Planned each time: the best plan for a few writes is the worst for all of them.
        let mut rows =
            sqlx::query(AssertSqlSafe(sql)).persistent(false).bind(&self.writes).fetch(&mut *self.connection);
        while let Some(row) = rows.try_next().await? {
            take(&row)?;
        }
        Ok(())
    }

    /// Needs, products, stock and rules. Gives the time of the newest stock row.
    async fn offer(&mut self, apply: &mut impl FnMut(Change)) -> Result<Option<i64>, StoreError> {
        self.needs(apply).await?;
        let select = format!("SELECT {PRODUCT_COLUMNS} FROM products");
        self.each(&select, "", |row| rows::product(row).map(|product| apply(Change::Product(product.into())))).await?;
        let stock_updated_at = self.stock(apply).await?;
        self.rules(apply).await?;
        Ok(stock_updated_at)
    }

    /// If one has changed, all are passed on.
    async fn needs(&mut self, apply: &mut impl FnMut(Change)) -> Result<(), StoreError> {
        let sql = "SELECT need, phrase, category, unnest(meanings) FROM need_rules
                   WHERE $1::bigint[] IS NULL OR EXISTS (SELECT FROM need_rules WHERE write_id = ANY($1))";
        let query = sqlx::query_as::<_, (String, String, String, String)>(sql).bind(&self.writes);
        let mut rules = Vec::new();
        for (need, phrase, category, meaning) in query.fetch_all(&mut *self.connection).await? {
            let (sort, value) = meaning.split_once('=').unwrap_or_default();
            let (need, phrase, category) = (need.into(), phrase.into(), category.into());
            rules.push(NeedRule { need, sort: rows::choice(sort)?, value: value.into(), phrase, category });
        }
        if !rules.is_empty() {
            apply(Change::Needs(rules));
        }
        Ok(())
    }

    async fn stock(&mut self, apply: &mut impl FnMut(Change)) -> Result<Option<i64>, StoreError> {
        let select =
            "SELECT store_id, product_id, in_stock, nullif(price, 'NaN'), date_part('epoch', updated_at)::bigint, packs
                      FROM stock";
        let mut newest = None;
        self.each(select, "", |row| {
            let (store_id, product_id) = (row.try_get::<&str, _>(0)?.into(), row.try_get::<&str, _>(1)?.into());
            apply(Change::Stock {
                store_id,
                product_id,
                in_stock: row.try_get(2)?,
                packs: row.try_get(5)?,
                price: row.try_get(3)?,
            });
            newest = newest.max(row.try_get(4)?);
            Ok(())
        })
        .await?;
        Ok(newest)
    }

    async fn rules(&mut self, apply: &mut impl FnMut(Change)) -> Result<(), StoreError> {
        self.each("SELECT product_id, substitute_id, rule FROM rules", "", |row| {
            let id = |column| row.try_get::<&str, _>(column).map(Into::into);
            apply(Change::Rule(Pair { product_id: id(0)?, substitute_id: id(1)? }, rows::choice(row.try_get(2)?)?));
            Ok(())
        })
        .await
    }

    async fn purchases(&mut self, apply: &mut impl FnMut(Change)) -> Result<(), StoreError> {
        let select = format!(
            "SELECT {OCCASION_COLUMNS}, shopper, product_id FROM shoppers
             LEFT JOIN (SELECT * FROM events WHERE kind = 'purchase' AND quantity > returned) purchases USING (shopper)"
        );
        let mut open: Option<(ShopperKey, Vec<_>)> = None;
        self.each(&select, "ORDER BY shopper", |row| {
            let shopper = ShopperKey(rows::digest_from(row.try_get(4)?)?);
            if let Some((finished, purchases)) = open.take_if(|(open, _)| *open != shopper) {
                apply(Change::Purchases(finished, purchases));
            }
            let (_, purchases) = open.get_or_insert((shopper, Vec::new()));
            if let Some(product_id) = row.try_get::<Option<&str>, _>(5)? {
                purchases.push((rows::occasion(row)?, product_id.into()));
            }
            Ok(())
        })
        .await?;
        if let Some((last, purchases)) = open {
            apply(Change::Purchases(last, purchases));
        }
        Ok(())
    }
}
