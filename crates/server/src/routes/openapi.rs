//! The OpenAPI document, made from the handlers and from the table of input columns.

use serde_json::{Value, json};
use standin_core::input::{Column, RecordKind};
use utoipa::OpenApi;

use super::{Reply, browse, scores, status, substitutes, writes};
use crate::{error::ErrorReply, extract};

#[derive(OpenApi)]
#[openapi(
    info(title = "Standin", description = "Substitutes and purchase probabilities for a shop"),
    components(schemas(ErrorReply)),
    paths(
        substitutes::one,
        substitutes::batch,
        scores::one,
        scores::batch,
        scores::recommendations,
        browse::products,
        browse::stores,
        browse::rules,
        writes::post_products,
        writes::post_events,
        writes::post_stock,
        writes::post_feedback,
        writes::post_rules,
        writes::delete_product,
        writes::erase_user,
        status::models,
        status::metrics,
        status::healthz,
        status::readyz,
    )
)]
struct Handlers;

pub async fn document() -> Reply {
    let mut document = json!(Handlers::openapi());
    document["components"]["securitySchemes"] = json!({"key": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"key": []}, {}]);
    for kind in [RecordKind::Products, RecordKind::Events, RecordKind::Stock, RecordKind::Feedback, RecordKind::Rules] {
        let body = json_content(json!({"type": "array", "items": record_schema(kind)}));
        document["paths"][format!("/{kind}")]["post"]["requestBody"] = json!({"required": true, "content": body});
    }
    let error =
        json!({"description": "An error", "content": json_content(json!({"$ref": "#/components/schemas/ErrorReply"}))});
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut()) {
        operation["responses"]["default"] = error.clone();
    }
    Ok(extract::json(&document))
}

fn json_content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

fn record_schema(kind: RecordKind) -> Value {
    let properties: serde_json::Map<_, _> =
        kind.columns().map(|column| (column.to_string(), column_schema(column))).collect();
    let one_of = |group: &&[Column]| json!({"anyOf": group.iter().map(|column| json!({"required": [column.to_string()]})).collect::<Value>()});
    let required: Value = kind.required().iter().map(one_of).collect();
    json!({"type": "object", "properties": properties, "allOf": required, "additionalProperties": false})
}

fn column_schema(column: Column) -> Value {
    match column {
        Column::Price => json!({"type": ["number", "null"], "minimum": 0}),
        Column::Quantity | Column::Weight => json!({"type": "number"}),
        Column::OrderNumber => json!({"type": "integer", "format": "int32"}),
        Column::InStock | Column::Accepted | Column::Published => json!({"type": "boolean"}),
        Column::Timestamp | Column::UpdatedAt => json!({"type": "string", "format": "date-time"}),
        Column::Tags | Column::Allergens => json!({"type": ["array", "string", "null"], "items": {"type": "string"}}),
        Column::Event => json!({"enum": ["view", "cart", "purchase"], "default": "purchase"}),
        Column::Rule => json!({"enum": ["pin", "block", "none"]}),
        _ => json!({"type": "string"}),
    }
}
