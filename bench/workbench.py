"""What the benchmarks share: their options, and a work folder that keeps inputs and databases between runs."""

import os
import shutil
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import postgres
import smoke_data
from postgres import Database
from process import Finished, run, thread_limit

TARGET = Path(__file__).resolve().parents[1] / "target"
SMOKE_STEPS = 5
TASKS = ("substitutes", "links")
# For sample shops. Serving costs the same however long a network trained.
SAMPLE_FLAGS, SAMPLE_STEPS = ("--encoder=none", "--force"), 100


def absolute(path: str) -> Path:
    return Path(path).resolve()


def options_parser(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--bin", type=absolute, default=TARGET / "release", help="the folder of the binaries")
    parser.add_argument("--work", type=absolute, default=TARGET / "bench", help="keeps inputs and databases")
    parser.add_argument("--threads", type=int, help="for us and the peers alike [default: all cores; --smoke: 1]")
    parser.add_argument("--retrain", action="store_true", help="train the served models again, and do not reuse them")
    parser.add_argument("--smoke", action="store_true", help="tiny sizes, to check the benchmark itself")
    return parser


class Workbench(ExitStack):
    """Whatever is started through `enter_context` stops with it."""

    def __init__(self, options: Namespace) -> None:
        super().__init__()
        self.options = options
        self.work: Path = options.work / "smoke" if options.smoke else options.work
        self.work.mkdir(parents=True, exist_ok=True)
        self.standin: Path = options.bin / "standin"
        self.threads: int = options.threads or self.size(len(os.sched_getaffinity(0)), smoke=1)
        # The caller's own database, keys and settings must not reach the programs under test.
        for name in [name for name in os.environ if name.startswith(("STANDIN_", "PG", "DATABASE_URL"))]:
            del os.environ[name]
        os.environ.update(thread_limit(self.threads), CUDA_VISIBLE_DEVICES="")
        signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
        self.postgres = self.enter_context(postgres.running(self.standin, self.work / "home"))

    def size(self, full: int, smoke: int) -> int:
        return smoke if self.options.smoke else full

    def kept(self, name: str, write: Callable[[Path], object]) -> Path:
        """A file or folder that is written once. An interrupted one is not mistaken for it."""
        path, unfinished = self.work / name, self.work / "unfinished" / name
        if not path.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.parent.mkdir(parents=True, exist_ok=True)
            write(unfinished)
            unfinished.rename(path)
        return path

    def sample(self, products: int, shoppers: int) -> Path:
        sizes = [f"--products={products}", f"--shoppers={shoppers}"]
        return self.kept(f"sample-{products}-{shoppers}", lambda folder: run(self.standin, "sample", folder, *sizes))

    def data(self, name: str) -> Path:
        if not self.options.smoke:
            return Path(self.options.shared, "data", name)
        write = smoke_data.write_graph if name == "amazon-beauty" else smoke_data.write_orders
        sample = self.sample(200, 100)
        return self.kept(name, lambda folder: write(sample, folder))

    def imported(self, name: str, *paths: Path) -> Database:
        """The database `name`, which holds these files."""
        database = Database(self.postgres, name) if self.postgres.has(name) else self.postgres.create(name)
        # An import is one transaction, so a database with a product has it all.
        if not database.sql("SELECT 1 FROM products LIMIT 1").output:
            database.standin("import", *paths)
            database.sql("VACUUM ANALYZE; CHECKPOINT")
        return database

    @contextmanager
    def kept_titles(self, database: Database, catalog: str) -> Iterator[bool]:
        """Copies `encodings` between the databases of one catalog. Yields False if the block has to encode them."""
        file = self.work / f"{catalog}.encodings"
        if file.exists():
            database.sql(f"TRUNCATE encodings;\n\\copy encodings FROM '{file}' (FORMAT binary)")
        yield file.exists()
        self.kept(file.name, lambda new: database.sql(f"\\copy encodings TO '{new}' (FORMAT binary)"))

    def train(self, database: Database, task: str, *flags: str, max_steps: int | None = None) -> Finished:
        """Trains as if for the first time, so that no run depends on an earlier one's model."""
        database.sql(f"DELETE FROM active_models WHERE task = '{task}'; DELETE FROM models WHERE task = '{task}'")
        steps = SMOKE_STEPS if self.options.smoke else max_steps
        return database.standin("train", task, *flags, *([f"--max-steps={steps}"] if steps else []))

    def ensure_model(self, database: Database, task: str, *flags: str, max_steps: int | None = None) -> Finished | None:
        """Gives the training, if one was needed."""
        is_kept = database.sql(f"SELECT 1 FROM active_models WHERE task = '{task}'").output
        return None if is_kept and not self.options.retrain else self.train(database, task, *flags, max_steps=max_steps)

    def trained_sample(self, products: int) -> Database:
        database = self.imported(f"sample-{products}", self.sample(products, products // 2))
        for task in TASKS:
            self.ensure_model(database, task, *SAMPLE_FLAGS, max_steps=SAMPLE_STEPS)
        return database
