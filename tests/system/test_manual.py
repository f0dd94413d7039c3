"""Runs the manual's shell examples, page by page, on a fresh sample shop."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """Runs a script as a reader would: with `standin` on the PATH, and the sample shop being served."""
    folder = tmp_path_factory.mktemp("manual")
    binaries = Path(os.environ.get("STANDIN_BIN", ROOT / "target/release")).resolve()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("STANDIN_", "DATABASE_"))}
    own = {"STANDIN_HOME": str(folder / "home"), "STANDIN_ENCODER": "none", "PATH": f"{binaries}:{os.environ['PATH']}"}
    place = {"cwd": folder, "env": inherited | own, "text": True}
    subprocess.run(["standin", "sample", "shop", "--products=100", "--shoppers=100"], check=True, **place)
    command = ["standin", "run", "shop", "--json", "--listen=127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **place) as service:
        try:
            url = next(line["url"] for line in map(json.loads, service.stdout) if "url" in line)
            strict = 'set -e; curl() { command curl --silent --fail-with-body "$@"; }\n'
            yield lambda script: subprocess.run(
                ["bash", "-c", strict + script.replace("127.0.0.1:8080", url)], check=False, **place
            )
        finally:
            service.terminate()
            subprocess.run(["standin", "db", "stop"], check=False, **place)


@pytest.mark.parametrize("page", ["api.md", "data.md", "models.md", "operations.md"])
def test_examples_run(reader, page):
    examples = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert reader(example).returncode == 0, example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
