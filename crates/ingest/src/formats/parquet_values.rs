//! Parquet's typed values, as the text that a CSV export of the same table would hold.

use chrono::{DateTime, TimeDelta};
use parquet::{
    basic::LogicalType,
    record::{Field, Row},
    schema::types::SchemaDescriptor,
};
use serde_json::Value;
use uuid::Uuid;

use super::{BINARY, objects::Object};

pub(super) struct Values {
    /// A row gives a UUID as bare bytes, so only the schema tells it from text.
    uuid_columns: Vec<String>,
}

impl Values {
    pub fn new(schema: &SchemaDescriptor) -> Self {
        let uuids = schema.columns().iter().filter(|column| column.logical_type_ref() == Some(&LogicalType::Uuid));
        Self { uuid_columns: uuids.map(|column| column.name().into()).collect() }
    }

    pub fn object(&self, row: Row) -> Object {
        let entry = |(name, field): (String, Field)| {
            let value = self.value(&name, field);
            (name, value)
        };
        row.into_columns().into_iter().map(entry).collect()
    }

    fn value(&self, column: &str, field: Field) -> Value {
        let time = |since_1970: Option<TimeDelta>| {
            since_1970.and_then(|span| DateTime::UNIX_EPOCH.checked_add_signed(span)).map(|time| time.to_rfc3339())
        };
        match field {
            Field::Null => Value::Null,
            Field::Str(text) => text.into(),
            Field::Bytes(bytes) => match Uuid::from_slice(bytes.data()) {
                Ok(uuid) if self.uuid_columns.iter().any(|name| name == column) => uuid.to_string().into(),
                _ => bytes.as_utf8().unwrap_or(BINARY).into(),
            },
            // Warehouses keep whole ids as decimals, which the library writes as `17.` or `17.000`.
            Field::Decimal(_) => number(field.to_string().trim_end_matches('0').trim_end_matches('.')),
            // pandas turns whole numbers into floats as soon as one is missing, and writes the missing one as NaN.
            Field::Float(float) => (!float.is_nan()).then(|| number(&float.to_string())).into(),
            Field::Double(float) => (!float.is_nan()).then(|| number(&float.to_string())).into(),
            Field::Date(days) => time(TimeDelta::try_days(days.into())).into(),
            Field::TimestampMillis(count) => time(TimeDelta::try_milliseconds(count)).into(),
            Field::TimestampMicros(count) => time(Some(TimeDelta::microseconds(count))).into(),
            Field::Group(row) => self.object(row).into(),
            Field::ListInternal(list) => {
                list.elements().iter().map(|entry| self.value(column, entry.clone())).collect()
            }
            other => other.to_string().into(),
        }
    }
}

/// A whole number stays text, since an id may have more digits than a JSON number holds.
fn number(digits: &str) -> Value {
    let fraction = digits.contains('.').then(|| digits.parse().ok()).flatten();
    fraction.map_or_else(|| digits.into(), Value::Number)
}
