"""The rows that load the HTTP service."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean, harmonic_mean
from urllib.parse import quote

import csv_files
import peers
from load import UNIT, HttpLoad, Steady
from pgvector_peer import Pgvector
from postgres import Database
from service import Service, listening
from table import Comparison, number
from workbench import SAMPLE_FLAGS, SAMPLE_STEPS, Workbench

STORE = "tenth"
MAX_IDS_PER_SCORE = 50_000
MIN_SHARE_FOUND = 0.98


@dataclass(frozen=True)
class Shop:
    database: Database
    products: list[str]
    shoppers: list[str]


def load_seconds(bench: Workbench) -> int:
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


def substitute_load(bench: Workbench, service: Service, in_store: bool = False) -> HttpLoad:
    filters = f"&store_id={STORE}" if in_store else ""
    return HttpLoad(
        service, (f"/substitutes/{id_}?k=10{filters}" for id_ in sample_shop(bench, "substitutes").products)
    )


@cache
def replica(bench: Workbench, _in_store: bool) -> Service:
    """One for each kind of request, so that neither warms the cache for the other."""
    return bench.enter_context(sample_shop(bench, "substitutes").database.serve("substitutes"))


@cache
def first_pass(bench: Workbench, in_store: bool) -> float:
    return substitute_load(bench, replica(bench, in_store), in_store).each_once()


@cache
def our_substitutes(bench: Workbench, in_store: bool) -> Steady:
    """Once every id has been asked for."""
    first_pass(bench, in_store)
    return substitute_load(bench, replica(bench, in_store), in_store).steady(load_seconds(bench))


@cache
def pgvector(bench: Workbench) -> Pgvector:
    shop = sample_shop(bench, "substitutes")
    return Pgvector(bench, shop.database, set(stocked(shop.products)))


@cache
def pgvector_substitutes(bench: Workbench, in_store: bool) -> Steady:
    return pgvector(bench).load(in_store).steady(load_seconds(bench))


@cache
def constant(bench: Workbench) -> Steady:
    with listening([bench.options.bin / "examples/constant"], lambda service: service.call("/")) as service:
        return substitute_load(bench, service).steady(load_seconds(bench))


def compare(name: str, ours: Steady, peer_name: str, peer: Steady, *notes: str) -> Comparison:
    latencies = {name: ours.at_half_rate, peer_name: peer.at_half_rate}
    return Comparison(ours.per_cpu_second, peer.per_cpu_second, UNIT, list(notes), latencies)


def substitutes(bench: Workbench) -> Comparison:
    peer, ours = pgvector_substitutes(bench, False), our_substitutes(bench, False)
    query = (
        "SELECT report->>'index_recall' FROM models JOIN active_models a USING (version) WHERE a.task = 'substitutes'"
    )
    recall = float(sample_shop(bench, "substitutes").database.sql(query).output)
    return compare("`/substitutes`", ours, "pgvector", peer, f"Index recall@10 on the sample shop: {recall:.4f}.")


def substitutes_in_store(bench: Workbench) -> Comparison:
    peer, ours = pgvector_substitutes(bench, True), our_substitutes(bench, True)
    note = f"In a store, the first time for each id: {number(first_pass(bench, True))} {UNIT}."
    return compare("`/substitutes` in a store", ours, "pgvector with iterative scan", peer, note)


def first_substitutes(bench: Workbench) -> Comparison:
    peer = pgvector_substitutes(bench, False)
    return Comparison(first_pass(bench, False), peer.per_cpu_second, UNIT)


def substitutes_overhead(bench: Workbench) -> Comparison:
    return compare("`/substitutes`", our_substitutes(bench, False), "axum returning a constant", constant(bench))


def score_overhead(bench: Workbench) -> Comparison:
    shop, choose = sample_shop(bench, "links"), random.Random(0).choice
    paths = [f"/score?user_id={choose(shop.shoppers)}&product_id={product}" for product in shop.products]
    with shop.database.serve("links") as service:
        load = HttpLoad(service, paths)
        load.each_once()
        ours = load.steady(load_seconds(bench))
    return compare("`/score`", ours, "axum returning a constant", constant(bench))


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

    # One pass over so few shoppers is short for a CPU clock that ticks every 10 ms.
    first = harmonic_mean(on_fresh_replica() for _ in range(5))
    with shop.database.serve("links") as service:
        repeated = HttpLoad(service, paths).steady(load_seconds(bench))
        checked = random.Random(0).sample(shop.shoppers, bench.size(100, smoke=10))
        found = fmean(share_of_top_found(service, shopper, shop.products) for shopper in checked)
    # One thread, because idle threads that spin would count against the peer's CPU-seconds.
    peer = peers.library("recommend", *files, load_seconds(bench), threads=1)
    notes = [f"`/recommendations` finds {found:.1%} of the whole-catalog top 10, over {len(checked)} shoppers."]
    latencies, good_enough = {"`/recommendations`": repeated.at_half_rate}, found >= MIN_SHARE_FOUND
    return (
        Comparison(first, peer, UNIT, notes, good_enough=good_enough),
        Comparison(repeated.per_cpu_second, peer, UNIT, notes, latencies, good_enough),
    )


def first_recommendations(bench: Workbench) -> Comparison:
    return recommendations(bench)[0]


def repeated_recommendations(bench: Workbench) -> Comparison:
    return recommendations(bench)[1]
