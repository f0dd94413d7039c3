//! Database rows as domain values, for the readers that share them.

use std::{num::NonZeroU64, str::FromStr};

use sqlx::{Row, postgres::PgRow};
use standin_core::{Digest, Occasion, Product};

use crate::StoreError;

pub(crate) const PRODUCT_COLUMNS: &str = "product_id, title, \
    CASE WHEN status = 'listed' AND NOT published THEN 'retired' ELSE status END AS status, \
    CASE WHEN title IS NULL THEN left(description, 300) END AS summary, \
    brand, category, price, size, tags, allergens, attributes, group_id, image, image_file, url";

pub(crate) fn product(row: &PgRow) -> Result<Product, StoreError> {
    let text = |column| row.try_get::<Option<&str>, _>(column).map(|text| text.map(Into::into));
    let names = |column| {
        let names = row.try_get::<Option<Vec<String>>, _>(column);
        names.map(|names| names.map(|names| names.into_iter().map(Into::into).collect()))
    };
    Ok(Product {
        id: row.try_get::<&str, _>("product_id")?.into(),
        status: choice(row.try_get("status")?)?,
        title: text("title")?,
        summary: text("summary")?,
        brand: text("brand")?,
        category: text("category")?,
        price: row.try_get("price")?,
        size: text("size")?,
        tags: names("tags")?,
        allergens: names("allergens")?,
        attributes: names("attributes")?,
        group_id: text("group_id")?,
        image: text("image")?,
        image_file: text("image_file")?,
        url: text("url")?,
    })
}

/// Must be a query's first columns.
pub(crate) const OCCASION_COLUMNS: &str = "hashtextextended(order_id, 0), hashtextextended(session_id, 0), \
    order_number, date_part('epoch', occurred_at)::bigint";

pub(crate) fn occasion(row: &PgRow) -> Result<Occasion, StoreError> {
    let hash = |column| row.try_get::<Option<i64>, _>(column).map(|hash| NonZeroU64::new(hash? as u64));
    Ok(Occasion { order: hash(0)?, session: hash(1)?, order_number: row.try_get(2)?, time: row.try_get(3)? })
}

pub(crate) fn choice<T: FromStr>(text: &str) -> Result<T, StoreError> {
    text.parse().map_err(|_| StoreError::Unreadable(format!("{text:?}")))
}

pub(crate) fn digest_from(bytes: &[u8]) -> Result<Digest, StoreError> {
    bytes.try_into().map_err(|_| StoreError::Unreadable(format!("a digest of {} bytes", bytes.len())))
}
