"""The manifests build and fit Kubernetes's schema, and their containers do their jobs."""

import kubernetes_validate
import postgres
import pytest
import requests
import yaml
from containers import image, serving
from processes import ROOT, bearer, output_of, tool, wait_until

SCHEMA_VERSION = "1.33"
IMAGES = {
    "standin-service": image("deploy/docker/service.Dockerfile"),
    "standin-trainer-gpu": image("deploy/docker/trainer.Dockerfile", "gpu"),
}


@pytest.fixture(scope="module")
def manifests():
    built = output_of(tool("kustomize"), "build", ROOT / "deploy/kubernetes")
    return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(built)}


def service_pod(manifests):
    return manifests["Deployment"]["spec"]["template"]


def training_pod(manifests):
    return manifests["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]


def container(spec, secret):
    env = {}
    for variable in spec["env"]:
        reference = variable.get("valueFrom", {}).get("secretKeyRef")
        if not reference:
            env[variable["name"]] = variable["value"]
        elif reference["key"] in secret or not reference.get("optional"):
            env[variable["name"]] = secret[reference["key"]]
    return IMAGES[spec["image"]].but(spec["args"], env)


def test_every_manifest_fits_the_schema(manifests):
    for manifest in manifests.values():
        kubernetes_validate.validate(manifest, SCHEMA_VERSION, strict=True)


def test_selectors_take_the_replicas_and_not_a_training(manifests):
    budget = manifests["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"]
    for selector in (budget, manifests["Service"]["spec"]["selector"]):
        assert selector.items() <= service_pod(manifests)["metadata"]["labels"].items()
        assert not selector.items() <= training_pod(manifests)["metadata"]["labels"].items()
    scaled = manifests["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]
    assert scaled["name"] == manifests[scaled["kind"]]["metadata"]["name"]


def test_a_replica_lives_at_once_and_is_ready_after_a_training(manifests, tiny_shop):
    [migrate_spec] = service_pod(manifests)["spec"]["initContainers"]
    [service_spec] = service_pod(manifests)["spec"]["containers"]
    [train_spec] = training_pod(manifests)["spec"]["containers"]
    with postgres.empty_postgres() as port:
        secret = {"DATABASE_URL": postgres.url(port), "STANDIN_WRITE_KEY": "write", "STANDIN_READ_KEY": "read"}
        migrate, service, train = (container(spec, secret) for spec in (migrate_spec, service_spec, train_spec))
        assert service_spec["ports"] == [{"name": "http", "containerPort": service.port}]
        assert train.env["STANDIN_DEVICE"] == "cuda"
        assert train.env["HF_HOME"] in [mount["mountPath"] for mount in train_spec["volumeMounts"]]

        migrate.run(tiny_shop)
        with serving(service, tiny_shop) as url:

            def passes(probe):
                return requests.get(url + service_spec[probe]["httpGet"]["path"]).ok

            assert passes("startupProbe") and passes("livenessProbe") and not passes("readinessProbe")
            tiny_shop.run("import", tiny_shop.files, env=secret)
            train.but(env={"STANDIN_DEVICE": "cpu", "STANDIN_ENCODER": "none"}).run(tiny_shop)
            wait_until("the replica is ready", lambda: passes("readinessProbe"))
            substitutes = f"{url}/substitutes/P00000001"
            assert requests.get(substitutes).status_code == 401
            assert requests.get(substitutes, headers=bearer("read")).json()["substitutes"]
