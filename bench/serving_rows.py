"""The rows that load the HTTP service."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import fmean, median
from urllib.parse import quote

import csv_files
import peers
from load import UNIT, HttpLoad, Load
from pgvector_peer import Pgvector
from postgres import Database
from service import Service, listening
from table import Comparison, number
from workbench import SAMPLE_FLAGS, SAMPLE_STEPS, Workbench

STORE = "tenth"
MAX_IDS_PER_SCORE = 50_000
MIN_SHARE_FOUND = 0.98
# A shared machine's speed drifts, so both sides take several turns, and the medians are compared.
TURNS = 7


@dataclass(frozen=True)
class Shop:
    database: Database
    products: list[str]
    shoppers: list[str]


def load_seconds(bench: Workbench) -> int:
    """Long enough that the start of pgbench's connections costs the peer little."""
    return bench.size(5, smoke=1)


def open_shop(bench: Workbench, name: str, products: Path, events: Path, *more: Path) -> Shop:
    database = bench.imported(name, products, events, *more)
    return Shop(database, csv_files.distinct(products, "product_id"), csv_files.distinct(events, "user_id"))


def stocked(products: list[str]) -> list[str]:
    return random.Random(0).sample(products, len(products) // 10)


@cache
def sample_shop(bench: Workbench, task: str) -> Shop:
    sample = bench.sample(bench.size(100_000, smoke=500), bench.size(20_000, smoke=100))
    catalog = sample / "products.csv"

    def write_stock(file: Path) -> None:
        rows = ((STORE, product, True) for product in stocked(csv_files.distinct(catalog, "product_id")))
        csv_files.write(file, ["store_id", "product_id", "in_stock"], rows)

    stock = [sample / "stock.csv", bench.kept("stock.csv", write_stock)]
    shop = open_shop(bench, "serving", catalog, sample / "events.csv", *stock)
    bench.ensure_model(shop.database, task, *SAMPLE_FLAGS, max_steps=SAMPLE_STEPS)
    return shop


def in_turns(bench: Workbench, ours: Callable[[], float], peer: Callable[[], float]) -> Comparison:
    turns = [(ours(), peer()) for _ in range(bench.size(TURNS, smoke=1))]
    our_rates, peer_rates = zip(*turns, strict=True)
    return Comparison(median(our_rates), median(peer_rates), UNIT, turns=[own / other for own, other in turns])


def compare(bench: Workbench, name: str, ours: Load, peer_name: str, peer: Load, *notes: str) -> Comparison:
    seconds = load_seconds(bench)
    latencies = {name: ours.at_half_rate(seconds), peer_name: peer.at_half_rate(seconds)}
    rates = in_turns(bench, lambda: ours.per_cpu_second(seconds), lambda: peer.per_cpu_second(seconds))
    return replace(rates, notes=list(notes), latencies=latencies)


def substitute_load(bench: Workbench, service: Service, in_store: bool = False) -> HttpLoad:
    filters = f"&store_id={STORE}" if in_store else ""
    return HttpLoad(
        service, (f"/substitutes/{id_}?k=10{filters}" for id_ in sample_shop(bench, "substitutes").products)
    )


@dataclass(frozen=True)
class Warm:
    """A replica that has been asked for every id, and the rates that say what its caches are worth."""

    load: HttpLoad
    first_time: float
    after_a_write: float


@cache
def warm_replica(bench: Workbench, in_store: bool) -> Warm:
    """One for each kind of request, so that neither warms the cache for the other."""
    service = bench.enter_context(sample_shop(bench, "substitutes").database.serve("substitutes"))
    load = substitute_load(bench, service, in_store)
    first_time = load.each_once()
    # Any rule outdates every cached response, and leaves the ranked lists.
    for rule in ("block", "none"):
        service.call("/rules", [{"product_id": "unlisted", "substitute_id": "unlisted too", "rule": rule}])
    return Warm(load, first_time, load.each_once())


@cache
def pgvector(bench: Workbench) -> Pgvector:
    shop = sample_shop(bench, "substitutes")
    return Pgvector(bench, shop.database, set(stocked(shop.products)))


@cache
def constant(bench: Workbench) -> HttpLoad:
    server = listening([bench.options.bin / "examples/constant"], lambda service: service.call("/"))
    return substitute_load(bench, bench.enter_context(server))


def substitutes(bench: Workbench) -> Comparison:
    peer, ours = pgvector(bench).load(in_store=False), warm_replica(bench, False)
    query = (
        "SELECT report->>'index_recall' FROM models JOIN active_models a USING (version) WHERE a.task = 'substitutes'"
    )
    recall = float(sample_shop(bench, "substitutes").database.sql(query).output)
    notes = (
        f"Index recall@10 on the sample shop: {recall:.4f}.",
        f"`/substitutes` after a write that outdates every reply: {number(ours.after_a_write)} {UNIT}.",
    )
    return compare(bench, "`/substitutes`", ours.load, "pgvector", peer, *notes)


def substitutes_in_store(bench: Workbench) -> Comparison:
    peer, ours = pgvector(bench).load(in_store=True), warm_replica(bench, True)
    note = f"In a store: {number(ours.first_time)} {UNIT} the first time, {number(ours.after_a_write)} after a write."
    return compare(bench, "`/substitutes` in a store", ours.load, "pgvector with iterative scan", peer, note)


def first_substitutes(bench: Workbench) -> Comparison:
    peer = pgvector(bench).load(in_store=False)
    peer.drive(load_seconds(bench))
    with sample_shop(bench, "substitutes").database.serve("substitutes") as service:
        paths = substitute_load(bench, service).paths
        turns = bench.size(TURNS, smoke=1)
        parts = (HttpLoad(service, paths[turn::turns]) for turn in range(turns))
        return in_turns(bench, lambda: next(parts).each_once(), lambda: peer.per_cpu_second(load_seconds(bench)))


def substitutes_overhead(bench: Workbench) -> Comparison:
    ours = warm_replica(bench, False).load
    return compare(bench, "`/substitutes`", ours, "axum returning a constant", constant(bench))


def score_overhead(bench: Workbench) -> Comparison:
    shop, choose = sample_shop(bench, "links"), random.Random(0).choice
    paths = [f"/score?user_id={choose(shop.shoppers)}&product_id={product}" for product in shop.products]
    with shop.database.serve("links") as service:
        load = HttpLoad(service, paths)
        load.each_once()
        return compare(bench, "`/score`", load, "axum returning a constant", constant(bench))


def recommendation_path(shopper: str) -> str:
    return f"/recommendations/{quote(shopper, safe='')}?k=10"


def share_of_top_found(service: Service, shopper: str, catalog: list[str]) -> float:
    scores = []
    for start in range(0, len(catalog), MAX_IDS_PER_SCORE):
        part = catalog[start : start + MAX_IDS_PER_SCORE]
        scores += service.json("/score", {"user_id": shopper, "product_ids": part})["scores"]
    top = sorted(scores, key=lambda entry: (-entry["probability"], entry["product_id"]))[:10]
    found = {entry["product_id"] for entry in service.json(recommendation_path(shopper))["products"]}
    return fmean(entry["product_id"] in found for entry in top)


@cache
def recommendations(bench: Workbench) -> tuple[Comparison, Comparison]:
    """For each shopper's first request, and for repeated ones."""
    data = bench.data("instacart")
    files = data / "products.csv.gz", data / "events.csv.gz"
    shop = open_shop(bench, "instacart", *files)
    with bench.kept_titles(shop.database, "instacart"):
        bench.ensure_model(shop.database, "links", "--force")
    paths = [recommendation_path(shopper) for shopper in shop.shoppers]

    def on_fresh_replica() -> float:
        with shop.database.serve("links") as service:
            return HttpLoad(service, paths).each_once()

    def peer() -> float:
        # One thread, because idle threads that spin would count against the peer's CPU-seconds.
        return peers.library("recommend", *files, load_seconds(bench), threads=1)

    first = in_turns(bench, on_fresh_replica, peer)
    with shop.database.serve("links") as service:
        load = HttpLoad(service, paths)
        latencies = {"`/recommendations`": load.at_half_rate(load_seconds(bench))}
        repeated = load.per_cpu_second(load_seconds(bench))
        checked = random.Random(0).sample(shop.shoppers, bench.size(100, smoke=10))
        found = fmean(share_of_top_found(service, shopper, shop.products) for shopper in checked)
    notes = [f"`/recommendations` finds {found:.1%} of the whole-catalog top 10, over {len(checked)} shoppers."]
    first = replace(first, notes=notes, good_enough=found >= MIN_SHARE_FOUND)
    return first, replace(first, ours=repeated, latencies=latencies, turns=[])


def first_recommendations(bench: Workbench) -> Comparison:
    return recommendations(bench)[0]


def repeated_recommendations(bench: Workbench) -> Comparison:
    return recommendations(bench)[1]
