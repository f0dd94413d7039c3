"""CSV files, plain or gzipped."""

import csv
import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, TextIO


def _open(path: Path, mode: Literal["rt", "wt"]) -> TextIO:
    if path.suffix == ".gz":
        return gzip.open(path, mode, encoding="utf-8", newline="")
    return open(path, mode, encoding="utf-8", newline="")


def read(path: Path) -> Iterator[dict[str, str]]:
    with _open(path, "rt") as file:
        yield from csv.DictReader(file)


def distinct(path: Path, column: str) -> list[str]:
    return list(dict.fromkeys(row[column] for row in read(path) if row[column]))


def write(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with _open(path, "wt") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
