"""Fits the general prior on several catalogs, and writes crates/engine/prior.csv. It needs NumPy and SciPy."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import csv_files
import numpy as np
from numpy.typing import NDArray
from process import run
from scipy.optimize import minimize
from scipy.special import expit
from workbench import Workbench, absolute, options_parser

PRIOR = Path(__file__).resolve().parents[1] / "crates/engine/prior.csv"
# In the order of the engine's `Evidence`.
COLUMNS = ("full", "no_encoder", "no_content", "new_product")
# More likeness never counts against a pair, which keeps the fit from trading one similarity against another.
ANY_SIGN = ("bias", "support", "query_support", "query_degree", "query_viewed_degree", "candidate_degree", "is_")
NEVER_POSITIVE = ("other_category", "candidate_hubness")
PENALTY = 1e-4
# Each round sets the scores' level on the first answers of the round before.
ROUNDS = 3
# How much a query counts whose whole shelf is sold out, so that any confident answer is wrong.
SOLD_OUT_WEIGHT = 0.7
# And how much each of the first places counts.
DEPTH_WEIGHTS = (0.6, 0.1, 0.1, 0.1, 0.1)
SHARPNESS = (0.2, 2.0)
SOLVER = {"maxiter": 150, "maxcor": 40, "ftol": 1e-6}
WRONG, SAME_SHELF, GOOD = range(3)

Floats: TypeAlias = NDArray[np.float32]
Positions: TypeAlias = NDArray[np.int64]
# Gives one of the three verdicts above.
Judge = Callable[[str, str], int]


@dataclass(frozen=True)
class Case:
    data: str
    # "kinds", "judged", "category" (the catalog's own, which is then hidden) or "substitutes".
    labels: str
    weight: float = 1.0
    shelf_as_category: bool = False
    has_content: bool = True
    # Takes one product in this many. In a small shop, many have no substitute at all.
    step: int = 1
    edge_types: tuple[str, ...] = ()

    @property
    def is_complete(self) -> bool:
        """Only then do its labels say how likely a substitute is, and not merely which is likelier."""
        return self.labels in ("kinds", "category") or self.data == "sample"


BOTH_TYPES = ("co_view", "co_purchase")
CASES = {
    "mercadona": Case("mercadona", "kinds"),
    "bigbasket": Case("bigbasket", "kinds"),
    "home-depot": Case("home-depot", "judged"),
    "askul": Case("askul", "judged"),
    "mercadona-shelves": Case("mercadona", "kinds", shelf_as_category=True),
    "bigbasket-shelves": Case("bigbasket", "kinds", shelf_as_category=True),
    "mercadona-small": Case("mercadona", "kinds", 0.2, step=12),
    "bigbasket-small": Case("bigbasket", "kinds", 0.2, step=40),
    "amazon-baskets": Case("amazon-beauty", "substitutes", 4.0, edge_types=("co_purchase",)),
    "amazon-basket-kinds": Case("amazon-beauty", "category", 0.3, edge_types=("co_purchase",)),
    "amazon-views": Case("amazon-beauty", "category", 0.3, edge_types=BOTH_TYPES),
    "instacart": Case("instacart", "category", 0.3),
    "sample": Case("sample", "substitutes", 0.3),
    "amazon-ids": Case("amazon-beauty", "category", has_content=False, edge_types=BOTH_TYPES),
    "amazon-basket-ids": Case("amazon-beauty", "category", has_content=False, edge_types=("co_purchase",)),
    "sample-ids": Case("sample", "substitutes", has_content=False),
}


@dataclass(frozen=True)
class Table:
    """A case's pairs, query by query."""

    case: Case
    signals: Floats
    starts: Positions
    verdicts: NDArray[np.int8]

    def spread(self, by_query: Floats) -> Floats:
        return np.repeat(by_query, np.diff(self.starts, append=len(self.verdicts)))

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def first_answers(self, logits: Floats) -> Positions:
        best = np.flatnonzero((logits == self.spread(np.maximum.reduceat(logits, self.starts))) & np.isfinite(logits))
        return best[np.unique(np.searchsorted(self.starts, best, side="right"), return_index=True)[1]]


