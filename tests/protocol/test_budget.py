"""Promises 2 and 3: the whole season is within ε, and the device itself sees to it."""

import os
import subprocess
import sys
from dataclasses import replace as with_fields
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from opacus.accountants import PRVAccountant

from pripro_client.ledger import DiskLedger, LedgerFile, MemoryLedger
from pripro_common import accounting
from pripro_common.errors import BudgetError, PeerError
from pripro_common.messages import Announcement, decode, encode
from pripro_common.plan import Plan
from pripro_common.study import Study
from support import REGISTRY, World, echo_plan

VECTORS = [[0.5, 0.5]] * 3


@pytest.fixture(params=["memory", "disk"])
def ledger(request, tmp_path):
    return MemoryLedger(4, 1e-5) if request.param == "memory" else DiskLedger(LedgerFile(tmp_path / "ledger"), 4, 1e-5)


def two_tasks(epsilon=4.0, share=3.0, rounds=30):
    tasks = {"second": {"rounds": 2}, "echo": {"share": share, "rounds": rounds}}
    return Plan(Study(epsilon=epsilon, tasks=tasks), REGISTRY)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("epsilon", [1.0, 4.0])
def test_all_tasks_together_cost_epsilon_by_an_independent_accountant(epsilon):
    oracle = PRVAccountant()
    for round in two_tasks(epsilon).rounds(season=1):
        oracle.step(noise_multiplier=round.noise_scale / 16384, sample_rate=1)
    plan = two_tasks(epsilon)
    assert sum(stage.rounds * stage.check_failure for stage in plan.stages.values()) <= 0.1e-5  # The rest of δ.
    # The oracle's answer is an upper bound, about eps_error above the truth.
    assert oracle.get_epsilon(0.9e-5, eps_error=0.01) == pytest.approx(epsilon + 0.01, abs=0.005)


@given(st.floats(0.5, 100), st.floats(0.05, 20), st.integers(1, 60))
def test_a_whole_plan_fits_the_ledger_and_leaves_little(epsilon, share, rounds):
    ledger = MemoryLedger(epsilon, 1e-5)
    for round in two_tasks(epsilon, share, rounds).rounds(season=1):
        ledger.charge(round, b"upload")
    assert 0.998 * epsilon <= ledger.spent() <= epsilon


def test_the_ledger_refuses_past_its_budget_whichever_study_asks(ledger):
    for round in two_tasks().rounds(season=1):
        ledger.charge(round, b"upload")
    with pytest.raises(BudgetError, match="past ε = 4"):
        ledger.charge(next(echo_plan(rounds=100).rounds(season=1)), b"upload")
    assert ledger.spent() <= 4


def test_each_season_has_a_budget_and_they_compose(ledger):
    for season in range(1, 5):
        for round in echo_plan().rounds(season):
            ledger.charge(round, b"upload")
    assert ledger.spent(since=echo_plan().season_start(4)) == pytest.approx(4, abs=0.001)
    assert ledger.spent() == pytest.approx(9.1, abs=0.1)


def test_another_studys_calendar_brings_no_fresh_budget(ledger):
    for round in echo_plan().rounds(season=1):
        ledger.charge(round, b"upload")
    a_month_later = echo_plan(start=datetime(1970, 2, 1, tzinfo=UTC))
    with pytest.raises(BudgetError):
        ledger.charge(next(a_month_later.rounds(season=1)), b"upload")


def test_a_retry_resends_the_same_bytes_at_no_cost(ledger):
    world = World(VECTORS)
    device = with_fields(world.devices[0], ledger=ledger)
    first = world.rsp.open(world.rounds[0])

    assert device.answer(first) == device.answer(first)
    assert ledger.spent() == accounting.epsilon_of(world.rounds[:1], 1e-5) > 0

    device.answer(world.rsp.open(world.rounds[1]))
    with pytest.raises(BudgetError, match="answered before"):
        device.answer(first)


def test_the_owners_ledger_binds_a_study_that_asks_for_more():
    world = World(VECTORS, echo_plan(2, rounds=1, epsilon=8.0))
    device = with_fields(world.devices[0], ledger=MemoryLedger(4, 1e-5))
    with pytest.raises(BudgetError):
        device.answer(world.rsp.open(world.rounds[0]))


@pytest.mark.parametrize(
    "change",
    [
        {"noise_scale": 1},
        {"number": 4},
        {"season": 2},
        {"study": bytes(32)},
        {"task": "x"},
        {"length": 1},
        {"opens": 10**9},
    ],
)
def test_a_device_refuses_terms_that_the_study_does_not_plan(change):
    world = World(VECTORS)
    honest = decode(world.rsp.open(world.rounds[0]), Announcement)
    with pytest.raises(PeerError, match="not one that the study plans"):
        world.devices[0].answer(encode(replace(honest, round=replace(honest.round, **change))))
    assert world.devices[0].ledger.spent() == 0


def test_a_device_refuses_a_swapped_study():
    with pytest.raises(PeerError, match="invitation"):
        with_fields(World(VECTORS).devices[0], plan=echo_plan(2, epsilon=50.0))


def test_the_charge_is_on_disk_before_the_upload_can_be_sent(tmp_path):
    dies_on_sending = """
import dataclasses, os, pathlib, sys
from support import World
from pripro_client.ledger import DiskLedger, LedgerFile
world = World([[0.5, 0.5]] * 3)
device = dataclasses.replace(world.devices[0], ledger=DiskLedger(LedgerFile(pathlib.Path(sys.argv[1])), 4, 1e-5))
os.write(1, device.answer(world.rsp.open(world.rounds[0])))
os._exit(0)
"""
    path, round = tmp_path / "ledger", next(echo_plan(2).rounds(season=1))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    sent = subprocess.check_output([sys.executable, "-c", dies_on_sending, path], env=environment)

    restarted = DiskLedger(LedgerFile(path), 4, 1e-5)
    assert restarted.spent() == accounting.epsilon_of([round], 1e-5)
    assert restarted.charge(round, b"something new") == sent
    assert path.stat().st_mode & 0o077 == 0
