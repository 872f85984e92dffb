import json

import numpy as np
import pytest

from pripro_common.errors import InputError
from pripro_common.model_folder import Published, model_bytes
from support import REGISTRY, echo_plan

MEAN = np.arange(8, dtype=np.float32)


@pytest.fixture
def folder(tmp_path):
    plan = echo_plan()
    Published(plan.study, {"echo": plan.stages["echo"].task}, {"echo": {"mean": MEAN}}, ["x"]).save(tmp_path / "model")
    return tmp_path / "model"


def test_it_loads_what_was_saved_from_the_folder_or_its_run(folder):
    for path in (folder, folder.parent):
        loaded = Published.load(path, REGISTRY)
        assert (loaded.models["echo"]["mean"].tolist(), loaded.labels) == (MEAN.tolist(), ["x"])


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("echo.safetensors", lambda data: data[:-3], "cut short"),
        ("echo.safetensors", lambda _: model_bytes({"mean": MEAN[:4]}), r"not float32 \(8,\)"),
        ("echo.safetensors", lambda _: model_bytes({"mean": MEAN + np.inf}), "not finite"),
        ("echo.safetensors", lambda _: model_bytes({"mean": MEAN + 1}), "changed or damaged"),
        ("echo.safetensors", None, "not a whole model folder.*echo.safetensors"),
        ("manifest.json", None, "not a whole model folder.*manifest.json"),
        ("manifest.json", lambda data: data[:-20], "manifest.json is damaged"),
        ("manifest.json", lambda _: json.dumps({"format": 99}).encode(), "format 99.*upgrade"),
    ],
)
def test_a_damaged_folder_is_refused_with_the_cause(folder, name, spoil, cause):
    path = folder / name
    path.write_bytes(spoil(path.read_bytes())) if spoil else path.unlink()
    with pytest.raises(InputError, match=cause):
        Published.load(folder, REGISTRY)
