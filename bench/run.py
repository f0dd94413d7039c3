"""Measures Standin and its peers side by side, and prints Markdown. Run it with the peers' Python.

It needs psql and wrk, and the binary examples/constant beside the others.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

import import_row
import serving_rows as serving
import training_rows as training
from process import Failed
from table import Comparison, number, print_header, print_row
from workbench import Workbench, absolute, options_parser


@dataclass(frozen=True)
class Row:
    name: str
    work: str
    peer: str
    must_reach: float
    goal: float
    measure: Callable[[Workbench], Comparison]


# fmt: off
GROUPS = {
    "training": [
        Row("hetsage", "HetSAGE as published", "PyTorch Geometric", 3, 5, training.hetsage),
        Row("train-substitutes", "Whole default substitute training, titles cached", "that peer's 10 epochs",
            2, 5, training.substitute_training),
        Row("train-links", "Link training, time to the peer's AUC", "PyTorch Geometric", 2, 4, training.link_training),
        Row("titles", "Title encoding", "sentence-transformers", 1.3, 2, training.titles),
        Row("mining", "Edge mining", "implicit's `CosineRecommender`", 1, 2, training.mining),
    ],
    "import": [
        Row("import", "Import of 10 million events", "`psql \\copy`, then `INSERT … ON CONFLICT`",
            0.9, 2, import_row.import_events),
    ],
    "serving": [
        Row("substitutes", "`/substitutes`, ids spread over 100,000 products", "pgvector HNSW",
            20, 50, serving.substitutes),
        Row("store", "The same with a store that stocks 10%", "pgvector with iterative scan",
            20, 50, serving.substitutes_in_store),
        Row("first-time", "The same, first time for each id, ranker included", "pgvector HNSW",
            1, 3, serving.first_substitutes),
        Row("constant", "`/substitutes`", "axum returning a constant", 0.35, 0.7, serving.substitutes_overhead),
        Row("score", "One-pair `/score`", "axum returning a constant", 0.35, 0.7, serving.score_overhead),
    ],
    "recommendations": [
        Row("recommend-first", "`/recommendations`, first request of each shopper", "implicit ALS in process",
            1, 2, serving.first_recommendations),
        Row("recommend-again", "`/recommendations`, repeated", "implicit ALS in process",
            1, 2, serving.repeated_recommendations),
    ],
}
# fmt: on


def measure(bench: Workbench, row: Row) -> Comparison | None:
    """A row that fails does not cost the others their run."""
    work, targets = f"{row.work}, against {row.peer}", (f"{row.must_reach}x", f"{row.goal}x")
    try:
        result = row.measure(bench)
    except (Failed, OSError) as failure:
        print(f"{row.name}: {failure}", file=sys.stderr)
        print_row(work, "", "", "failed", *targets)
        return None
    verdict = " (answers fall short)" if not result.good_enough else " (short)" if result.ratio < row.must_reach else ""
    figures = (f"{number(value)} {result.unit}" for value in (result.ours, result.peer))
    spread = f" ({min(result.turns):.2f} to {max(result.turns):.2f})" if result.turns else ""
    print_row(work, *figures, f"{result.ratio:.2f}x{spread}{verdict}", *targets)
    return result


def print_details(results: list[Comparison]) -> None:
    if latencies := {name: latency for result in results for name, latency in result.latencies.items()}:
        print_header("At half of its top rate", "Requests/s", "p50, ms", "p99, ms")
        for name, latency in latencies.items():
            print_row(name, *map(number, (latency.per_second, latency.p50_ms, latency.p99_ms)))
    print()
    for note in dict.fromkeys(note for result in results for note in result.notes):
        print(f"- {note}")


def main() -> int:
    names = list(dict.fromkeys([*GROUPS, *(row.name for rows in GROUPS.values() for row in rows)]))
    parser = options_parser(__doc__)
    parser.add_argument("shared", type=absolute, help="the folder that holds data/, peers/ and score.py")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(names)} [default: all]")
    parser.add_argument("--pgvector", type=absolute, help="a Postgres installation that has pgvector")
    options = parser.parse_intermixed_args()
    wanted = set(options.rows or GROUPS)
    if unknown := wanted.difference(names):
        parser.error(f"no row or group is named {', '.join(sorted(unknown))}")
    with Workbench(options) as bench:
        caveat = " A smoke run: the figures mean nothing." if options.smoke else ""
        print(f"Cores: {len(os.sched_getaffinity(0))}. Threads: {bench.threads}.{caveat}")
        print_header("Work", "Ours", "Peer", "Ratio", "Must reach", "Goal")
        results = [measure(bench, row) for group, rows in GROUPS.items() for row in rows if wanted & {group, row.name}]
    print_details([result for result in results if result])
    return int(None in results)


if __name__ == "__main__":
    sys.exit(main())
