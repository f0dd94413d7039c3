"""Private Postgres servers, and the databases in them as `standin` and `psql` see them."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from process import Finished, run
from service import Service, listening


@dataclass(frozen=True)
class Postgres:
    standin: Path
    home: Path

    @property
    def pid(self) -> int:
        return int((self.home / "postgres/data/postmaster.pid").read_text().split()[0])

    def has(self, name: str) -> bool:
        return bool(Database(self, "postgres").sql(f"SELECT 1 FROM pg_database WHERE datname = '{name}'").output)

    def drop(self, name: str) -> None:
        Database(self, "postgres").sql(f'DROP DATABASE IF EXISTS "{name}" WITH (FORCE)')

    def copy(self, original: "Database", name: str) -> "Database":
        self.drop(name)
        Database(self, "postgres").sql(f'CREATE DATABASE "{name}" TEMPLATE "{original.name}" STRATEGY file_copy')
        return Database(self, name)

    def create(self, name: str) -> "Database":
        """An empty database with Standin's tables, in place of any of that name."""
        self.drop(name)
        Database(self, "postgres").sql(f'CREATE DATABASE "{name}"')
        database = Database(self, name)
        database.standin("db", "migrate")
        return database


@dataclass(frozen=True)
class Database:
    server: Postgres
    name: str

    @property
    def url(self) -> str:
        return f"postgres:///{self.name}?user=standin&host={quote(str(self.server.home / 'postgres'))}"

    def sql(self, script: str) -> Finished:
        return run("psql", "--no-psqlrc", "--quiet", "-At", "--set=ON_ERROR_STOP=1", self.url, stdin=script)

    def standin(self, *arguments: object) -> Finished:
        return run(self.server.standin, *arguments, "--json", env={"DATABASE_URL": self.url})

    def serve(self, *tasks: str) -> AbstractContextManager[Service]:
        """A fresh replica, once it has loaded the models of `tasks`."""
        command = [self.server.standin, "serve", "--database-url", self.url, "--listen"]
        return listening(command, lambda service: all(service.json("/readyz")[task] for task in tasks))


@contextmanager
def running(standin: Path, home: Path, programs: Path | None = None) -> Iterator[Postgres]:
    """Lets `standin` start the server. It takes the newest Postgres that it finds, in `programs` or elsewhere."""
    env = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"} if programs else {}
    try:
        run(standin, "db", "migrate", "--home", home, env=env)
        yield Postgres(standin, home)
    finally:
        run(standin, "db", "stop", "--home", home, env=env)
