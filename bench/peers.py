"""Runs the peers and the scorer, each in a process of its own."""

import re
from pathlib import Path

from postgres import Database
from process import Failed, python, thread_limit
from workbench import Workbench


def script(bench: Workbench, name: str, *arguments: object) -> str:
    return python(bench.options.shared / "peers" / name, *arguments).output


def figure(output: str, label: str) -> float:
    """The number that follows `label`."""
    if found := re.search(rf"{label}\W+(\d+\.?\d*)", output):
        return float(found[1])
    raise Failed(f"the peer printed no {label}:\n{output}")


def library(*arguments: object, threads: int) -> float:
    return float(python(Path(__file__).with_name("library_peers.py"), *arguments, env=thread_limit(threads)).output)


def held_out_figures(bench: Workbench, database: Database, task: str, measure: str, data: Path) -> dict[str, float]:
    with database.serve(task) as service:
        return python(bench.options.shared / "score.py", measure, data, service.url).json()
