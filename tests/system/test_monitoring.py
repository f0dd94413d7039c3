"""Prometheus's settings and rules hold, and it has data for every panel and alert."""

import json
import math
import re
import shutil
import time

import pytest
import requests
import yaml
from processes import ROOT, bearer, free_port, output_of, running, tool, wait_until

SETTINGS = ROOT / "deploy/prometheus"
KEYS = {"STANDIN_READ_KEY": "read", "STANDIN_WRITE_KEY": "write"}
RULES = [rule for group in yaml.safe_load((SETTINGS / "alerts.yml").read_text())["groups"] for rule in group["rules"]]
PANELS = [
    panel
    for path in sorted(ROOT.glob("deploy/grafana/dashboards/*.json"))
    for panel in json.loads(path.read_text())["panels"]
]


def send_traffic(url):
    with requests.Session() as client:
        client.headers.update(bearer("write"))
        for query in ("P00000001", "P00000002?k=1000", "P00000003?max_price=0.001", "absent"):
            client.get(f"{url}/substitutes/{query}")
        client.get(f"{url}/recommendations/shopper-1").raise_for_status()
        feedback = [{"product_id": "P00000001", "substitute_id": "P00000002", "accepted": True}]
        client.post(f"{url}/feedback", json=feedback).raise_for_status()


def write_local_settings(folder, service_url):
    """The shipped settings, but for the service's address, the key's path and the pace."""
    settings = yaml.safe_load((SETTINGS / "prometheus.yml").read_text())
    settings["global"] = {"scrape_interval": "250ms", "evaluation_interval": "1s"}
    [job] = settings["scrape_configs"]
    job["static_configs"] = [{"targets": [service_url.removeprefix("http://")]}]
    job["authorization"]["credentials_file"] = "read_key"
    (folder / "read_key").write_text(KEYS["STANDIN_READ_KEY"])
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    shutil.copy(SETTINGS / "alerts.yml", folder)


def values(prometheus, query):
    reply = requests.get(f"{prometheus}/query", params={"query": query.replace("$__rate_interval", "1m")})
    assert reply.ok, reply.text
    return [float(series["value"][1]) for series in reply.json()["data"]["result"]]


@pytest.fixture(scope="module")
def prometheus(shop, tmp_path_factory):
    """The API of a Prometheus that has scraped the service under traffic."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    api = f"http://{address}/api/v1"
    with shop.serve(env=KEYS) as url:
        write_local_settings(folder, url)
        with running(tool("prometheus"), *flags, cwd=folder):
            wait_until("Prometheus is ready", lambda: requests.get(f"http://{address}/-/ready").ok)
            wait_until("Prometheus scrapes the service", lambda: values(api, "up") == [1])
            for _ in range(8):
                send_traffic(url)
                time.sleep(0.25)
            yield api


def test_every_panel_has_data(prometheus):
    queries = [(panel["title"], target["expr"]) for panel in PANELS for target in panel["targets"]]
    assert queries
    assert [title for title, query in queries if not any(map(math.isfinite, values(prometheus, query)))] == []


def test_every_alert_reads_metrics_that_exist(prometheus):
    names = {name for rule in RULES for name in re.findall(r"standin_\w+", rule["expr"])}
    routes = {route for rule in RULES for route in re.findall(r'route="[^"]+"', rule["expr"])}
    selectors = [*names, *(f"standin_requests_total{{{route}}}" for route in routes)]
    assert [selector for selector in selectors if not values(prometheus, selector)] == []


def test_prometheus_evaluates_the_alerts_and_none_fires(prometheus):
    groups = requests.get(f"{prometheus}/rules").json()["data"]["groups"]
    loaded = [rule for group in groups for rule in group["rules"]]
    assert len(loaded) == len(RULES)
    assert [rule["name"] for rule in loaded if rule["health"] != "ok" or rule["state"] == "firing"] == []


def test_the_shipped_settings_are_valid():
    output_of(tool("promtool"), "check", "config", "--syntax-only", SETTINGS / "prometheus.yml")


def test_every_alert_fires_on_its_fault():
    tests = SETTINGS / "alerts.test.yml"
    assert set(re.findall(r'alertname="(\w+)"', tests.read_text())) == {rule["alert"] for rule in RULES}
    output_of(tool("promtool"), "test", "rules", tests)
