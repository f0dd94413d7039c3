"""No request that schemathesis derives from /openapi.json gets a server error."""

import re

import postgres
import requests
from processes import output_of, tool

# Random ids alone would stop at a 404.
KNOWN_IDS = """
[[operations]]
include-method = "GET"
parameters = { id = "P00000001", product_id = "P00000002", user_id = "shopper-1" }
"""


def test_generated_requests_get_no_server_error(tiny_shop, tmp_path):
    # A database of its own, because the requests write and delete.
    with postgres.empty_postgres() as port:
        env = {"DATABASE_URL": postgres.url(port)}
        tiny_shop.run("import", tiny_shop.files, env=env)
        tiny_shop.run("train", "--encoder", "none", "--max-steps", 2, "--force", env=env)
        (tmp_path / "schemathesis.toml").write_text(KNOWN_IDS)
        with tiny_shop.serve(env=env) as url:
            options = ["--checks=not_a_server_error", "--phases=coverage,fuzzing", "--max-examples=25", "--seed=1"]
            output_of(tool("schemathesis"), "run", f"{url}/openapi.json", *options, cwd=tmp_path)
            metrics = requests.get(f"{url}/metrics").text
    assert re.search(r"^standin_top_score_count [1-9]", metrics, re.MULTILINE), "no request got as far as the model"
