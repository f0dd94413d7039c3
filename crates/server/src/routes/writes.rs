//! Writes. Each answers once it is committed and this replica shows it.

use std::{borrow::Cow, sync::Arc};

use axum::extract::State;
use serde::Serialize;
use serde_json::{Map, Value};
use standin_core::{
    Revision,
    input::{Column, Origin, Record, RecordKind, attribute_entries, cell_text},
};
use standin_engine::QueryError;
use standin_store::{Replace, Store, StoreError, Written};
use utoipa::ToSchema;

use super::{ApiResult, Shared};
use crate::{
    error::ApiError,
    extract::{Body, NoParams, Params, PathId, json},
    replica::Replica,
};

type JsonRecord = Map<String, Value>;

#[derive(Serialize, ToSchema)]
struct WriteReply {
    revision: Revision,
    received: usize,
    /// The rest were stored already, older than what is stored, or skipped
    changed: u64,
    /// Records of erased shoppers
    skipped_erased: u64,
}

#[derive(Serialize, ToSchema)]
struct DeleteReply {
    revision: Revision,
}

/// The request bodies are described in `openapi`, from the table of input columns.
macro_rules! post_records {
    ($(#[doc = $doc:literal] $name:ident: $path:literal => $kind:ident;)*) => {$(
        #[doc = $doc]
        #[utoipa::path(post, path = $path, responses((status = OK, description = "Committed", body = WriteReply)))]
        pub async fn $name(State(replica): Shared, _: Params<NoParams>, records: Body<Vec<JsonRecord>>) -> ApiResult {
            write(replica, RecordKind::$kind, records.0).await
        }
    )*};
}

post_records! {
    /// Add or change products. An absent field keeps its value, and a blank or null one is cleared
    post_products: "/products" => Products;
    /// Add views and purchases
    post_events: "/events" => Events;
    /// Set stock. An update that is older than the stored one is ignored
    post_stock: "/stock" => Stock;
    /// Say whether shoppers accepted substitutes, for the next training
    post_feedback: "/feedback" => Feedback;
    /// Pin or block a substitute for a product, or undo that with `none`
    post_rules: "/rules" => Rules;
}

async fn write(replica: Arc<Replica>, kind: RecordKind, objects: Vec<JsonRecord>) -> ApiResult {
    let source = Origin { as_of: chrono::Utc::now(), folder: None };
    let parsed = objects.iter().enumerate().map(|(position, object)| {
        parse(kind, object, &source)
            .map_err(|cause| ApiError::BadRequest(format!("record [{position}]: {cause}. Nothing was stored")))
    });
    let records = parsed.collect::<Result<Vec<_>, _>>()?;
    let acceptances = records
        .iter()
        .filter_map(|record| if let Record::Feedback(given) = record { Some(given.accepted) } else { None });
    let acceptances: Vec<_> = acceptances.collect();

    // In a task of its own, so that a client who hangs up cannot cut the transaction short.
    let written = tokio::spawn(store_records(replica.store.clone(), records)).await??;
    acceptances.into_iter().for_each(|accepted| replica.metrics.count_feedback(accepted));
    replica.reach(written.revision).await;
    let Written { revision, changed, skipped_erased, .. } = written;
    Ok(json(&WriteReply { revision, received: objects.len(), changed: changed.values().sum(), skipped_erased }))
}

fn parse(kind: RecordKind, object: &JsonRecord, source: &Origin) -> Result<Record, String> {
    let mut cells: Vec<(Column, Option<Cow<str>>)> = Vec::with_capacity(object.len());
    for (name, value) in object {
        let Some(column) = name.parse().ok().filter(|&column| kind.takes(column)) else {
            let known: Vec<&str> = kind.columns().map(Into::into).collect();
            return Err(format!("unknown field `{name}`, expected one of {}", known.join(", ")));
        };
        let text = match value {
            Value::Object(fields) if column == Column::Attributes => {
                let entries =
                    fields.iter().filter_map(|(name, value)| Some(attribute_entries(name, &cell_text(value)?)));
                Some(entries.collect::<String>().into())
            }
            _ if value.is_object() || (value.is_array() && !column.is_list()) => {
                return Err(format!("{name} must be a single value"));
            }
            _ => cell_text(value),
        };
        cells.push((column, text));
    }
    let row = cells.iter().map(|(column, text)| (*column, text.as_deref())).collect();
    Record::parse(kind, &row, source).map_err(|cause| cause.to_string())
}

async fn store_records(store: Store, records: Vec<Record>) -> Result<Written, StoreError> {
    let mut write = store.begin_write().await?;
    for record in records {
        write.add(record).await?;
    }
    write.commit(Replace::default()).await
}

/// Delete a product. Posting it again brings it back
#[utoipa::path(delete, path = "/products/{id}", params(("id" = String, Path)),
    responses((status = OK, description = "Committed", body = DeleteReply)))]
pub async fn delete_product(State(replica): Shared, PathId(id): PathId, _: Params<NoParams>) -> ApiResult {
    let revision = replica.store.delete_product(&id).await?.ok_or(QueryError::UnknownProduct(id))?;
    replica.reach(revision).await;
    Ok(json(&DeleteReply { revision }))
}

/// Erase a shopper for good. Later imports and posts skip their rows
#[utoipa::path(delete, path = "/users/{id}", params(("id" = String, Path)),
    responses((status = OK, description = "Committed", body = DeleteReply)))]
pub async fn erase_user(State(replica): Shared, PathId(id): PathId, _: Params<NoParams>) -> ApiResult {
    let revision = replica.store.erase_shopper(id.trim()).await?;
    replica.reach(revision).await;
    Ok(json(&DeleteReply { revision }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn product(record: Value) -> Result<Value, String> {
        let origin = Origin { as_of: chrono::Utc::now(), folder: None };
        match parse(RecordKind::Products, record.as_object().unwrap(), &origin)? {
            Record::Product(patch) => Ok(patch.fields.into()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn json_values_read_as_the_cells_of_a_file_do() {
        let typed =
            product(json!({"product_id": 17, "price": 1.5, "tags": ["B", "a"], "published": false, "brand": null}));
        let as_text =
            product(json!({"product_id": "17", "price": "1.5", "tags": "a|b", "published": "no", "brand": ""}));
        assert_eq!(typed, Ok(json!({"brand": null, "price": 1.5, "tags": ["a", "b"], "published": false})));
        assert_eq!(typed, as_text);
    }

    #[test]
    fn a_request_cannot_name_a_file_on_our_disk() {
        let fields = product(json!({"product_id": "a", "image": "../secret.png"})).unwrap();
        assert_eq!(fields, json!({"image": "../secret.png", "image_file": null}));
    }

    #[test]
    fn a_refusal_names_the_field() {
        for (name, value) in
            [("colour", json!("red")), ("store_id", json!("s")), ("title", json!(["a"])), ("price", json!(-1))]
        {
            let refusal = product(json!({"product_id": "a", name: value})).unwrap_err();
            assert!(refusal.contains(name), "{refusal}");
        }
    }
}
