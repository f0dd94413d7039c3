"""Puts servers under load, and counts their answers for each CPU-second that they spend."""

import random
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles

from postgres import Database
from process import Failed, cpu_seconds, run
from service import Service
from table import Latency

UNIT = "per CPU-s"
HTTP_CONNECTIONS = 32
# Each is a process, so more would only cost Postgres time.
SQL_CONNECTIONS = 8
ONE_PASS_LIMIT_SECONDS = 900


@dataclass(frozen=True)
class Answers:
    count: int
    latency: Latency


class Load(ABC):
    server_pid: int

    @abstractmethod
    def drive(self, seconds: int, per_second: float | None = None) -> Answers:
        """As fast as the server answers, or else at the given rate. Latency counts from the sending."""

    def per_cpu_second(self, seconds: int) -> float:
        return self._metered(lambda: self.drive(seconds))[1]

    def at_half_rate(self, seconds: int) -> Latency:
        """It starts with a warm-up."""
        self.drive(seconds)
        return self.drive(seconds, self.drive(seconds).latency.per_second / 2).latency

    def _metered(self, work: Callable[[], Answers]) -> tuple[Answers, float]:
        before = self._settled_cpu_seconds()
        answers = work()
        spent = self._settled_cpu_seconds() - before
        if not spent:
            raise Failed(f"{answers.count} answers took too little CPU time to measure")
        return answers, answers.count / spent

    def _settled_cpu_seconds(self) -> float:
        time.sleep(0.1)  # a backend that is just ending could be counted twice, or not at all
        return cpu_seconds(self.server_pid)


class HttpLoad(Load):
    """GET requests by wrk, in a shuffled order."""

    def __init__(self, service: Service, paths: Iterable[str]) -> None:
        self.url, self.server_pid, self.paths = service.url, service.pid, list(paths)
        random.Random(0).shuffle(self.paths)

    def drive(self, seconds: int, per_second: float | None = None) -> Answers:
        return self._wrk(seconds, per_second or "repeat")

    def each_once(self) -> float:
        """Answers per CPU-second, over one request for each path."""
        answers, per_cpu_second = self._metered(lambda: self._wrk(ONE_PASS_LIMIT_SECONDS, "once"))
        if answers.count != len(self.paths):
            raise Failed(f"{answers.count} answers came for {len(self.paths)} paths")
        return per_cpu_second

    def _wrk(self, seconds: int, pace: float | str) -> Answers:
        flags = ["--threads=1", f"--connections={HTTP_CONNECTIONS}", f"--duration={seconds}s", "--timeout=20s"]
        script = Path(__file__).with_suffix(".lua")
        report = run("wrk", *flags, "--script", script, self.url, "--", "/dev/stdin", pace, stdin="\n".join(self.paths))
        count, failures, microseconds, p50, p99 = map(float, report.output.splitlines()[-1].split())
        if failures or not count:
            raise Failed(f"{failures:.0f} of {count:.0f} requests such as {self.paths[0]} failed")
        return Answers(int(count), Latency(count / microseconds * 1e6, p50 / 1e3, p99 / 1e3))


class SqlLoad(Load):
    """Prepared statements by pgbench."""

    def __init__(self, pgbench: Path, database: Database, script: str) -> None:
        self.pgbench, self.url, self.server_pid, self.script = pgbench, database.url, database.server.pid, script

    def drive(self, seconds: int, per_second: float | None = None) -> Answers:
        flags = ["--no-vacuum", "--protocol=prepared", f"--client={SQL_CONNECTIONS}", f"--time={seconds}", "--file=-"]
        if per_second:
            flags.append(f"--rate={per_second}")
        with tempfile.TemporaryDirectory() as logs:
            run(self.pgbench, *flags, "--log", f"--log-prefix={logs}/log", self.url, stdin=self.script)
            lines = [line.split() for log in Path(logs).iterdir() for line in log.read_text().splitlines()]
        # At a set rate, pgbench's latency includes its own lateness in sending, which it logs last.
        milliseconds = [(int(line[2]) - (int(line[-1]) if per_second else 0)) / 1e3 for line in lines]
        percentiles = quantiles(milliseconds, n=100)
        return Answers(len(lines), Latency(len(lines) / seconds, percentiles[49], percentiles[98]))
