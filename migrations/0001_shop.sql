-- Every row that a replica follows carries `write_id`, the transaction that last changed it. A transaction takes its
-- revision from `installation` just before it commits, and notes its write id under that revision in `revisions`.
-- So revisions count in commit order, and a long import holds up only the writers that need its rows.

CREATE TABLE installation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    revision bigint NOT NULL DEFAULT 0,
    -- Keys the hash that turns a user id into `shopper`. User ids themselves are never stored.
    shopper_secret bytea NOT NULL DEFAULT uuid_send(gen_random_uuid())
);
INSERT INTO installation DEFAULT VALUES;

-- Only the latest revisions are kept. A replica that is further behind reads everything again.
CREATE TABLE revisions (
    revision bigint PRIMARY KEY,
    write_id bigint NOT NULL DEFAULT txid_current()
);

-- NULL is unknown; an empty array is known to be empty. A deleted product stays, without content, as a tombstone.
CREATE TABLE products (
    product_id text COLLATE "C" PRIMARY KEY,
    status text NOT NULL DEFAULT 'listed' CHECK (status IN ('listed', 'retired', 'deleted')),
    -- False for an id that only events, edges or substitutes name.
    in_catalog boolean NOT NULL DEFAULT false,
    -- Unlike `retired`, false holds until a write says otherwise.
    published boolean,
    title text,
    brand text,
    category text,
    price double precision,
    size text,
    tags text[],
    allergens text[],
    group_id text,
    description text,
    image text,
    image_file text,
    url text,
    write_id bigint NOT NULL DEFAULT txid_current()
);
CREATE INDEX ON products (write_id);

-- Folds the patches that one write holds for a product, a later field over an earlier one.
CREATE AGGREGATE merge_patches(jsonb) (SFUNC = jsonb_concat, STYPE = jsonb);

-- `write_id` moves whenever the shopper's events do. An erased shopper stays as a tombstone, which writes obey.
CREATE TABLE shoppers (
    shopper bytea PRIMARY KEY,
    erased boolean NOT NULL DEFAULT false,
    write_id bigint NOT NULL DEFAULT txid_current()
);
CREATE INDEX ON shoppers (write_id);

CREATE TABLE events (
    -- A digest of the event id, or else of the shopper, the order (else the time), the product and the kind.
    identity bytea PRIMARY KEY,
    shopper bytea,
    product_id text COLLATE "C" NOT NULL,
    kind text NOT NULL CHECK (kind IN ('view', 'cart', 'purchase')),
    order_id text,
    session_id text,
    order_number integer,
    occurred_at timestamptz,
    -- An event counts while its quantity is above what was returned. A cancellation returns infinitely many.
    quantity double precision NOT NULL,
    returned double precision NOT NULL DEFAULT 0
);
CREATE INDEX ON events (shopper);

CREATE TABLE edges (
    type text COLLATE "C",
    source text COLLATE "C",
    target text COLLATE "C",
    weight double precision NOT NULL,
    PRIMARY KEY (type, source, target)
);

CREATE TABLE substitutes (
    product_id text COLLATE "C",
    substitute_id text COLLATE "C",
    PRIMARY KEY (product_id, substitute_id)
);

CREATE TABLE stock (
    -- Empty for a feed that names no store.
    store_id text COLLATE "C",
    product_id text COLLATE "C",
    in_stock boolean NOT NULL,
    -- NULL was never given, and NaN was cleared. Either way the catalog's price holds.
    price double precision,
    updated_at timestamptz NOT NULL,
    write_id bigint NOT NULL DEFAULT txid_current(),
    PRIMARY KEY (store_id, product_id)
);
CREATE INDEX ON stock (write_id);

CREATE TABLE feedback (
    feedback_id text COLLATE "C" PRIMARY KEY,
    product_id text COLLATE "C" NOT NULL,
    substitute_id text COLLATE "C" NOT NULL,
    accepted boolean NOT NULL,
    shopper bytea,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON feedback (shopper);

-- 'none' is the tombstone of a pin or a block.
CREATE TABLE rules (
    product_id text COLLATE "C",
    substitute_id text COLLATE "C",
    rule text NOT NULL CHECK (rule IN ('pin', 'block', 'none')),
    write_id bigint NOT NULL DEFAULT txid_current(),
    PRIMARY KEY (product_id, substitute_id)
);
CREATE INDEX ON rules (write_id);
