//! The SQL that moves staged records into their tables.
//!
//! Each statement touches only the rows that differ, so repeating a write changes nothing. Rows are locked in the
//! order of their keys, so that two writers wait for each other instead of deadlocking.

use standin_core::input::RecordKind;

use super::first_load::{FirstLoad, Indexes};

pub(super) fn skip_erased_shoppers(kind: RecordKind) -> String {
    format!("DELETE FROM staged_{kind} s USING shoppers WHERE shoppers.shopper = s.shopper AND erased")
}

/// A statement that gives the number of records that it stored.
pub(super) struct Statement {
    pub sql: String,
    pub first_load: Option<FirstLoad>,
}

impl From<String> for Statement {
    fn from(sql: String) -> Self {
        Self { sql, first_load: None }
    }
}

fn counted(sql: &str) -> String {
    format!("WITH stored AS ({sql} RETURNING 1) SELECT count(*) FROM stored")
}

/// What staging found among the events. Each needs SQL that most writes can do without.
#[derive(Clone, Copy)]
pub(super) struct StagedEvents {
    pub has_repeats: bool,
    pub has_returns: bool,
}

pub(super) fn statements(kind: RecordKind, StagedEvents { has_repeats, has_returns }: StagedEvents) -> Vec<Statement> {
    match kind {
        RecordKind::Products => [counted(&insert_products()), counted(&update_products()), DROP_OUTDATED_PRICES.into()]
            .map(Into::into)
            .into(),
        RecordKind::Events => {
            let rows = events(has_repeats);
            let events = Statement {
                sql: touching_shoppers(&upsert_events(&rows)),
                first_load: Some(FirstLoad {
                    indexes: Some(EVENT_INDEXES),
                    afterwards: Some(TOUCH_STAGED_SHOPPERS),
                    ..FirstLoad::new("events", "identity", rows)
                }),
            };
            [events].into_iter().chain(has_returns.then(|| touching_shoppers(&upsert_returns()).into())).collect()
        }
        RecordKind::Edges => vec![Statement {
            sql: counted(&format!("INSERT INTO edges AS old {EDGES} {EDGES_CONFLICT}")),
            first_load: Some(FirstLoad {
                indexes: Some(EDGE_INDEXES),
                ..FirstLoad::new("edges", "type, source, target", EDGES)
            }),
        }],
        RecordKind::Substitutes => vec![counted(SUBSTITUTES).into()],
        RecordKind::Stock => vec![Statement {
            sql: counted(&format!("INSERT INTO stock AS old {STOCK} {STOCK_CONFLICT}")),
            first_load: Some(FirstLoad::new("stock", "store_id, product_id", STOCK)),
        }],
        RecordKind::Feedback => vec![counted(FEEDBACK).into()],
        RecordKind::Needs => vec![counted(NEEDS).into()],
        RecordKind::Rules => vec![counted(RULES).into()],
    }
}

const PRODUCT_FIELDS: &str = "status, in_catalog, published, title, brand, category, price, size, tags, allergens, \
    attributes, group_id, description, image, image_file, url";

/// One patch for each product: its catalog rows if it has any, else what its order lines imply.
const PATCHES: &str = r#"
    (SELECT product_id AS id, bool_or(authority = 'catalog') AS from_catalog,
            coalesce('{"status": "listed", "in_catalog": true}' ||
                     merge_patches(patch::jsonb ORDER BY line) FILTER (WHERE authority = 'catalog'),
                     merge_patches(patch::jsonb ORDER BY line) FILTER (WHERE authority = 'orders')) AS patch
     FROM staged_products WHERE authority <> 'skipped_row' GROUP BY product_id) patches"#;

fn insert_products() -> String {
    format!(
        "INSERT INTO products (product_id, {PRODUCT_FIELDS})
         SELECT id, {PRODUCT_FIELDS}
         FROM {PATCHES}, jsonb_populate_record(NULL::products, jsonb_build_object('status', 'listed', 'in_catalog', false) || patch)
         ORDER BY id
         ON CONFLICT (product_id) DO UPDATE SET status = 'listed' WHERE false"
    )
}

fn update_products() -> String {
    format!(
        "UPDATE products p
         SET (write_id, {PRODUCT_FIELDS}) = (SELECT txid_current(), {PRODUCT_FIELDS} FROM jsonb_populate_record(p, patch))
         FROM {PATCHES} WHERE product_id = id AND (from_catalog OR (NOT p.in_catalog AND p.status <> 'deleted'))
         AND NOT p *= jsonb_populate_record(p, patch)"
    )
}

/// A price from a stock feed without stores stands in for the catalog's, until the catalog changes that product.
const DROP_OUTDATED_PRICES: &str = "
    WITH dropped AS (
        UPDATE stock SET price = 'NaN', write_id = txid_current() FROM staged_products s JOIN products p USING (product_id)
        WHERE store_id = '' AND stock.product_id = s.product_id AND stock.price <> 'NaN' AND p.write_id = txid_current()
          AND authority = 'catalog' AND patch::jsonb ? 'price'
    ) SELECT 0::bigint";

