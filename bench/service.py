"""HTTP servers on a free loopback port."""

import json
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from process import Failed

START_LIMIT_SECONDS = 600


@dataclass(frozen=True)
class Service:
    url: str
    pid: int

    def call(self, path: str, body: object = None, method: str | None = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"}, method=method)
        with urllib.request.urlopen(request, timeout=60) as reply:
            return bytes(reply.read())

    def json(self, path: str, body: object = None) -> dict[str, Any]:
        return dict(json.loads(self.call(path, body)))


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def listening(command: Sequence[object], is_ready: Callable[[Service], object]) -> Iterator[Service]:
    """Runs `command`, with an address as its last argument, for the length of the block."""
    address = free_address()
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen([*map(str, command), address], stdout=log, stderr=log) as server,
    ):
        try:
            service, deadline = Service(f"http://{address}", server.pid), time.monotonic() + START_LIMIT_SECONDS
            while not _answers(service, is_ready):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise Failed(f"{command[0]} did not get ready:\n{log.read()[-3000:]}")
                time.sleep(0.02)
            yield service
        finally:
            server.kill()


def _answers(service: Service, is_ready: Callable[[Service], object]) -> bool:
    try:
        return bool(is_ready(service))
    except OSError:
        return False
