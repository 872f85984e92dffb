"""The ray engine: Flower's own simulation runtime, with every known outside contact switched off."""

import logging
import os
import pickle
import site
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

from threadpoolctl import threadpool_limits

from pripro_client.app import client_app
from pripro_common.flower import Context, Grid, Message, ServerApp, content
from pripro_simulations.phone import Fleet, Phone
from pripro_simulations.signals import uninterrupted


def run(server: ServerApp, fleet: Fleet) -> None:
    stopped = threading.Event()
    flower_log = logging.getLogger("flwr")
    level = flower_log.level
    with _offline():
        import ray
        from flwr.simulation import run_simulation

        try:
            flower_log.setLevel(logging.ERROR)  # It warns that run_simulation is deprecated.
            with uninterrupted() as requests:  # A Ray that is half started leaves its agents behind.
                ray.init(address="local", include_dashboard=False, logging_level=logging.ERROR)
            if requests:
                raise KeyboardInterrupt
            client = client_app(partial(_open_phone, ray.put(fleet)))
            resources: Any = {"client_resources": {"num_cpus": 1, "num_gpus": 0.0}}
            count = len(fleet.phones)
            run_simulation(_stoppable(server, count, stopped), client, count, backend_config=resources)
        finally:
            stopped.set()
            with uninterrupted():
                ray.shutdown()
            flower_log.setLevel(level)


@contextmanager
def _offline() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        # Ray asks cloud metadata services at every start, even with statistics off, unless this file exists.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        settings = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),  # Packages there must not move with HOME.
            "FLWR_HOME": home,  # Flower writes a lasting id there.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, it keeps Ray on loopback.
            "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
        }
        with mock.patch.dict(os.environ, settings):
            yield


def _stoppable(server: ServerApp, nodes: int, stopped: threading.Event) -> ServerApp:
    """Flower starts the ServerApp's thread before the nodes exist, and leaves it polling after an interrupt."""
    app = ServerApp()

    @app.main()
    def main(grid: Grid, context: Context) -> None:
        def pull_unless_stopped(ids: Iterable[str], pull: Any = grid.pull_messages) -> Iterable[Message]:
            if stopped.is_set():
                raise SystemExit
            return list(pull(ids))

        while len(list(grid.get_node_ids())) < nodes and not stopped.is_set():
            time.sleep(0.01)
        with mock.patch.object(grid, "pull_messages", pull_unless_stopped):
            server(grid, context)

    return app


@contextmanager
def _open_phone(fleet: Any, context: Context) -> Iterator[Phone]:
    """Any actor may get a node's next message, so between messages its phone lives in the node's own state."""
    first = _fetch(fleet).phones[int(context.node_config["partition-id"])]
    saved: Any = context.state.get("pripro")
    phone = pickle.loads(saved["data"]) if saved else first
    yield phone
    context.state = content(pickle.dumps(phone))


@cache
def _fetch(fleet: Any) -> Fleet:
    import ray

    threadpool_limits(1)
    fetched: Fleet = ray.get(fleet)
    return fetched
