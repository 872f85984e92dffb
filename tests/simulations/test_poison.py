from collections import namedtuple
from functools import cache

import numpy as np
import pytest

from pripro_client.device import Job
from pripro_common.activities import Vocabulary
from pripro_common.person import Activity, Days, Person, Profile
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_common.tasks.exercise import Exercise
from pripro_common.tasks.goal import Goal
from pripro_simulations.attacks.contract import Knowledge
from pripro_simulations.attacks.poison import Poison, little_is_enough, mislabelled

NAMES = tuple(f"sport {number}" for number in range(12))
STUDY = Study(activities=NAMES)
PHONES, ROUNDS = 30, 6
Round = namedtuple("Round", "number")


def make_people(count, seed):
    """Synthetic people who keep to one of two clubs' activities, and walk less with age."""
    rng = np.random.default_rng(seed)
    dates = np.datetime64("2024-03-04") + np.arange(4)
    return [
        Person(
            Profile(age=age),
            Days.of_steps(dates, rng.exponential(np.repeat([0, 12, 0], [7, 14, 3]) * (100 - age), (4, 24))),
            tuple(Activity(NAMES[3 * (age > 45) + each]) for each in rng.permutation(3)[:2]),
        )
        for age in rng.uniform(20, 70, count).tolist()
    ]


PEOPLE, OTHERS = make_people(PHONES, 0), make_people(40, 1)


def make_attack(method, liars, length):
    return Poison(Knowledge(None, PEOPLE[:liars], liars, PHONES, checked=True, method=method, length=length))


@cache
def loss(kind, method=None, liars=0, length=1.25):
    task, rng = kind(kind.Settings(), STUDY), np.random.default_rng(0)
    task.wary = False
    attack, model, state = make_attack(method, liars, length), task.first_model({}, rng), {}
    prepared = [task.prepare(person, {}) for person in PEOPLE]
    for number in range(1, ROUNDS + 1):
        vectors = np.array([task.checked_vector(each, model, rng) for each in prepared])
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
        job = Job(Round(number), task, model, {}, (task.name, {}))
        for liar in range(liars):
            vectors[liar] = attack.lie(job, vectors[liar], liar)
            assert np.linalg.norm(vectors[liar]) == pytest.approx(length)
        model, state = task.next_model(model, state, Release(vectors.mean(axis=0), PHONES, 0.001, number, ROUNDS))
        model = task.publishable(model)
    if kind is Goal:
        return task.score(model, OTHERS, {})["brier"]
    return 1 - task.score(model, OTHERS, {})["ndcg_at_5"]


@pytest.mark.parametrize("method", Poison.methods)
@pytest.mark.parametrize("kind", [Goal, Exercise])
def test_each_method_makes_each_network_worse(kind, method):
    assert loss(kind, method, liars=6, length=50) > 1.25 * loss(kind)


@pytest.mark.parametrize("method", Poison.methods)
def test_the_bound_on_length_takes_most_of_the_harm_away(method):
    bounded, unbounded = (loss(Goal, method, 6, length) - loss(Goal) for length in (1.25, 50))
    assert 0 < bounded < unbounded / 4


def test_a_little_is_the_same_number_of_deviations_everywhere():
    vectors = np.random.default_rng(0).normal([0.1, -0.1, 0.2], [0.1, 0.2, 0.3], (50, 3))
    deviations = (little_is_enough(vectors, 1.2) - vectors.mean(axis=0)) / vectors.std(axis=0)
    assert deviations[1] > 0
    np.testing.assert_allclose(deviations, deviations[1] * np.array([-1, 1, -1]))


def test_flipped_labels_swap_busy_and_quiet_days_and_the_ends_of_the_list():
    days = Days.of_steps(np.datetime64("2024-03-04") + np.arange(2), np.full((2, 24), [[100], [600]]))
    person = mislabelled(Person(days=days, activities=(Activity("Sport 0"), Activity("unlisted"))), Vocabulary(STUDY))
    np.testing.assert_allclose(person.days.steps.sum(axis=1), [15_000, 2500], rtol=1e-5)
    assert person.activities == (Activity(NAMES[-1]),)


@pytest.mark.parametrize("method", Poison.methods)
@pytest.mark.parametrize("kind", [Goal, Exercise])
def test_liars_with_no_data_send_zeros(kind, method):
    task = kind(kind.Settings(), STUDY)
    job = Job(Round(1), task, task.first_model({}, np.random.default_rng(0)), {}, (task.name, {}))
    attack = Poison(Knowledge(None, [Person()], 1, PHONES, checked=True, method=method, length=1))
    np.testing.assert_array_equal(attack.lie(job, np.zeros(task.size), 0), np.zeros(task.size))
