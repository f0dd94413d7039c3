"""A Postgres as a deployment has one: empty, on TCP, and asking for a password."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from processes import UNPRIVILEGED, free_port, output_of, running, tool, wait_until

USER = "standin"
PASSWORD = "p@ss/word"


def program(name):
    debians = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return debians[-1] if debians else tool(name)


def wait_until_listening(port):
    probe = [program("pg_isready"), "--quiet", "--host=127.0.0.1", f"--port={port}", f"--username={USER}"]
    wait_until("the database listens", lambda: subprocess.run(probe, check=False).returncode == 0)


@contextmanager
def server_folder():
    with tempfile.TemporaryDirectory(prefix="standin-") as folder:
        if UNPRIVILEGED:
            shutil.chown(folder, UNPRIVILEGED["user"])
        yield Path(folder)


@contextmanager
def empty_postgres():
    """Yields the port. The one database is named after the user."""
    port = free_port()
    with server_folder() as folder:
        (folder / "password").write_text(PASSWORD)
        login = [f"--username={USER}", f"--pwfile={folder}/password", "--auth=scram-sha-256"]
        output_of(program("initdb"), *login, "--no-sync", "--no-locale", "-E", "UTF8", folder / "data", **UNPRIVILEGED)
        server = [program("postgres"), "-F", "-D", folder / "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with running(*server, stop_signal=signal.SIGINT, **UNPRIVILEGED):
            wait_until_listening(port)
            address = ["--host=127.0.0.1", f"--port={port}", f"--username={USER}"]
            output_of(program("createdb"), *address, USER, env=os.environ | {"PGPASSWORD": PASSWORD})
            yield port


def url(port):
    return f"postgres://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/{USER}"
