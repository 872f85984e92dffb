import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from starlette.testclient import TestClient

from pripro.ui.app import application
from pripro.ui.visit import Visit
from pripro_client.home import Home


@pytest.fixture
def visit(tmp_path):
    return Visit(Home(tmp_path / "home"), "http://127.0.0.1:8737")


@pytest.fixture
def client(visit):
    return TestClient(application(visit), visit.link)


@contextmanager
def _served(*options, **environment):
    command = sys.executable, "-m", "pripro", "device", "ui", "--port=0", *map(str, options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as server:
        try:
            yield next(line.strip() for line in server.stdout if line.startswith("http"))
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.fixture(scope="session")
def served():
    """Runs the real command, and gives its link."""
    return _served
