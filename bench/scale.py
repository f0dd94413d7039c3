"""Prints the time and peak memory of import, training and start-up on large sample shops."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import synthetic_edges
from load import HttpLoad
from postgres import Database
from process import Finished, forget_peak, peak_bytes, run
from service import Service
from table import number, print_header, print_row
from workbench import SAMPLE_FLAGS, SAMPLE_STEPS, TASKS, Workbench, options_parser

PAPER_EDGES_PER_PRODUCT = 60
# An import grows about as fast as its input, so a drift in the machine's speed would decide the comparison.
IMPORT_TURNS = 7


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    # The graph network's, which shows whether a step's cost depends on the graph.
    pairs_per_second: float | None = None

    @classmethod
    def of(cls, command: Finished) -> "Cost":
        return cls(command.seconds, command.peak_bytes, command.json().get("pairs_per_second"))

    def cells(self) -> tuple[str, ...]:
        rate = number(self.pairs_per_second) if self.pairs_per_second else ""
        return number(self.seconds), number(self.peak_bytes / 2**20), rate


COST_TITLES = ("Seconds", "Peak MiB", "Pairs a second")


@contextmanager
def started(database: Database, *tasks: str) -> Iterator[tuple[Service, Cost]]:
    start = time.perf_counter()
    with database.serve(*tasks) as service:
        yield service, Cost(time.perf_counter() - start, peak_bytes(service.pid))


def import_afresh(bench: Workbench, products: int) -> Finished:
    database = bench.postgres.create(f"sample-{products}")
    database.sql("CHECKPOINT")
    return database.standin("import", bench.sample(products, products // 2))


def median_imports(bench: Workbench, *sizes: int) -> list[Finished]:
    """The sizes take turns."""
    turns = [[import_afresh(bench, products) for products in sizes] for _ in range(bench.size(IMPORT_TURNS, smoke=1))]
    return [sorted(runs, key=lambda command: command.seconds)[len(runs) // 2] for runs in zip(*turns, strict=True)]


def rows_and_bytes(imported: Finished) -> tuple[int, int]:
    files = imported.json()["files"]
    return sum(file["rows_read"] for file in files), sum(Path(file["file"]).stat().st_size for file in files)


def costs_of_shop(bench: Workbench, products: int, imported: Finished) -> dict[str, Cost]:
    database, costs = Database(bench.postgres, f"sample-{products}"), {"import": Cost.of(imported)}
    database.sql("VACUUM ANALYZE; CHECKPOINT")
    for task, *flags in (("substitutes", "--depth=1"), ("substitutes",), ("links", "--history-days=40"), ("links",)):
        trained = bench.train(database, task, *SAMPLE_FLAGS, *flags, max_steps=SAMPLE_STEPS)
        costs[" ".join(("train", task, *flags))] = Cost.of(trained)
    with started(database, *TASKS) as (_, costs["start-up"]):
        pass
    return costs


def growth(bench: Workbench) -> None:
    small, large = bench.size(15_000, smoke=100), bench.size(150_000, smoke=200)
    few, many = median_imports(bench, small, large)
    before, after = costs_of_shop(bench, small, few), costs_of_shop(bench, large, many)
    print_header(f"From {small:,} to {large:,} products", *COST_TITLES, "Time grew", "Memory grew")
    for name, cost in after.items():
        cells = (f"{old} to {new}" if new else "" for old, new in zip(before[name].cells(), cost.cells(), strict=True))
        ratios = cost.seconds / before[name].seconds, cost.peak_bytes / before[name].peak_bytes
        print_row(name, *cells, *(f"{ratio:.1f}x" for ratio in ratios))
    n_log_n = large * math.log(large) / (small * math.log(small))
    (few_rows, few_bytes), (many_rows, many_bytes) = rows_and_bytes(few), rows_and_bytes(many)
    print(
        f"\nThe rows grew {many_rows / few_rows:.1f}x, to {many_rows:,}, and their bytes {many_bytes / few_bytes:.1f}x."
    )
    print(f"n log n grew {n_log_n:.1f}x. The import is the median of {IMPORT_TURNS} turns.")


def paper(bench: Workbench) -> None:
    products = bench.size(1_500_000, smoke=500)
    catalog = bench.sample(products, 0) / "products.csv"
    edges = bench.kept("edges.csv", lambda file: synthetic_edges.write(file, catalog, PAPER_EDGES_PER_PRODUCT))
    print_header(f"{products:,} products, {products * PAPER_EDGES_PER_PRODUCT:,} edges", *COST_TITLES)
    start, is_kept = time.perf_counter(), bench.postgres.has("paper")
    database = bench.imported("paper", catalog, edges)
    if not is_kept:
        print_row("import and vacuum", number(time.perf_counter() - start), "", "")
    if trained := bench.ensure_model(database, "substitutes", *SAMPLE_FLAGS, max_steps=SAMPLE_STEPS):
        print_row("train substitutes", *Cost.of(trained).cells())
    with started(database, "substitutes") as (service, cost):
        print_row("start-up", *cost.cells())
        forget_peak(service.pid)
        # Enough to fill the cache.
        asked, start = database.sql("SELECT product_id FROM products LIMIT 400000").output.split(), time.perf_counter()
        HttpLoad(service, (f"/substitutes/{product}" for product in asked)).each_once()
        cost = Cost(time.perf_counter() - start, peak_bytes(service.pid))
        print_row(f"answering for {len(asked):,} products", *cost.cells())


def shoppers(bench: Workbench) -> None:
    products, count = bench.size(100_000, smoke=200), bench.size(2_000_000, smoke=200)

    def without_views(folder: Path) -> None:
        run(bench.standin, "sample", folder, f"--products={products}", f"--shoppers={count}")
        with (folder / "events.csv").open("rb") as events, (folder / "purchases.csv").open("wb") as purchases:
            purchases.writelines(line for line in events if b",view," not in line)
        (folder / "events.csv").unlink()

    shop, database = bench.kept("shoppers", without_views), bench.postgres.create("shoppers")
    imported = database.standin("import", shop)
    print_header(f"{count:,} shoppers, {imported.json()['written']['changed']['events']:,} purchases", *COST_TITLES)
    print_row("import", *Cost.of(imported).cells())
    database.sql("VACUUM ANALYZE; CHECKPOINT")
    for flags in (["--history-days=40"], []):
        trained = bench.train(database, "links", *SAMPLE_FLAGS, *flags)
        print_row(" ".join(("train links", *flags)), *Cost.of(trained).cells())
    with started(database, "links") as (_, cost):
        print_row("start-up", *cost.cells())


def main() -> None:
    runs = {measure.__name__: measure for measure in (growth, paper, shoppers)}
    parser = options_parser(__doc__)
    parser.add_argument("runs", nargs="+", choices=runs)
    with Workbench(parser.parse_intermixed_args()) as bench:
        for name in bench.options.runs:
            runs[name](bench)
    print(f"\nExcept with `shoppers`, each graph network stops after {SAMPLE_STEPS} steps.")
    print("Memory is that of Standin's own process, without Postgres.")


if __name__ == "__main__":
    main()
