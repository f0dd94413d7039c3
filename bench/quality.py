"""Imports, trains and serves each data set, and prints score.py's figures on its held-out part."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import csv_files
import peers
from process import Failed
from workbench import Workbench, absolute, options_parser

PAPER = ("--preset=paper", "--force")
# Leaves HetSAGE as it starts.
UNTRAINED = ("--max-steps=1",)
CATALOGS = {"mercadona": "kinds", "bigbasket": "kinds", "home-depot": "judged", "askul": "judged"}


@dataclass(frozen=True)
class Case:
    data: str
    task: str
    flags: tuple[str, ...] = ()
    # If given, the model sees only the catalog and the edges of these types.
    edge_types: tuple[str, ...] | None = None
    # What score.py is asked for, if that is not the task.
    measure: str | None = None


CASES = {
    "amazon-beauty": Case("amazon-beauty", "substitutes"),
    "amazon-beauty-paper": Case("amazon-beauty", "substitutes", PAPER),
    "amazon-beauty-co-purchase": Case("amazon-beauty", "substitutes", edge_types=("co_purchase",)),
    "amazon-beauty-catalog": Case("amazon-beauty", "substitutes", edge_types=()),
    "amazon-beauty-untrained": Case("amazon-beauty", "substitutes", UNTRAINED),
    **{data: Case(data, "substitutes", measure=measure) for data, measure in CATALOGS.items()},
    **{f"{data}-untrained": Case(data, "substitutes", UNTRAINED, measure=CATALOGS[data]) for data in CATALOGS},
    "instacart": Case("instacart", "links"),
    "online-retail": Case("online-retail", "links"),
    "online-retail-paper": Case("online-retail", "links", PAPER),
    "tafeng": Case("tafeng", "links"),
    **{f"{data}-needs": Case(data, "substitutes", measure="needs") for data in ("instacart", "mercadona", "coles")},
}


def inputs(bench: Workbench, name: str, case: Case) -> list[Path]:
    data, types = bench.data(case.data), case.edge_types
    if types is None:
        return [data]

    def write_edges(file: Path) -> None:
        columns, edges = ["source", "target", "type"], csv_files.read(data / "edges.csv.gz")
        csv_files.write(file, columns, ([edge[c] for c in columns] for edge in edges if edge["type"] in types))

    return [data / "products.csv.gz", *([bench.kept(f"{name}.csv", write_edges)] if types else [])]


def figures(bench: Workbench, name: str, case: Case) -> dict[str, float]:
    database = bench.imported(f"quality-{name}", *inputs(bench, name, case))
    with bench.kept_titles(database, case.data):
        bench.train(database, case.task, *case.flags)
    return peers.held_out_figures(bench, database, case.task, case.measure or case.task, bench.data(case.data))


def main() -> int:
    parser = options_parser(__doc__)
    parser.add_argument("shared", type=absolute, help="the folder that holds data/ and score.py")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(CASES)} [default: all]")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names).difference(CASES):
        parser.error(f"no case is named {', '.join(sorted(unknown))}")
    status = 0
    with Workbench(options) as bench:
        for name in options.names or CASES:
            try:
                print(name, json.dumps(figures(bench, name, CASES[name])), flush=True)
            except Failed as failure:
                print(f"{name}: {failure}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
