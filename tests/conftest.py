import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
# One process serves gRPC in some tests and forks in others. No child uses gRPC.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"


@pytest.fixture(scope="session")
def shared():
    """Real data, scorers and test vectors, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture
def no_noise(monkeypatch):
    """So that a sum can be held to an exact oracle. The product has no such switch."""
    monkeypatch.setattr("pripro_common.crypto.noise.gaussian", lambda count, _: np.zeros(count))
