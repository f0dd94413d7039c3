"""The row that times an import of events, beside the same work in plain SQL."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

from postgres import Database
from process import Failed, Finished
from table import Comparison
from workbench import Workbench

# A little under the sample shop's mean, so that it has events enough.
EVENTS_PER_SHOPPER = 75

# The settings are those of Standin's own writes. Inserting in key order is the fastest way to fill the index.
# Unlike ours, it neither checks the rows nor records their products and shoppers.
# It keeps the indexes throughout, as ON CONFLICT needs, where ours builds them after the rows.
BASELINE = """
BEGIN;
SET LOCAL work_mem = '256MB';
SET LOCAL jit = off;
CREATE TEMP TABLE staged (
    user_id text, session_id text, order_id text, occurred_at timestamptz, kind text, product_id text COLLATE "C"
);
\\copy staged FROM '{file}' (FORMAT csv, HEADER)
ANALYZE staged;
INSERT INTO events AS old (identity, shopper, product_id, kind, order_id, session_id, occurred_at, quantity)
SELECT DISTINCT ON (identity) identity, shopper, product_id, kind, order_id, session_id, occurred_at,
       count(*) OVER (PARTITION BY identity)
FROM (
    SELECT *, substr(sha256((SELECT shopper_secret FROM installation) || textsend(user_id)), 1, 16) AS shopper,
           substr(sha256(textsend(concat_ws('|', user_id, product_id, kind, '')) ||
                         coalesce(textsend(order_id), timestamptz_send(occurred_at))), 1, 16) AS identity
    FROM staged
) keyed
ORDER BY identity
ON CONFLICT (identity) DO UPDATE
SET (session_id, occurred_at, quantity) = (excluded.session_id, excluded.occurred_at, excluded.quantity)
WHERE old IS DISTINCT FROM excluded;
COMMIT;
"""


def import_events(bench: Workbench) -> Comparison:
    count = bench.size(10_000_000, smoke=10_000)

    def cut(file: Path) -> None:
        sample = bench.sample(count // 100, count // EVENTS_PER_SHOPPER)
        with (sample / "events.csv").open() as events, file.open("w") as first:
            first.writelines(islice(events, count + 1))

    def timed(load: Callable[[Database], Finished]) -> tuple[float, list[str]]:
        """Each side starts from empty tables and a fresh checkpoint, and leaves nothing to vacuum."""
        database = bench.postgres.create("import")
        database.sql("CHECKPOINT")
        seconds = load(database).seconds
        totals = database.sql("SELECT count(*), sum(quantity) FROM events").output.strip().split("|")
        bench.postgres.drop(database.name)
        return seconds, totals

    file = bench.kept("events.csv", cut)
    ours, our_totals = timed(lambda database: database.standin("import", file))
    peer, peer_totals = timed(lambda database: database.sql(BASELINE.format(file=file)))
    if our_totals != peer_totals or float(our_totals[1]) != count:
        raise Failed(f"of {count} events, we stored rows and units {our_totals}, and the baseline {peer_totals}")
    return Comparison(ours, peer, "s")
