"""Turns a small sample shop into data folders of the shape that the peers and score.py read."""

from pathlib import Path

from csv_files import read, write


def write_graph(sample: Path, folder: Path) -> None:
    def pairs(name: str) -> list[tuple[str, str]]:
        return [(a, b) for a, b in (row.values() for row in read(sample / "truth" / name)) if a < b]

    alike, complements = pairs("substitutes.csv"), pairs("complements.csv")
    edges = [(*pair, "co_view") for pair in alike[::2]] + [(*pair, "co_purchase") for pair in complements[::10]]
    _write_catalog(sample, folder)
    write(folder / "edges.csv.gz", ["source", "target", "type"], edges)
    for name, chosen in (("substitutes", alike[::4]), ("held-out/warm", alike[1::20]), ("held-out/cold", alike[3::20])):
        write(folder / f"{name}.csv.gz", ["product_id", "substitute_id"], chosen)


def write_orders(sample: Path, folder: Path) -> None:
    purchases = [event for event in read(sample / "events.csv") if event["event"] == "purchase"]
    last_orders = {event["user_id"]: event["order_id"] for event in purchases}.values()
    past = [event for event in purchases if event["order_id"] not in last_orders]
    known = {event["user_id"] for event in past}
    upcoming = [event for event in purchases if event["order_id"] in last_orders and event["user_id"] in known]
    _write_catalog(sample, folder)
    columns = ["user_id", "order_id", "timestamp", "product_id"]
    for name, events in (("events", past), ("held-out/next_order", upcoming)):
        write(folder / f"{name}.csv.gz", columns, ([event[column] for column in columns] for event in events))


def _write_catalog(sample: Path, folder: Path) -> None:
    products = ((product["product_id"], product["title"]) for product in read(sample / "products.csv"))
    write(folder / "products.csv.gz", ["product_id", "title"], products)
