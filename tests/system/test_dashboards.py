"""The dashboards fit the types of Grafana's own SDK, which are generated from its schema."""

import enum
import json
import types
import typing
from importlib import import_module

import pytest
import yaml
from grafana_foundation_sdk.models import dashboard, prometheus
from processes import ROOT

GRAFANA = ROOT / "deploy/grafana"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in GRAFANA.glob("dashboards/*.json")}


def misfits(value, expected, path):
    """Yields each place where JSON departs from a type. The SDK's own decoder would let it pass."""
    origin, parameters = typing.get_origin(expected), typing.get_args(expected)
    if origin in (typing.Union, types.UnionType):
        yield from min((list(misfits(value, choice, path)) for choice in parameters), key=len)
    elif origin is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from misfits(item, parameters[0], f"{path}[{index}]")
    elif origin is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from misfits(item, parameters[1], f"{path}.{key}")
    elif hasattr(expected, "from_json") and isinstance(value, dict):
        fields = typing.get_type_hints(expected)
        # The SDK spells `gridPos` as `grid_pos`, and `type` as `type_val`.
        fields = {name.removesuffix("_val").replace("_", ""): hint for name, hint in fields.items()}
        decoded = expected.from_json(value).to_json()
        for key, item in value.items():
            if item is not None and key not in decoded:
                yield f"{path}.{key} is unknown"
            else:
                yield from misfits(item, fields[key.lower()], f"{path}.{key}")
    elif not is_one(value, expected):
        yield f"{path} is {value!r}, not {expected}"


def is_one(value, expected):
    if typing.get_origin(expected) is typing.Literal:
        return value in typing.get_args(expected)
    if isinstance(expected, enum.EnumMeta):
        return value in [member.value for member in expected]
    return expected is object or type(value) is expected or (type(value), expected) == (int, float)


def dashboard_misfits(board):
    yield from misfits(board | {"panels": []}, dashboard.Dashboard, "dashboard")
    for panel in board["panels"]:
        plugin, title = import_module(f"grafana_foundation_sdk.models.{panel['type']}"), panel["title"]
        yield from misfits(panel | {"targets": []}, dashboard.Panel, title)
        yield from misfits(panel["options"], plugin.Options, f"{title}.options")
        yield from misfits(panel["targets"], list[prometheus.Dataquery], f"{title}.targets")


@pytest.mark.parametrize("name", ["service", "quality"])
def test_a_dashboard_fits_the_sdk(name):
    assert list(dashboard_misfits(DASHBOARDS[name])) == []


@pytest.mark.parametrize("mistake", [{"titel": "a"}, {"gridPos": {"w": "6"}}, {"options": {"graphMode": "pie"}}])
def test_a_mistake_is_noticed(mistake):
    board = DASHBOARDS["service"]
    assert list(dashboard_misfits(board | {"panels": [board["panels"][0] | mistake]}))


def test_every_panel_reads_the_provisioned_source():
    [source] = yaml.safe_load((GRAFANA / "provisioning/datasources/prometheus.yml").read_text())["datasources"]
    assert {panel["datasource"]["uid"] for board in DASHBOARDS.values() for panel in board["panels"]} == {source["uid"]}
