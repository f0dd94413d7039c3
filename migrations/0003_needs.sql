-- Each entry is `name=value`.
ALTER TABLE products ADD attributes text[];

-- NULL where the feed does not count, or there is nothing in stock.
ALTER TABLE stock ADD packs integer;

-- A shop's own rules for needs. A file's rows of one key replace the stored ones, and the sort 'none' is a tombstone.
CREATE TABLE need_rules (
    need text COLLATE "C",
    phrase text COLLATE "C",
    category text COLLATE "C",
    -- Each entry is `sort=value`.
    meanings text[] NOT NULL,
    write_id bigint NOT NULL DEFAULT txid_current(),
    PRIMARY KEY (need, phrase, category)
);
