//! What a write's records name. Noting it while they pass spares Postgres several scans and a sort of them all.

use foldhash::HashSet;
use sqlx::PgConnection;
use standin_core::{Digest, ProductId, ShopperKey};

use super::repeats::Repeats;

#[derive(Default)]
pub(super) struct ReferencedIds {
    /// Those of events, edges and substitutes, which exist even if no catalog lists them.
    products: HashSet<ProductId>,
    shoppers: HashSet<ShopperKey>,
    pub repeats: Repeats,
}

impl ReferencedIds {
    pub fn product<'a>(&mut self, id: &'a ProductId) -> &'a str {
        if !self.products.contains(id) {
            self.products.insert(id.clone());
        }
        id
    }

    pub fn shopper(&mut self, key: Option<ShopperKey>) -> Option<Digest> {
        self.shoppers.extend(key);
        key.map(|key| key.0)
    }

    /// Adds, without content, the products that are not stored yet, and gives their number.
    pub async fn add_products(&self, connection: &mut PgConnection) -> sqlx::Result<u64> {
        if self.products.is_empty() {
            return Ok(0);
        }
        let sql = r#"INSERT INTO products (product_id) SELECT id FROM unnest($1::text[]) id
                     WHERE NOT EXISTS (SELECT FROM products WHERE product_id = id)
                     ORDER BY id COLLATE "C" ON CONFLICT DO NOTHING"#;
        let ids: Vec<&str> = self.products.iter().map(|id| &**id).collect();
        Ok(sqlx::query(sql).bind(ids).execute(connection).await?.rows_affected())
    }

    /// Locks the shoppers against an erasure. `WHERE false` locks a row without changing it.
    pub async fn lock_shoppers(&self, connection: &mut PgConnection) -> sqlx::Result<()> {
        if self.shoppers.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO shoppers (shopper) SELECT unnest($1::bytea[]) ORDER BY 1
                   ON CONFLICT (shopper) DO UPDATE SET erased = false WHERE false";
        let keys: Vec<_> = self.shoppers.iter().map(|key| key.0).collect();
        sqlx::query(sql).bind(keys).execute(connection).await.map(drop)
    }
}
