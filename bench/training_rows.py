"""The rows that time training and its parts."""

import random
from functools import cache
from pathlib import Path

import csv_files
import peers
from postgres import Database
from table import Comparison
from workbench import Workbench

TIMED_EPOCHS, PEER_EPOCHS = 2, 10


def with_cached_titles(bench: Workbench, name: str) -> Database:
    database = bench.imported(name, bench.data(name))
    with bench.kept_titles(database, name) as are_cached:
        if not are_cached:
            bench.train(database, "substitutes", "--force", max_steps=1)
    return database


@cache
def peer_pairs_per_second(bench: Workbench) -> float:
    output = peers.script(bench, "hetsage_pyg.py", bench.data("amazon-beauty"), TIMED_EPOCHS)
    return peers.figure(output, "pairs_per_second")


def hetsage(bench: Workbench) -> Comparison:
    database = with_cached_titles(bench, "amazon-beauty")
    ours = database.standin("train", "bench", "network", "--preset=paper", f"--epochs={TIMED_EPOCHS}").json()
    return Comparison(ours["pairs_per_second"], peer_pairs_per_second(bench), "pairs/s")


def substitute_training(bench: Workbench) -> Comparison:
    ours = bench.train(with_cached_titles(bench, "amazon-beauty"), "substitutes", "--force")
    # The peer trains on each pair in both directions.
    pairs = 2 * sum(1 for _ in csv_files.read(bench.data("amazon-beauty") / "substitutes.csv.gz"))
    notes = [
        f"The HetSAGE peer's time for {PEER_EPOCHS} epochs is scaled from {TIMED_EPOCHS}, and covers its loop alone.",
        "Our training times cover the whole command, from reading the database to publishing.",
        f"Index recall@10 on amazon-beauty: {ours.json()['substitutes']['index_recall']:.4f}.",
    ]
    return Comparison(ours.seconds, PEER_EPOCHS * pairs / peer_pairs_per_second(bench), "s", notes)


def link_training(bench: Workbench) -> Comparison:
    data, database = bench.data("online-retail"), with_cached_titles(bench, "online-retail")
    seconds = bench.train(database, "links", "--force").seconds
    auc = peers.held_out_figures(bench, database, "links", "links", data)["new_auc"]
    peer = peers.script(bench, "link_sage_pyg.py", data)
    peer_auc = peers.figure(peer, "new_auc")
    notes = [f"Link training on online-retail reaches a new_auc of {auc:.4f}, and the peer {peer_auc:.4f}."]
    return Comparison(seconds, peers.figure(peer, "trained in"), "s", notes, good_enough=auc >= peer_auc)


def titles(bench: Workbench) -> Comparison:
    def choose(file: Path) -> None:
        everything = csv_files.distinct(bench.data("amazon-beauty") / "products.csv.gz", "title")
        chosen = random.Random(0).sample(everything, bench.size(3000, smoke=50))
        csv_files.write(file, ["product_id", "title"], enumerate(chosen))

    file = bench.kept("titles.csv", choose)
    ours = bench.imported("titles", file).standin("train", "bench", "titles").json()["titles_per_second"]
    return Comparison(ours, peers.library("titles", file, threads=bench.threads), "titles/s")


def mining(bench: Workbench) -> Comparison:
    # Purchases alone, so that both sides mine one type of edge.
    data = bench.data("tafeng")
    database = bench.imported("tafeng", data)
    ours = min(database.standin("train", "bench", "mining").json()["seconds"] for _ in range(3))
    return Comparison(ours, peers.library("mining", data / "events.csv.gz", threads=bench.threads), "s")
