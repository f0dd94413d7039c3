"""Runs the manual's shell examples, page by page, on a fresh sample shop."""

import re
import subprocess

import pytest
from conftest import Shop
from processes import ROOT, serving

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """Runs a script as a reader would: with `standin` on the PATH, and the sample shop being served."""
    folder = tmp_path_factory.mktemp("manual")
    shop = Shop(folder)
    place = {"cwd": folder, "env": shop.env | {"STANDIN_ENCODER": "none"}}
    strict = 'set -e; curl() { command curl --silent --fail-with-body "$@"; }\n'
    shop.run("sample", folder / "shop", "--products=100", "--shoppers=100")
    try:
        with serving("standin", "run", "shop", **place) as url:
            yield lambda script: subprocess.run(
                ["bash", "-c", strict + script.replace("127.0.0.1:8080", url)], check=False, **place
            )
    finally:
        shop.run("db", "stop")


@pytest.mark.parametrize("page", ["api.md", "data.md", "models.md", "needs.md", "operations.md"])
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
