//! The OpenAPI document, made from the handlers and from the table of input columns.

use axum::body::Bytes;
use serde_json::{Value, json};
use standin_core::input::{Column, RecordKind};
use utoipa::OpenApi as _;

use crate::{error::ErrorReply, extract::json_bytes};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Standin", description = "Substitutes and purchase probabilities for a shop"),
    components(schemas(ErrorReply))
)]
struct Api;

pub fn without_routes() -> utoipa::openapi::OpenApi {
    Api::openapi()
}

/// Adds the keys, the errors and the bodies of writes.
pub fn finished(document: &utoipa::openapi::OpenApi) -> Bytes {
    let mut document = json!(document);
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
    json_bytes(&document).into()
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
        Column::Attributes => json!({"type": ["object", "array", "string", "null"], "items": {"type": "string"}}),
        Column::Event => json!({"enum": ["view", "cart", "purchase"], "default": "purchase"}),
        Column::Rule => json!({"enum": ["pin", "block", "none"]}),
        _ => json!({"type": "string"}),
    }
}