def input_files(bench: Workbench, name: str, case: Case) -> list[Path]:
    if case.data == "sample":
        files = sorted(bench.sample(1500, 1500).glob("*.csv"))
        return [file for file in files if case.has_content or file.stem not in ("products", "stock")]
    data = bench.data(case.data)

    def write(folder: Path) -> None:
        products = list(csv_files.read(data / "products.csv.gz"))[:: case.step]
        if case.shelf_as_category:
            shelves = {row["product_id"]: row["shelf"] for row in csv_files.read(data / "held-out/kinds.csv.gz")}
            products = [row | {"category": shelves[row["product_id"]]} for row in products]
        if (data / "events.csv.gz").exists():
            sold = set(csv_files.distinct(data / "events.csv.gz", "product_id"))
            products = [row for row in products if row["product_id"] in sold]
            folder.mkdir()
            shutil.copy(data / "events.csv.gz", folder)
        columns = [column for column in products[0] if column != case.labels]
        if case.has_content:
            csv_files.write(folder / "products.csv", columns, ([row[c] for c in columns] for row in products))
        if case.edge_types:
            edges = (edge for edge in csv_files.read(data / "edges.csv.gz") if edge["type"] in case.edge_types)
            columns = ["source", "target", "type"]
            csv_files.write(folder / "edges.csv", columns, ([edge[c] for c in columns] for edge in edges))

    return [bench.kept(f"prior-{name}", write)]


def judge(bench: Workbench, case: Case) -> Judge:
    data = bench.sample(1500, 1500) if case.data == "sample" else bench.data(case.data)
    if case.labels == "judged":
        rows = csv_files.read(data / "held-out/judged.csv.gz")
        good = {(row["product_id"], row["other_id"]) for row in rows if row["substitute"] == "1"}
        return lambda query, other: GOOD if (query, other) in good else WRONG
    if case.labels == "substitutes":
        rows = csv_files.read(data / ("truth/substitutes.csv" if case.data == "sample" else "substitutes.csv.gz"))
        pairs = {(row["product_id"], row["substitute_id"]) for row in rows}
        return lambda query, other: GOOD if (query, other) in pairs or (other, query) in pairs else WRONG
    if case.labels == "kinds":
        rows = csv_files.read(data / "held-out/kinds.csv.gz")
        places = {row["product_id"]: (row["shelf"], row["kind"]) for row in rows}
    else:
        rows = csv_files.read(data / "products.csv.gz")
        places = {row["product_id"]: (row["category"].rpartition(">")[0], row["category"]) for row in rows}
    return lambda a, b: GOOD if places[a][1] == places[b][1] else SAME_SHELF if places[a][0] == places[b][0] else WRONG


def tables(bench: Workbench, name: str, case: Case, encoder: bool) -> tuple[list[str], dict[str, Table]]:
    """The signals' names, and the case's table for each column that it teaches."""
    database, file = bench.imported(f"prior-{name}", *input_files(bench, name, case)), bench.work / "signals.npz"
    with bench.kept_titles(database, case.data if case.has_content else "no-titles") as are_kept:
        if not are_kept and case.has_content:
            bench.train(database, "substitutes", "--force", max_steps=1)
    flags = [] if encoder else ["--encoder=none"]
    names = run(f"{bench.standin}-train", "signals", file, *flags, env={"DATABASE_URL": database.url}).json()
    arrays, ids, verdict = np.load(file), names["products"], judge(bench, case)
    column = "no_content" if not case.has_content else "full" if encoder else "no_encoder"
    kept = arrays["pairs"][:, 2] == COLUMNS.index(column)
    if not case.is_complete:
        # Amazon's substitutes are by definition not bought together, which says nothing about other shops.
        kept &= arrays["trained"][:, names["signals"].index("is_bought")] == 0
    pairs = arrays["pairs"][kept]
    table = Table(
        case,
        signals=arrays["trained"][kept],
        starts=np.flatnonzero(np.diff(pairs[:, 0], prepend=-1)),
        verdicts=np.array([verdict(ids[query], ids[other]) for query, other, _ in pairs.tolist()], np.int8),
    )
    found = {column: table}
    if case.has_content and encoder:
        found["new_product"] = replace(table, signals=arrays["new"][kept])
    return names["signals"], found