const EVENT_FIELDS: &str = "shopper, product_id, kind, order_id, session_id, order_number, occurred_at";

const EVENT_INDEXES: Indexes = Indexes {
    drop: "ALTER TABLE events DROP CONSTRAINT events_pkey; DROP INDEX events_shopper_idx",
    build: "ALTER TABLE events ADD PRIMARY KEY (identity); CREATE INDEX events_shopper_idx ON events (shopper)",
};

/// One row for each identity. Its lines add up within a file, and the last file wins.
fn events(has_repeats: bool) -> String {
    let lines = format!("SELECT identity, {EVENT_FIELDS}, quantity FROM staged_events s WHERE NOT is_return");
    if !has_repeats {
        return lines;
    }
    let repeats = "EXISTS (SELECT FROM staged_repeats r WHERE r.identity = s.identity)";
    format!(
        "{lines} AND NOT {repeats} UNION ALL (
             SELECT DISTINCT ON (identity) identity, {EVENT_FIELDS},
                    sum(quantity) OVER (PARTITION BY identity ORDER BY file DESC RANGE CURRENT ROW)
             FROM (SELECT * FROM staged_events s WHERE NOT is_return AND {repeats} ORDER BY identity, file DESC, line) sorted_once
             ORDER BY identity, file DESC, line)"
    )
}

/// Exports overlap, so most events are often stored already. Those of a shopper, whom this write has locked, are left
/// out before the insert, which would lock each of them.
fn upsert_events(rows: &str) -> String {
    let fields = format!("{EVENT_FIELDS}, quantity");
    let [old, new, excluded] =
        ["old", "new", "excluded"].map(|row| format!("({row}.{})", fields.replace(", ", &format!(", {row}."))));
    format!(
        "INSERT INTO events AS old SELECT * FROM ({rows}) new
         WHERE NOT EXISTS (SELECT FROM events old WHERE old.identity = new.identity AND old.shopper IS NOT NULL
                           AND {old} IS NOT DISTINCT FROM {new})
         ORDER BY identity
         ON CONFLICT (identity) DO UPDATE SET ({fields}) = {excluded} WHERE {old} IS DISTINCT FROM {excluded}"
    )
}

const TOUCH_STAGED_SHOPPERS: &str = "
    UPDATE shoppers SET write_id = txid_current()
    WHERE write_id <> txid_current() AND shopper IN (SELECT shopper FROM staged_events)";

/// What was returned only grows, so an older export that is imported later cannot undo a cancellation.
fn upsert_returns() -> String {
    format!(
        "INSERT INTO events AS old
         SELECT DISTINCT ON (identity) identity, {EVENT_FIELDS}, 0, sum(quantity) OVER (PARTITION BY identity, file) AS returned
         FROM staged_events WHERE is_return ORDER BY identity, returned DESC
         ON CONFLICT (identity) DO UPDATE SET returned = excluded.returned WHERE old.returned < excluded.returned"
    )
}

/// A shopper's `write_id` moves if an event of theirs changed, or if its `event_id` now belongs to someone else.
fn touching_shoppers(store_events: &str) -> String {
    format!(
        "WITH stored AS ({store_events} RETURNING shopper),
         counts AS (SELECT shopper, count(*) FROM stored GROUP BY shopper),
         former_owners AS (
             SELECT e.shopper FROM staged_events s JOIN events e USING (identity)
             WHERE has_event_id AND e.shopper IS DISTINCT FROM s.shopper
         ), touched AS (
             UPDATE shoppers SET write_id = txid_current() WHERE write_id <> txid_current()
             AND shopper IN (SELECT shopper FROM counts UNION SELECT shopper FROM former_owners)
         )
         SELECT coalesce(sum(count), 0)::bigint FROM counts"
    )
}

const EDGES: &str = "
    SELECT DISTINCT ON (type, source, target) type, source, target, weight FROM staged_edges
    ORDER BY type, source, target, line DESC";

const EDGE_INDEXES: Indexes = Indexes {
    drop: "ALTER TABLE edges DROP CONSTRAINT edges_pkey",
    build: "ALTER TABLE edges ADD PRIMARY KEY (type, source, target)",
};

const EDGES_CONFLICT: &str =
    "ON CONFLICT (type, source, target) DO UPDATE SET weight = excluded.weight WHERE old.weight <> excluded.weight";

const SUBSTITUTES: &str = "
    INSERT INTO substitutes SELECT DISTINCT product_id, substitute_id FROM staged_substitutes ORDER BY 1, 2
    ON CONFLICT DO NOTHING";

const STOCK: &str = "
    SELECT store_id, product_id, (array_agg(in_stock))[1], (array_agg(price) FILTER (WHERE price IS NOT NULL))[1],
           max(updated_at), txid_current(), (array_agg(packs))[1]
    FROM (SELECT * FROM staged_stock ORDER BY store_id, product_id, updated_at DESC, line DESC) newest_first
    GROUP BY 1, 2 ORDER BY 1, 2";

