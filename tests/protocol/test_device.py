"""Promises 1 and 6: only a masked upload leaves a device, and only validated data enters."""

import pickle
from contextlib import nullcontext

import numpy as np
import pytest
from flwr.app import Metadata
from msgspec.structs import replace
from scipy import stats

from pripro_client.app import client_app
from pripro_common.errors import PeerError
from pripro_common.flower import Context, Message, RecordDict, content, payload
from pripro_common.messages import Announcement, Signed, Upload, decode, encode
from pripro_common.model_folder import model_bytes
from support import Echo, World

VECTORS = [[0.5, 0.25]] * 3


def masked(upload):
    return np.frombuffer(decode(decode(upload, Signed).body, Upload).masked, "<u4")


def through_flower(device, announcement):
    message = Message(content=content(announcement), metadata=Metadata(1, "1", 1, 2, "", "", 2e9, 60.0, "train"))
    return client_app(lambda _: nullcontext(device))(message, Context(1, 2, {}, RecordDict(), {}))


def test_an_upload_is_uniform_and_of_one_size_whatever_the_data():
    world = World([np.zeros(5000), np.full(5000, 9.0), np.full(5000, np.nan)])
    first, second = world.uploads(0), world.uploads(1)

    assert len({len(upload) for upload in first}) == 1
    for words in (*map(masked, first), masked(first[0]) - masked(second[0]), masked(first[0]) - masked(first[2])):
        assert stats.kstest(words / 2**32, "uniform").pvalue > 1e-9


def test_a_reply_holds_the_upload_and_nothing_else():
    world = World(VECTORS)
    reply = through_flower(world.devices[0], world.rsp.open(world.rounds[0]))

    assert {name: list(record) for name, record in reply.content.items()} == {"pripro": ["data"]}
    assert Upload.__struct_fields__ == ("round", "credential", "masked", "sealed_seed", "triples")
    assert len(masked(payload(reply))) == 2


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: np.array([np.inf, 0]), lambda: np.zeros(3), lambda: None])
def test_a_task_that_fails_on_someones_data_sends_zeros(no_noise, monkeypatch, fault):
    world = World(VECTORS)
    monkeypatch.setattr(Echo, "vector", lambda *_: fault())

    assert world.close(world.uploads()).counted == 3
    assert world.total().tolist() == [0, 0]


def test_no_error_text_leaves_a_device(monkeypatch):
    world = World(VECTORS)
    announcement = world.rsp.open(world.rounds[0])
    declined = through_flower(world.devices[0], b"not an announcement")
    monkeypatch.setattr(world.devices[0].ledger, "charge", lambda *_: int("walked 12345 steps"))
    crashed = through_flower(world.devices[0], announcement)

    for reply in (declined, crashed):
        assert (reply.has_content(), reply.error.code, reply.error.reason) == (False, 0, None)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda path: pickle.dumps(Payload(path)), "not in safetensors form"),
        (lambda _: model_bytes({"mean": np.zeros(2, np.float32)})[:-1], "cut short"),
        (lambda _: model_bytes({"mean": np.float32([0, np.nan])}), "not finite"),
        (lambda _: model_bytes({"mean": np.zeros(3, np.float32)}), r"not float32 \(2,\)"),
        (lambda _: model_bytes({"mean": np.zeros(2, np.int32)}), "not float32"),
        (lambda _: model_bytes({"other": np.zeros(2, np.float32)}), "holds"),
    ],
)
def test_a_download_is_validated_data_and_never_runs(tmp_path, model, cause):
    world = World(VECTORS)
    honest = decode(world.rsp.open(world.rounds[0]), Announcement)

    with pytest.raises(PeerError, match=cause):
        world.devices[0].answer(encode(replace(honest, model=model(tmp_path / "ran"))))
    assert not (tmp_path / "ran").exists()
    assert world.devices[0].ledger.spent() == 0


def test_a_mask_does_not_follow_from_anything_public():
    world = World(VECTORS)
    first, second = (world.devices[0].upload(world.rounds[0], np.zeros(2, np.int64)) for _ in range(2))
    assert (masked(first) != masked(second)).all()
