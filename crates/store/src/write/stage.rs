//! How each kind of record lies in its staging table. `line` counts a write's records, so a later one can win.

use standin_core::{
    ShopperSecret,
    input::{Record, RecordKind},
};

use super::{CopyRows, referenced::ReferencedIds};

pub(super) fn columns(kind: RecordKind) -> String {
    let columns = match kind {
        RecordKind::Products => "product_id ID, authority text, patch text",
        RecordKind::Events => {
            "file integer, identity bytea, has_event_id boolean, shopper bytea, product_id ID, kind text, order_id text,
             session_id text, order_number integer, occurred_at timestamptz, quantity float8, is_return boolean"
        }
        RecordKind::Edges => "type ID, source ID, target ID, weight float8",
        RecordKind::Substitutes => "product_id ID, substitute_id ID",
        RecordKind::Stock => {
            "store_id ID, product_id ID, in_stock boolean, packs integer, price float8, updated_at timestamptz"
        }
        RecordKind::Feedback => "feedback_id ID, product_id ID, substitute_id ID, accepted boolean, shopper bytea",
        RecordKind::Needs => "need ID, phrase ID, category ID, meaning ID",
        RecordKind::Rules => "product_id ID, substitute_id ID, rule text",
    };
    format!("line bigint, {}", columns.replace("ID", "text COLLATE \"C\""))
}

pub(super) fn stage(
    rows: &mut CopyRows,
    record: Record,
    file: i32,
    secret: &ShopperSecret,
    referenced: &mut ReferencedIds,
) {
    let line = rows.count as i64;
    let row = rows.row().with(line);
    match record {
        Record::Product(patch) => {
            row.with(&*patch.product_id).with(<&str>::from(patch.authority));
            row.with(serde_json::Value::from(patch.fields).to_string())
        }
        Record::Event(event) => {
            let shopper = event.user_id.as_deref().map(|user_id| secret.key(user_id));
            let identity = event.identity(shopper.as_ref());
            if !event.is_return {
                referenced.repeats.note(identity);
            }
            row.with(file).with(identity).with(event.event_id.is_some());
            row.with(referenced.shopper(shopper)).with(referenced.product(&event.product_id));
            row.with(<&str>::from(event.kind)).with(event.order_id.as_deref()).with(event.session_id.as_deref());
            row.with(event.order_number).with(event.time).with(event.quantity).with(event.is_return)
        }
        Record::Edge(edge) => {
            row.with(&*edge.edge_type).with(referenced.product(&edge.source));
            row.with(referenced.product(&edge.target)).with(edge.weight)
        }
        Record::Substitute(pair) => {
            row.with(referenced.product(&pair.product_id)).with(referenced.product(&pair.substitute_id))
        }
        Record::Stock(update) => {
            row.with(&*update.store_id).with(&*update.product_id).with(update.in_stock).with(update.packs);
            row.with(update.price.map(|price| price.unwrap_or(f64::NAN))).with(update.updated_at)
        }
        Record::Feedback(feedback) => {
            row.with(feedback.feedback_id.as_deref())
                .with(&*feedback.pair.product_id)
                .with(&*feedback.pair.substitute_id);
            row.with(feedback.accepted).with(referenced.shopper(feedback.user_id.map(|user_id| secret.key(&user_id))))
        }
        Record::Need(rule) => {
            row.with(&*rule.need).with(&*rule.phrase).with(&*rule.category);
            row.with(format!("{}={}", <&str>::from(rule.sort), rule.value))
        }
        Record::Rule(pair, rule) => row.with(&*pair.product_id).with(&*pair.substitute_id).with(<&str>::from(rule)),
    };
}