/// The newest update wins. One that only confirms the stored state moves its date, and is no news to replicas.
const STOCK_CONFLICT: &str = "
    ON CONFLICT (store_id, product_id) DO UPDATE
    SET in_stock = excluded.in_stock, packs = excluded.packs, price = coalesce(excluded.price, old.price),
        updated_at = excluded.updated_at,
        write_id = CASE WHEN (old.in_stock, old.packs, old.price)
                             IS DISTINCT FROM (excluded.in_stock, excluded.packs, coalesce(excluded.price, old.price))
                   THEN excluded.write_id ELSE old.write_id END
    WHERE old.updated_at <= excluded.updated_at AND (old.in_stock, old.packs, old.price, old.updated_at)
          IS DISTINCT FROM (excluded.in_stock, excluded.packs, coalesce(excluded.price, old.price), excluded.updated_at)";

/// Without a `feedback_id`, each record counts.
const FEEDBACK: &str = "
    INSERT INTO feedback AS old (feedback_id, product_id, substitute_id, accepted, shopper)
    SELECT DISTINCT ON (id) id, product_id, substitute_id, accepted, shopper
    FROM (SELECT *, coalesce(feedback_id, gen_random_uuid()::text) AS id FROM staged_feedback) named ORDER BY id, line DESC
    ON CONFLICT (feedback_id) DO UPDATE SET (product_id, substitute_id, accepted, shopper) =
        (excluded.product_id, excluded.substitute_id, excluded.accepted, excluded.shopper)
    WHERE (old.product_id, old.substitute_id, old.accepted, old.shopper) IS DISTINCT FROM
        (excluded.product_id, excluded.substitute_id, excluded.accepted, excluded.shopper)";

const RULES: &str = "
    INSERT INTO rules AS old (product_id, substitute_id, rule)
    SELECT DISTINCT ON (product_id, substitute_id) product_id, substitute_id, rule FROM staged_rules
    ORDER BY product_id, substitute_id, line DESC
    ON CONFLICT (product_id, substitute_id) DO UPDATE SET rule = excluded.rule, write_id = excluded.write_id
    WHERE old.rule <> excluded.rule";

const NEEDS: &str = "
    INSERT INTO need_rules AS old
    SELECT need, phrase, category, array_agg(DISTINCT meaning) FROM staged_needs GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    ON CONFLICT (need, phrase, category) DO UPDATE SET meanings = excluded.meanings, write_id = excluded.write_id
    WHERE old.meanings <> excluded.meanings";

/// How many listed products the staged ones lack, and how many there were before this write added any.
pub(super) const COUNT_MISSING_PRODUCTS: &str = "
    SELECT count(*) FILTER (WHERE id IS NULL), count(*)
    FROM products LEFT JOIN (SELECT DISTINCT product_id AS id FROM staged_products WHERE authority <> 'orders') staged
    ON id = product_id
    WHERE status = 'listed'";

pub(super) const RETIRE_MISSING_PRODUCTS: &str = "
    UPDATE products p SET status = 'retired', write_id = txid_current()
    WHERE status = 'listed' AND NOT EXISTS (SELECT FROM staged_products s WHERE s.product_id = p.product_id AND authority <> 'orders')";

/// Where the catalog lists most of what sold in the log's last 30 days, an id that it lacks and that sold only before
/// them is no longer on sale, unless a stock feed has it. The CASE spares most imports the scan.
pub(super) const RETIRE_FORMER_PRODUCTS: &str = "
    WITH sales AS MATERIALIZED (
        SELECT product_id, max(occurred_at) < max(max(occurred_at)) OVER () - interval '30 days' AS is_old
        FROM events WHERE kind = 'purchase' AND occurred_at <= now() + interval '2 days' GROUP BY 1
    )
    UPDATE products p SET status = 'retired', write_id = txid_current()
    WHERE CASE WHEN EXISTS (SELECT FROM products WHERE in_catalog) AND status = 'listed' AND NOT in_catalog THEN
        product_id IN (SELECT product_id FROM sales WHERE is_old EXCEPT SELECT product_id FROM stock WHERE in_stock)
        AND (SELECT avg(in_catalog::int) > 0.5 FROM sales JOIN products USING (product_id) WHERE NOT is_old)
    END";

/// A store's feed speaks for the time of its newest row.
pub(super) const UNSTOCK_MISSING_PRODUCTS: &str = "
    UPDATE stock SET in_stock = false, packs = NULL, updated_at = feed.as_of,
                     write_id = CASE WHEN in_stock THEN txid_current() ELSE write_id END
    FROM (SELECT store_id, max(updated_at) AS as_of FROM staged_stock GROUP BY 1) feed
    WHERE stock.store_id = feed.store_id AND (updated_at < as_of OR (updated_at = as_of AND in_stock))
      AND NOT EXISTS (SELECT FROM staged_stock s WHERE (s.store_id, s.product_id) = (stock.store_id, stock.product_id))";
