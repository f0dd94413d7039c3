"""Runs programs, and reads what they cost."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

THREAD_SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


class Failed(Exception):
    """A program failed, or its answers would make a figure meaningless."""


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_bytes: int

    def json(self) -> dict[str, Any]:
        return dict(json.loads(self.output))


def thread_limit(threads: int) -> dict[str, str]:
    return dict.fromkeys(THREAD_SETTINGS, str(threads))


def run(*command: object, env: Mapping[str, str] | None = None, stdin: str = "") -> Finished:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as complaints:
        given.write(stdin)
        given.seek(0)
        started = time.perf_counter()
        with subprocess.Popen(
            words, env={**os.environ, **(env or {})}, stdin=given, stdout=subprocess.PIPE, stderr=complaints, text=True
        ) as child:
            assert child.stdout
            try:
                output = child.stdout.read()
                _, status, usage = os.wait4(child.pid, 0)
            except BaseException:
                child.terminate()
                raise
        seconds = time.perf_counter() - started
        if code := os.waitstatus_to_exitcode(status):
            complaints.seek(0)
            raise Failed(f"{' '.join(words)} ended with {code}:\n{complaints.read()[-3000:]}")
    return Finished(output, seconds, usage.ru_maxrss * 1024)


def python(script: Path, *arguments: object, env: Mapping[str, str] | None = None) -> Finished:
    return run(sys.executable, "-B", script, *arguments, env=env)


def own_cpu_seconds(pid: int) -> float:
    """/proc counts in ticks of 10 ms, which are too coarse for a short pass."""
    clock = ctypes.c_int()
    if code := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(code, os.strerror(code))
    return time.clock_gettime(clock.value)


def cpu_seconds(pid: int) -> float:
    """User and system time of a process and of its children, running or ended."""
    seconds = 0.0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it ended meanwhile
            process, after_name = int(stat.parent.name), stat.read_text().rpartition(")")[2].split()
            if pid in (process, int(after_name[1])):
                seconds += own_cpu_seconds(process) + sum(map(int, after_name[13:15])) / os.sysconf("SC_CLK_TCK")
    return seconds


def peak_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def forget_peak(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")