def order_loss(logits: Floats, table: Table) -> tuple[float, Floats]:
    """How much of a softmax over a query's candidates misses the good ones, and the slope at each logit."""
    odds = np.exp(np.maximum(logits - table.spread(np.maximum.reduceat(logits, table.starts)), -30))
    good_odds = odds * (table.verdicts == GOOD)
    totals, good_totals = table.sums(odds), table.sums(good_odds)
    weights = (good_totals > 0) / np.float32(np.count_nonzero(good_totals))
    good_totals[good_totals == 0] = 1
    slopes = odds * table.spread(weights / totals) - good_odds * table.spread(weights / good_totals)
    return float(weights @ np.log(totals / good_totals)), slopes


def decisions(coefficients: Floats, table: Table) -> tuple[Floats, Floats, Floats]:
    """The first answers as more and more is sold out: their signals, whether they are good, and their weights."""
    logits = table.signals @ coefficients
    answers = [table.first_answers(np.where(table.verdicts == WRONG, logits, -np.inf))]
    for _ in DEPTH_WEIGHTS:
        answers.append(table.first_answers(logits))
        logits[answers[-1]] = -np.inf
    weights = np.repeat([SOLD_OUT_WEIGHT, *DEPTH_WEIGHTS], [len(positions) for positions in answers])
    pairs = np.concatenate(answers)
    return table.signals[pairs], table.verdicts[pairs] == GOOD, weights * table.case.weight / len(table.starts)


def fit(names: list[str], all_tables: list[Table]) -> Floats:
    """Each table also gets a temperature for its order, so only the first answers set the scores' scale."""
    width, penalties = len(names), PENALTY * (np.array(names) != "bias")

    def objective(point: Floats, decided: list[tuple[Floats, Floats, Floats]]) -> tuple[float, Floats]:
        coefficients, gradient = point[:width].astype(np.float32), np.zeros_like(point)
        loss, gradient[:width] = float(penalties @ coefficients**2), 2 * penalties * coefficients
        for position, table in enumerate(all_tables, width):
            logits, sharpness = table.signals @ coefficients, float(point[position])
            own, slopes = order_loss(sharpness * logits, table)
            loss += table.case.weight * own
            gradient[:width] += table.case.weight * sharpness * (slopes @ table.signals)
            gradient[position] = table.case.weight * (slopes @ logits)
        for signals, is_good, weights in decided:
            logits = signals @ coefficients
            loss += float(weights @ (np.logaddexp(0, logits) - is_good * logits))
            gradient[:width] += (weights * (expit(logits) - is_good)) @ signals
        return loss, gradient

    def limits(name: str) -> tuple[float | None, float | None]:
        return (None, None) if name.startswith(ANY_SIGN) else (None, 0) if name in NEVER_POSITIVE else (0, None)

    bounds = [*map(limits, names), *[SHARPNESS] * len(all_tables)]
    point = np.append(np.zeros(width), np.ones(len(all_tables)))
    decided: list[tuple[Floats, Floats, Floats]] = []
    for _ in range(ROUNDS):
        point = minimize(objective, point, (decided,), jac=True, bounds=bounds, options=SOLVER).x
        coefficients: Floats = point[:width].astype(np.float32)
        decided = [decisions(coefficients, table) for table in all_tables if table.case.is_complete]
    return coefficients


def main() -> int:
    parser = options_parser(__doc__)
    parser.add_argument("shared", type=absolute, help="the folder that holds data/")
    parser.add_argument("--without", metavar="DATA", help="leave this data set out, to measure the prior on it")
    options = parser.parse_args()
    by_column: dict[str, list[Table]] = defaultdict(list)
    with Workbench(options) as bench:
        for name, case in CASES.items():
            if case.data == options.without:
                continue
            for encoder in (True, False) if case.has_content else (False,):
                names, found = tables(bench, name, case, encoder)
                for column, table in found.items():
                    by_column[column].append(table)
    columns = [fit(names, by_column[column]) for column in COLUMNS]
    rows = [["signal", *COLUMNS]]
    rows += [[name, *(f"{column[row]:.3f}" for column in columns)] for row, name in enumerate(names)]
    PRIOR.write_text("".join(f"{row[0] + ',':<25}{','.join(f'{cell:>12}' for cell in row[1:])}\n" for row in rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
