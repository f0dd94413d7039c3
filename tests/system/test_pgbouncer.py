"""Everything works through PgBouncer in transaction mode, with the settings that docs/deploy.md gives."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import postgres
import pytest
import requests
from processes import UNPRIVILEGED, free_port, running, tool, wait_until

# Few connections, taken in turn, so that a client's next transaction seldom gets the same session.
SETTINGS = """
[databases]
* = host=127.0.0.1 port={database_port}

[pgbouncer]
pool_mode = transaction
max_prepared_statements = 200
default_pool_size = 3
min_pool_size = 3
server_round_robin = 1
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users
"""


@pytest.fixture
def pooled():
    """The environment that sends Standin through PgBouncer."""
    with postgres.empty_postgres() as database_port, postgres.server_folder() as folder:
        port = free_port()
        (folder / "users").write_text(f'"{postgres.USER}" "{postgres.PASSWORD}"\n')
        (folder / "settings").write_text(SETTINGS.format(database_port=database_port, port=port, folder=folder))
        # A copy, because the unprivileged user may not be able to reach root's cache.
        program = shutil.copy(tool("pgbouncer"), folder)
        with running(program, folder / "settings", stop_signal=signal.SIGQUIT, **UNPRIVILEGED):
            postgres.wait_until_listening(port)
            yield {"DATABASE_URL": postgres.url(port)}


def test_migrating_importing_training_and_serving(tiny_shop, pooled):
    with ThreadPoolExecutor(3) as replicas:
        list(replicas.map(lambda _: tiny_shop.run("db", "migrate", env=pooled), range(3)))
    tiny_shop.run("import", tiny_shop.files, env=pooled)
    with tiny_shop.serve(env=pooled) as writer, tiny_shop.serve(env=pooled) as follower:
        tiny_shop.run("train", "--encoder", "none", "--max-steps", 2, "--force", env=pooled)
        wait_until("the model is served", lambda: requests.get(f"{follower}/readyz").ok)

        def post_product(number):
            reply = requests.post(f"{writer}/products", json=[{"product_id": f"new-{number}", "title": "Barn Eggs"}])
            assert reply.ok, reply.text
            return f"{follower}/substitutes/new-{number}"

        with ThreadPoolExecutor(6) as clients:
            posted = list(clients.map(post_product, range(30)))
        wait_until("the other replica has every write", lambda: all(requests.get(url).ok for url in posted))
        assert requests.delete(f"{writer}/users/shopper-1").ok
    tiny_shop.run("models", "prune", env=pooled)
