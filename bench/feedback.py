"""Simulates shoppers' votes on Instacart's best sellers, and prints how the answers change as the votes grow."""

import json
import random
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import csv_files
from postgres import Database
from workbench import Workbench, absolute, options_parser

PRODUCTS = 3300
VOTES = (0, 100, 1000, 10_000)
OFFERS = 3
# A simulated shopper's chance to accept an offer from the wanted product's aisle, which the model never sees, and one
# from another aisle.
ACCEPTANCE = {True: 0.85, False: 0.1}

Lists = dict[str, list[dict[str, Any]]]


def answers(database: Database, products: list[str]) -> Lists:
    with database.serve("substitutes") as service:
        return {query: service.json(f"/substitutes/{query}?k={OFFERS}")["substitutes"] for query in products}


def figures(lists: Lists, queries: list[str], aisles: dict[str, str]) -> dict[str, float]:
    firsts = [(first["confident"], aisles[first["product_id"]] == aisles[q]) for q in queries for first in lists[q][:1]]
    return {
        "right": round(fmean(right for _, right in firsts), 3),
        "confident": round(fmean(confident for confident, _ in firsts), 3),
        "confident_right": round(fmean(right for confident, right in firsts if confident), 3),
    }


def main() -> int:
    parser = options_parser(__doc__)
    parser.add_argument("shared", type=absolute, help="the folder that holds data/")
    with Workbench(parser.parse_args()) as bench:
        data, chance = bench.data("instacart"), random.Random(0)
        sales = Counter(row["product_id"] for row in csv_files.read(data / "events.csv.gz"))
        products = sorted(product for product, _ in sales.most_common(PRODUCTS))
        catalog = {row["product_id"]: row for row in csv_files.read(data / "products.csv.gz")}
        aisles = {product: catalog[product]["category"] for product in products}
        database = bench.postgres.create("feedback")

        def load(file: Path, header: list[str], rows: list[list[object]]) -> None:
            csv_files.write(file, header, rows)
            database.standin("import", file)

        load(bench.work / "titles.csv", ["product_id", "title"], [[id_, catalog[id_]["title"]] for id_ in products])
        # Half of the products get no votes, to show what the others' votes do to them.
        voted, others, lists = products[::2], products[1::2], Lists()
        for cast, total in pairwise((0, *VOTES)):
            rows: list[list[object]] = []
            for number in range(cast, total):
                query = chance.choice([q for q in chance.sample(voted, 10) if lists[q]])
                offer = chance.choice(lists[query])["product_id"]
                rows.append([query, offer, chance.random() < ACCEPTANCE[aisles[query] == aisles[offer]], number])
            if rows:
                load(bench.work / "votes.csv", ["product_id", "substitute_id", "accepted", "feedback_id"], rows)
            database.standin("train", "substitutes")
            lists = answers(database, products)
            print(total, json.dumps({"voted": figures(lists, voted, aisles), "others": figures(lists, others, aisles)}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
