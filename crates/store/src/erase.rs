//! Deleting a product and erasing a shopper. Both leave a tombstone for replicas to follow.

use standin_core::Revision;

use crate::{Store, StoreError, revision};

impl Store {
    /// Gives `None` if there is no such product. Sending the product again brings it back.
    pub async fn delete_product(&self, product_id: &str) -> Result<Option<Revision>, StoreError> {
        let mut transaction = self.begin().await?;
        let sql = "UPDATE products SET (status, in_catalog, write_id) = ('deleted', false, txid_current()),
                       (title, brand, category, price, size, tags, allergens, attributes, group_id, description, image, image_file, url, published) =
                       (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
                   WHERE product_id = $1";
        if sqlx::query(sql).bind(product_id).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(None);
        }
        revision::commit(transaction).await.map(Some)
    }

    /// Works for a shopper who is not stored yet, too: later writes skip their rows.
    pub async fn erase_shopper(&self, user_id: &str) -> Result<Revision, StoreError> {
        let mut transaction = self.begin().await?;
        let (_, secret) = revision::installation(&mut transaction).await?;
        let shopper = secret.key(user_id);
        // The tombstone comes first. Its row lock makes us wait for a write that is storing this shopper's rows.
        for sql in [
            "INSERT INTO shoppers (shopper, erased) VALUES ($1, true)
             ON CONFLICT (shopper) DO UPDATE SET erased = true, write_id = excluded.write_id",
            "DELETE FROM events WHERE shopper = $1",
            "DELETE FROM feedback WHERE shopper = $1",
            "DELETE FROM shopper_vectors WHERE shopper = $1",
        ] {
            sqlx::query(sql).bind(shopper.0).execute(&mut *transaction).await?;
        }
        revision::commit(transaction).await
    }
}
