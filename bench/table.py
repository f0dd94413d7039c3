"""Results, and their Markdown."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Latency:
    per_second: float
    p50_ms: float
    p99_ms: float


@dataclass(frozen=True)
class Comparison:
    ours: float
    peer: float
    unit: str
    notes: list[str] = field(default_factory=list)
    latencies: dict[str, Latency] = field(default_factory=dict)
    # Speed counts for nothing if the answers miss the row's condition.
    good_enough: bool = True
    # Where the two sides took turns, the ratio in each.
    turns: list[float] = field(default_factory=list)

    @property
    def ratio(self) -> float:
        """How many times faster we are. Every unit but seconds is a rate."""
        return self.peer / self.ours if self.unit == "s" else self.ours / self.peer


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1), flush=True)
