"""Times each route and command that has no peer, on a small and a large sample shop, to show which lags."""

import random
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from statistics import median

import csv_files
from service import Service
from table import number, print_header, print_row
from workbench import TASKS, Workbench, options_parser

READS, WRITES, MANY = 21, 5, 1000

Timing = tuple[str, float]


def milliseconds(work: Callable[[], object], times: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1e3

    return median(once() for _ in range(times))


class Caller:
    """Takes products and shoppers in turn, from a shuffled list, so that no cache answers a timed read."""

    def __init__(self, service: Service, products: list[str], shoppers: list[str]) -> None:
        self.service, self.random = service, random.Random(1)
        self.products, self.shoppers = (cycle(self.random.sample(ids, len(ids))) for ids in (products, shoppers))

    def product(self) -> str:
        return next(self.products)

    def some(self, count: int) -> list[str]:
        return list(islice(self.products, count))

    def shopper(self) -> str:
        return next(self.shoppers)

    def fresh_id(self) -> str:
        return f"new-{self.random.getrandbits(60)}"

    def get(self, pattern: str) -> Timing:
        def call() -> None:
            self.service.call(pattern.replace("ID", self.product()).replace("USER", self.shopper()))

        return f"`GET {pattern}`", milliseconds(call, READS)

    def post(self, path: str, size: str, body: Callable[[], object]) -> Timing:
        bodies = [body() for _ in range(WRITES)]
        return f"`POST {path}`, {size}", milliseconds(lambda: self.service.call(path, bodies.pop()), WRITES)

    def write(self, path: str, record: Callable[[], object], count: int) -> Timing:
        return self.post(path, f"records: {count:,}", lambda: [record() for _ in range(count)])

    def delete(self, path: str, ids: Iterator[str]) -> Timing:
        return f"`DELETE {path}ID`", milliseconds(lambda: self.service.call(path + next(ids), method="DELETE"), WRITES)

    def reads(self) -> Iterator[Timing]:
        filters = ("k=10", "k=1000", "store_id=harbour", "max_price=0.7")
        yield from (self.get(f"/substitutes/ID?{query}") for query in (*filters, "same=brand", "user_id=USER"))
        yield from (self.get(f"/recommendations/USER?{query}") for query in (*filters, "new_only=true"))
        others = ("/products?q=organic+tea", "/products?q=ID", "/stores", "/rules", "/models", "/metrics", "/")
        yield from map(self.get, ("/score?user_id=USER&product_id=ID", *others, "/openapi.json", "/readyz"))
        yield self.post(
            "/substitutes", "100 queries", lambda: {"queries": [{"product_id": id_} for id_ in self.some(100)]}
        )
        yield self.post(
            "/score", "50,000 products", lambda: {"user_id": self.shopper(), "product_ids": self.some(50_000)}
        )

    def writes(self) -> Iterator[Timing]:
        records: dict[str, Callable[[], dict[str, object]]] = {
            "/stock": lambda: {
                "store_id": "north",
                "product_id": self.product(),
                "price": self.random.randint(1, 99),
                "in_stock": True,
            },
            "/events": lambda: {
                "user_id": self.shopper(),
                "product_id": self.product(),
                "order_id": self.fresh_id(),
                "timestamp": "2025-05-01",
            },
            "/feedback": lambda: {"product_id": self.product(), "substitute_id": self.fresh_id(), "accepted": True},
            "/rules": lambda: {"product_id": self.product(), "substitute_id": self.fresh_id(), "rule": "block"},
            "/products": lambda: {
                "product_id": self.fresh_id(),
                "title": f"Organic Tea {self.random.randint(1, 999)} g",
            },
        }
        for path, record in records.items():
            yield from (self.write(path, record, count) for count in (1, MANY))
        name, took = self.get("/substitutes/ID?k=10")
        yield f"{name}, among {WRITES * (MANY + 1):,} new products", took
        yield self.delete("/products/", self.products)
        yield self.delete("/users/", self.shoppers)


def timings(bench: Workbench, products: int) -> Iterator[Timing]:
    sample, original = bench.sample(products, products // 2), bench.trained_sample(products)
    # The writes go to a copy, so that each run starts alike.
    database, out = bench.postgres.copy(original, "sweep"), bench.work / "exported"
    commands = (
        ("sample", bench.work / "sweep-sample", f"--products={products}"),
        ("import", sample, "--dry-run"),
        ("import", sample),
        ("import", sample / "stock.csv", "--replace"),
        ("export", "substitutes", out),
        ("export", "embeddings", out),
        ("export", "snapshot", out),
        ("train", "--refresh", "--force", f"--output={out}"),
        ("models", "publish", out),
        ("models", "list"),
        ("models", "prune"),
        ("db", "migrate"),
    )
    for command in commands:
        words = (word.name if not isinstance(word, str) else word.partition("=")[0] for word in command)
        again = ", again" if command[0] == "import" and "--dry-run" not in command else ""
        yield f"`standin {' '.join(words)}`{again}", database.standin(*command).seconds * 1e3
    with database.serve(*TASKS) as service:
        shoppers = [f"shopper-{shopper + 1}" for shopper in range(products // 2)]
        caller = Caller(service, csv_files.distinct(sample / "products.csv", "product_id"), shoppers)
        yield from caller.reads()
        yield from caller.writes()
    bench.postgres.drop(database.name)


def main() -> None:
    with Workbench(options_parser(__doc__).parse_args()) as bench:
        sizes = bench.size(1500, smoke=100), bench.size(150_000, smoke=200)
        small = [took for _, took in timings(bench, sizes[0])]
        print_header("Milliseconds, the median for routes", *(f"{size:,} products" for size in sizes))
        for on_small, (name, on_large) in zip(small, timings(bench, sizes[1]), strict=True):
            print_row(name, number(on_small), number(on_large))


if __name__ == "__main__":
    main()
