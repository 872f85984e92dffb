"""Promise 7: nothing contacts a host that its user did not name. And one seed gives one model on both engines."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Every Python process of the run, Ray's too, logs where it would connect, and is refused anything but loopback.
WATCH = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments[:1]
        host = address[0] if isinstance(address, tuple) else None
        if host not in (None, "", "localhost", "::1", os.uname().nodename) and not host.startswith("127."):
            with open(os.environ["CONTACTS"], "a") as log:
                print(host, file=log)
            raise OSError("no network")
sys.addaudithook(watch)
"""
EXAMPLE = Path(__file__).parents[2] / "examples/peak_hour.py"


def simulate(folder, engine):
    (folder / "home").mkdir(parents=True)
    (folder / "sitecustomize.py").write_text(WATCH)
    (folder / "contacts").touch()
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(folder), *sys.path]),
        "CONTACTS": str(folder / "contacts"),
        "HOME": str(folder / "home"),
        "FLWR_TELEMETRY_ENABLED": "1",
    }
    options = f"--clients 24 --rounds 2 --seed 4 --availability 0.9 --engine {engine} --plugin {EXAMPLE}".split()
    command = [sys.executable, "-m", "pripro", "simulate", *options, "--out", folder / "run"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert (folder / "contacts").read_text() == ""
    assert not (folder / "home/.flwr").exists()
    return {path.name: path.read_bytes() for path in (folder / "run/model").iterdir()}


@pytest.fixture(scope="module")
def local_model(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("local"), "local")


def test_the_local_engine_contacts_nobody(local_model):
    assert "goal.safetensors" in local_model


def test_ray_contacts_nobody_and_gives_the_same_model(tmp_path, local_model):
    pytest.importorskip("ray")
    assert simulate(tmp_path, "ray") == local_model


@pytest.mark.parametrize("first", ["", "import flwr.supercore.telemetry;"])
def test_flowers_telemetry_is_off_whoever_imports_it_first(first):
    check = f"{first}import pripro_common.flower as f; print(f.telemetry.FLWR_TELEMETRY_ENABLED)"
    environment = os.environ | {"FLWR_TELEMETRY_ENABLED": "1"}
    assert subprocess.check_output([sys.executable, "-c", check], env=environment, text=True) == "0\n"
