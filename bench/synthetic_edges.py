"""A file of ready-made edges for a sample shop's catalog, as a shop that mines its own would export."""

import random
from pathlib import Path

import csv_files

TYPES = ("co_view", "view_to_purchase", "co_purchase")


def write(file: Path, catalog: Path, edges_per_product: int) -> None:
    """Products stand in a ring, like beside like. Views link near places, and purchases distant ones."""
    shelved = sorted(
        (row["category"], row["title"].removeprefix(row["brand"]), row["product_id"]) for row in csv_files.read(catalog)
    )
    ring, sample = [product for *_, product in shelved], random.Random(0).sample
    with file.open("w") as out:
        out.write("source,target,type\n")
        for edge_type in TYPES:
            count, start = edges_per_product // len(TYPES), len(ring) // 4 if edge_type == "co_purchase" else 1
            # Drawing anew for each product would take longer than the import.
            patterns = [sample(range(start, start + 2 * count), count) for _ in range(1009)]
            for place, source in enumerate(ring):
                steps = patterns[place % len(patterns)]
                out.write("".join(f"{source},{ring[(place + step) % len(ring)]},{edge_type}\n" for step in steps))
