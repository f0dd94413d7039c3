"""Prints how the time and peak memory of import, training and start-up grow with the size of a sample shop."""

import math
import time
from dataclasses import dataclass

from process import peak_bytes
from table import number, print_header, print_row
from workbench import Workbench, options_parser

TASKS = ("substitutes", "links")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Measured:
    products: int
    rows: int
    costs: dict[str, Cost]


def measure(bench: Workbench, products: int) -> Measured:
    sample, database = bench.sample(products, products // 2), bench.postgres.create("scale")
    steps = {"import": database.standin("import", sample)}
    database.sql("VACUUM ANALYZE; CHECKPOINT")
    for task in TASKS:
        flags = ("--encoder=none", "--force")
        steps[f"train {task}"] = bench.train(database, task, *flags, max_steps=bench.options.max_steps)
    costs = {name: Cost(step.seconds, step.peak_bytes) for name, step in steps.items()}
    started = time.perf_counter()
    with database.serve(*TASKS) as service:
        costs["start-up"] = Cost(time.perf_counter() - started, peak_bytes(service.pid))
    bench.postgres.drop(database.name)
    return Measured(products, sum(file["rows_read"] for file in steps["import"].json()["files"]), costs)


def print_costs(shop: Measured, smallest: Measured) -> None:
    growth = shop.rows / smallest.rows
    n_log_n = shop.products * math.log(shop.products) / (smallest.products * math.log(smallest.products))
    for name, cost in shop.costs.items():
        base = smallest.costs[name]
        ratios = (cost.seconds / base.seconds, cost.peak_bytes / base.peak_bytes, growth, n_log_n)
        amounts = (shop.products, shop.rows, cost.seconds, cost.peak_bytes / 2**20)
        print_row(name, *map(number, amounts), *("" if shop is smallest else f"{ratio:.1f}x" for ratio in ratios))


def main() -> None:
    parser = options_parser(__doc__)
    parser.add_argument("sizes", nargs="*", type=int, metavar="PRODUCTS", help="[default: 15000 150000]")
    parser.add_argument("--max-steps", type=int, help="bounds the training of each network")
    with Workbench(parser.parse_intermixed_args()) as bench:
        sizes = sorted(bench.options.sizes) or [bench.size(15_000, smoke=100), bench.size(150_000, smoke=200)]
        growths = ("Time grew", "Memory grew", "Data grew", "n log n grew")
        print_header("Work", "Products", "Input rows", "Seconds", "Peak MiB", *growths)
        shops = []
        for products in sizes:
            shops.append(measure(bench, products))
            print_costs(shops[-1], shops[0])
    print("\nMemory is that of Standin's own process, without Postgres.")


if __name__ == "__main__":
    main()
