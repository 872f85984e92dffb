import numpy as np
import pytest

from pripro_common.crypto.masking import CLIP
from pripro_common.length_check import triples
from pripro_common.settings import SettingError
from pripro_simulations.attacks.contract import longest
from pripro_simulations.defences.contract import Defence
from pripro_simulations.defences.protection import UNDEFENDED, Protection
from pripro_simulations.defences.rivals import FedAvg, Krum, Median, TrimmedMean
from support import World, echo_plan

UPLOADS = [[0.1, 0.4], [0.2, 0.3], [0.3, 0.25], [0.8, 0.1], [40, -40]]


def published(protection, task="echo"):
    world = World(np.zeros((5, 1)), echo_plan(2, task=task), protection=protection)
    return world.close(world.forged(np.multiply(UPLOADS, CLIP))).model["mean"]


@pytest.mark.parametrize(
    ("rival", "expected"),
    [(FedAvg, [8.28, -7.79]), (Median, [0.3, 0.25]), (TrimmedMean, [1.3 / 3, 0.65 / 3]), (Krum, [0.2, 0.3])],
)
def test_rivals_give_what_they_do_by_hand_and_say_no_privacy(rival, expected):
    protection = Protection(rival=rival, liars=1)
    np.testing.assert_allclose(published(protection), expected, atol=1e-3)
    assert "No privacy" in protection.labels[0]
    assert "no privacy" in protection.name


def test_a_rival_makes_a_table_from_each_persons_products():
    expected = np.mean([np.outer(each, each) for each in UPLOADS], axis=0)
    np.testing.assert_allclose(published(Protection(rival=FedAvg), "products"), expected, atol=0.01)


def test_the_check_and_the_noise_switch_off_one_by_one():
    np.testing.assert_allclose(published(Protection(frozenset({"noise"}))), [0.35, 0.2625], atol=1e-3)
    np.testing.assert_allclose(published(Protection(frozenset({"noise", "check"}))), [8.28, -7.79], atol=1e-3)
    assert abs(published(Protection(UNDEFENDED)) - [8.28, -7.79]).max() > 1e-3


def test_a_researchers_defence_adds_to_the_rules():
    class DropFirst(Defence):
        name = "drop-first"

        def weigh(self, round, weights):
            return weights | {next(iter(weights)): 0, b"a stranger": 16}

    mean = published(Protection(frozenset({"noise"}), defence=DropFirst))
    np.testing.assert_allclose(mean, np.mean(UPLOADS[1:4], axis=0), atol=1e-3)


@pytest.mark.parametrize("task", ["echo", "products"])
def test_liars_know_how_long_an_upload_can_be(task):
    """Else an attack on the defended system would be weaker than it could be."""
    rows = np.random.default_rng(0).normal(size=(200, 300))
    rows *= CLIP / np.linalg.norm(rows, axis=1, keepdims=True)
    counted = []
    for stretch in (1, 1.15):
        world = World(np.zeros((200, 1)), echo_plan(300, task=task), seed=0)
        length = longest(triples.columns(world.rounds[0]), 1e-9, risk=0.01)
        counted.append(world.close(world.forged(rows * length * stretch)).counted)
    assert counted[0] >= 190
    assert counted[1] < 100


def test_a_table_without_noise_is_that_of_federated_averaging():
    rows = np.random.default_rng(0).uniform(-0.3, 0.3, (5, 8))
    worlds = (
        World(rows, echo_plan(task="products"), protection=each)
        for each in (Protection(frozenset({"noise"})), Protection(rival=FedAvg))
    )
    ours, plain = (world.close(world.uploads()).model["mean"] for world in worlds)
    np.testing.assert_allclose(ours, plain, atol=1e-5)


def test_a_study_whose_delta_the_noise_cannot_keep_is_not_deployable():
    echo_plan(rounds=1, epsilon=8).check_deployable()
    for epsilon in (30, 100):
        with pytest.raises(SettingError, match="tails end too soon"):
            echo_plan(rounds=1, epsilon=epsilon).check_deployable()
