"""Runs a container's command and environment as a plain process, since the tests assume no container engine."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field

import requests
from processes import ROOT, free_port, output_of, running, wait_until


@dataclass
class Container:
    entrypoint: list = field(default_factory=list)
    args: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    user: str = "0"

    def but(self, args=None, env=None):
        return Container(self.entrypoint, args or self.args, self.env | (env or {}), self.user)

    def process(self, shop):
        """Its command and options. Only PATH is this machine's."""
        return [*self.entrypoint, *self.args], {"env": self.env | {"PATH": shop.env["PATH"]}, "cwd": "/"}

    def run(self, shop):
        command, options = self.process(shop)
        return output_of(*command, **options)

    @property
    def port(self):
        return int(self.env["STANDIN_LISTEN"].rpartition(":")[2])


def image(dockerfile, target=None):
    """What a Dockerfile's stage, by default its last, says about how to run."""
    stages = {}
    for line in (ROOT / dockerfile).read_text().splitlines():
        instruction, _, rest = line.partition(" ")
        match instruction:
            case "FROM":
                parent, _, name = rest.partition(" AS ")
                stage = stages[name] = stages.get(parent, Container()).but()
            case "ENV":
                stage.env.update([rest.split("=", 1)])
            case "ENTRYPOINT":
                stage.entrypoint = json.loads(rest)
            case "CMD":
                stage.args = json.loads(rest)
            case "USER":
                stage.user = rest
    return stages[target] if target else stage


@contextmanager
def serving(container, shop):
    """Yields the base URL. The service listens on a free loopback port in place of its own, and must stop cleanly."""
    address = f"127.0.0.1:{free_port()}"
    command, options = container.but(env={"STANDIN_LISTEN": address}).process(shop)
    with running(*command, **options) as service:
        wait_until("the service listens", lambda: requests.get(f"http://{address}/healthz").ok)
        yield f"http://{address}"
    assert service.returncode == 0
