"""Runs other programs for the length of a test."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

ROOT = Path(__file__).parents[2]
# Postgres and PgBouncer refuse to run as root.
UNPRIVILEGED = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}


def tool(name):
    path = shutil.which(name)
    assert path, f"{name} is missing. Put the folders that scripts/system-tools prints on PATH"
    return path


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


@contextmanager
def running(*command, stop_signal=signal.SIGTERM, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop_signal)


@contextmanager
def serving(*command, **options):
    """Yields the base URL that `standin serve` or `standin run` announces, once it has loaded the shop."""
    with running(*command, "--json", "--listen=127.0.0.1:0", stdout=subprocess.PIPE, text=True, **options) as service:
        url = next((line["url"] for line in map(json.loads, service.stdout) if "url" in line), None)
        assert url, f"{command} exited with {service.wait()}"
        yield url


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(what, condition, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ConnectionError, requests.ConnectionError):
            if condition():
                return
        time.sleep(0.1)
    raise AssertionError(f"waited {seconds} s in vain until {what}")


def bearer(key):
    return {"Authorization": f"Bearer {key}"}
