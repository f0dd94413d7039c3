"""docker-compose.yml is valid, and its containers of ours do their jobs."""

import json
import os
import subprocess

import postgres
import pytest
import requests
from containers import image, serving
from processes import ROOT, bearer, output_of, tool, wait_until

SECRETS = {
    "POSTGRES_PASSWORD": postgres.PASSWORD,
    "STANDIN_WRITE_KEY": "write",
    "STANDIN_READ_KEY": "read",
    "GRAFANA_PASSWORD": "grafana",
}
MACHINE = {name: os.environ[name] for name in ("PATH", "HOME")}


def compose_command():
    has_plugin = subprocess.getstatusoutput("docker compose version")[0] == 0
    program = ["docker", "compose"] if has_plugin else [tool("docker-compose")]
    # A developer's own .env must not count.
    return [*program, "--file", ROOT / "docker-compose.yml", "--env-file", "/dev/null", "--profile", "*"]


@pytest.fixture(scope="module")
def services():
    settings = MACHINE | SECRETS | {"STANDIN_ENCODER": "none"}
    return json.loads(output_of(*compose_command(), "config", "--format", "json", env=settings))["services"]


def container(service, database_port):
    env = {name: value for name, value in service["environment"].items() if value is not None}
    env["DATABASE_URL"] = env["DATABASE_URL"].replace("@postgres:5432/", f"@127.0.0.1:{database_port}/")
    return image(service["build"]["dockerfile"], service["build"].get("target")).but(service.get("command"), env)


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    settings = MACHINE | SECRETS | {secret: ""}
    done = subprocess.run([*compose_command(), "config"], env=settings, capture_output=True, text=True, check=False)
    assert done.returncode != 0 and secret in done.stderr


def test_only_what_has_a_login_is_published_and_only_on_loopback(services):
    published = {name: port["host_ip"] for name, service in services.items() for port in service.get("ports", [])}
    assert published == {"service": "127.0.0.1", "grafana": "127.0.0.1"}


def test_our_images_do_not_run_as_root(services):
    builds = [service["build"] for service in services.values() if "build" in service]
    assert {image(build["dockerfile"], build.get("target")).user.split(":")[0] for build in builds} == {"65532"}


def test_the_mounted_settings_exist(services):
    mounts = [mount for name in ("prometheus", "grafana") for mount in services[name]["volumes"]]
    assert all((ROOT / mount["source"]).is_dir() for mount in mounts if mount["type"] == "bind")


def test_the_containers_migrate_import_train_and_serve(services, tiny_shop):
    assert services["postgres"]["environment"] == {
        "POSTGRES_USER": postgres.USER,
        "POSTGRES_DB": postgres.USER,
        "POSTGRES_PASSWORD": postgres.PASSWORD,
    }
    with postgres.empty_postgres() as port:
        ours = {name: container(service, port) for name, service in services.items() if "build" in service}
        assert ours.keys() == {"migrate", "service", "trainer", "trainer-gpu"}
        assert services["service"]["ports"][0]["target"] == ours["service"].port

        ours["migrate"].run(tiny_shop)
        with serving(ours["service"], tiny_shop) as url:
            assert requests.get(f"{url}/readyz").status_code == 503
            ours["trainer"].but(["import", tiny_shop.files]).run(tiny_shop)
            ours["trainer"].run(tiny_shop)
            wait_until("the service is ready", lambda: requests.get(f"{url}/readyz").ok)
            substitutes = f"{url}/substitutes/P00000001"
            assert requests.get(substitutes).status_code == 401
            assert requests.get(substitutes, headers=bearer("read")).json()["substitutes"]

        gpu = ours["trainer-gpu"]
        assert gpu.env["STANDIN_DEVICE"] == "cuda"
        assert "active" in gpu.but([*gpu.args, "substitutes"], {"STANDIN_DEVICE": "cpu"}).run(tiny_shop)
