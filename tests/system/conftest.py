"""Sample shops, shared by the tests that run the built binaries."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from processes import serving

BIN = Path(os.environ.get("STANDIN_BIN") or Path(__file__).parents[2] / "target/debug").resolve()


class Shop:
    """A private home with its own Postgres. `files` holds the sample's input."""

    def __init__(self, folder):
        self.home = folder / "home"
        self.files = folder / "sample"
        # A developer's own settings must not point a test at their database.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("STANDIN_", "PG", "DATABASE_URL"))}
        self.env = inherited | {"STANDIN_HOME": str(self.home), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

    def run(self, *args, env=None):
        """Runs `standin`, requires success, and returns the finished process with its output as text."""
        command, env = [BIN / "standin", *map(str, args)], self.env | (env or {})
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600, check=False)
        assert done.returncode == 0, f"standin {args} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def serve(self, *args, env=None):
        return serving(BIN / "standin", "serve", *map(str, args), env=self.env | (env or {}))


@pytest.fixture(scope="session")
def shop():
    # Not pytest's folder: a socket's path must be short, and under root Postgres runs as another user.
    with tempfile.TemporaryDirectory(prefix="standin-") as folder:
        os.chmod(folder, 0o755)
        shop = Shop(Path(folder))
        try:
            shop.run("sample", shop.files, "--products", 200, "--shoppers", 200)
            shop.run("import", shop.files)
            shop.run("train", "--encoder", "none")
            yield shop
        finally:
            shop.run("db", "stop")


@pytest.fixture
def tiny_shop(tmp_path):
    """The files of a shop that trains in seconds. Nothing is imported, so a test brings its own DATABASE_URL."""
    shop = Shop(tmp_path)
    shop.run("sample", shop.files, "--products", 40, "--shoppers", 10)
    return shop
