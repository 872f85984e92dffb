import itertools
import subprocess
import sys

import numpy as np
import pytest

from pripro_common.errors import PeerError
from pripro_common.learning import rbm
from pripro_common.learning.updates import flatten, unflatten
from pripro_common.person import Activity, Person, Profile
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_common.tasks.cube import Cube
from pripro_common.tasks.exercise import Exercise
from pripro_common.tasks.exercise_features import basal_rate, calorie_need
from pripro_common.tasks.exercise_network import contrasts, forward
from pripro_common.tasks.exercise_steps import LONGEST_STEP, MAX_WEIGHT
from pripro_common.tasks.groups import Groups

NAMES = [f"activity {number}" for number in range(20)]
STUDY = Study(activities=NAMES, participants=3000)
ODD_PEOPLE = [
    Person(),
    Person(activities=(Activity("unlisted"),)),
    Person(Profile(age=0, gender="other", height_cm=40, weight_kg=650), activities=(Activity(" ACTIVITY 3", 1e9),)),
    Person(Profile(age=125, resting_hr=250, stroke=True), activities=tuple(map(Activity, NAMES))),
]


def make_task(study=STUDY, **settings):
    return Exercise(Exercise.Settings(**settings), study)


def random_model(task, size=0.5):
    rng = np.random.default_rng(0)
    return {name: rng.uniform(-size, size, shape) for name, shape in task.shapes.items()}


def clubs(count, seed):
    """Synthetic people who each do three of one club's five activities. The old keep to the first two clubs."""
    rng = np.random.default_rng(seed)
    return [
        Person(
            Profile(age=70 if club < 2 else 20),
            activities=tuple(Activity(NAMES[5 * club + each]) for each in rng.permutation(5)[:3]),
        )
        for club in rng.integers(4, size=count)
    ]


def train(task, people, earlier, noise=0.001):
    rng = np.random.default_rng(0)
    model, rounds = task.first_model(earlier, rng), task.default_rounds()
    prepared = [task.prepare(person, earlier) for person in people]
    for number in range(1, rounds + 1):
        vectors = np.array([task.checked_vector(each, model, rng) for each in prepared])
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
        mean = vectors[:, : task.taste].T @ vectors / len(people) if task.taste else vectors.mean(axis=0)
        release = Release(rng.normal(mean, noise), len(people), noise, number, rounds)
        model = task.publishable(task.next_model(model, {}, release)[0])
    return model


@pytest.fixture(scope="module")
def trained():
    return train(make_task(), clubs(200, 0), {})


@pytest.fixture(scope="module")
def earlier():
    models = {}
    for kind in (Groups, Cube):
        models[kind.name] = train(kind(kind.Settings(), STUDY), clubs(200, 0), models)
    return models


def test_contrastive_divergence_matches_exact_enumeration():
    rng = np.random.default_rng(0)
    weights, a, b, start = rng.normal(0, 0.6, (2, 3)), rng.normal(0, 0.5, 3), rng.normal(0, 0.5, 2), 5
    visible, hidden = (np.array(list(itertools.product((-1.0, 1.0), repeat=units))) for units in (3, 2))
    centred = visible - np.tanh(a)
    joint = np.exp((visible @ a)[:, None] + hidden @ b + centred @ weights.T @ hidden.T)
    up, down = joint / joint.sum(axis=1, keepdims=True), (joint / joint.sum(axis=0)).T
    correlations = np.einsum("vh,hj,vi->vji", up, hidden, centred)
    exact = correlations[start] - np.tensordot(up[start] @ down, correlations, 1)

    sampled, means = rbm.contrast(weights, np.tile(visible[start], (200_000, 1)), a, b, rng)
    assert np.abs(exact).max() > 0.1
    np.testing.assert_allclose(sampled, exact, atol=0.01)
    np.testing.assert_allclose(means[0], up[start] @ hidden)


def test_contrastive_divergence_alone_learns_what_goes_together():
    task, rng = make_task(layers=2), np.random.default_rng(0)
    model = task.first_model({}, rng)
    first_upper = model["upper"].copy()
    for person in clubs(1500, 0):
        inputs, hidden = task.prepare(person, {})
        for name, contrast in contrasts(model, inputs.known[0] + hidden[0], inputs.conditions[0], rng).items():
            model[name] += 0.03 * contrast
    assert task.score(model, clubs(100, 1), {})["ndcg_at_5"] > 0.6
    assert np.abs(model["upper"] - first_upper).max() > 0.1


@pytest.mark.parametrize("layers", [1, 2, 6])
def test_gradient_matches_finite_differences(layers, earlier):
    task = make_task(layers=layers, hidden=3)
    model, (inputs, hidden) = random_model(task), task.prepare(clubs(1, 0)[0], earlier)
    logs, backward = forward(model, inputs)
    gradient = backward(hidden - np.exp(logs))
    for name, array in model.items():
        nudge = np.random.default_rng(1).normal(0, 1e-6, array.shape)
        above, below = ((forward(model | {name: array + sign * nudge}, inputs)[0] * hidden).sum() for sign in (1, -1))
        assert (above - below) / 2 == pytest.approx((gradient[name] * nudge).sum(), rel=1e-4, abs=1e-12)


@pytest.mark.parametrize("layers", [1, 6])
def test_it_learns_which_activities_go_together(layers):
    task, test = make_task(layers=layers), clubs(150, 1)
    assert task.score(task.first_model({}, np.random.default_rng(0)), test, {})["ndcg_at_5"] < 0.35
    # Three of the club's activities are equally likely, so the best possible is 0.71.
    assert task.score(train(task, clubs(200, 0), {}), test, {})["ndcg_at_5"] > 0.63


def test_it_starts_from_the_cube(earlier):
    task = make_task()
    assert task.score(task.first_model(earlier, np.random.default_rng(0)), clubs(150, 1), earlier)["ndcg_at_5"] > 0.63


def test_no_history_is_ranked_from_the_profile(trained):
    old, young = (make_task().predict(trained, Person(Profile(age=age)), {}) for age in (70, 20))
    assert old.argmax() < 10 <= young.argmax()


def test_alternatives_come_from_the_same_club(trained):
    for position in range(len(NAMES)):
        club = set(range(position // 5 * 5, position // 5 * 5 + 5))
        assert sorted(make_task().alternatives(trained, position)) == sorted(club - {position})


@pytest.mark.parametrize("count", [0, 1, 2])
def test_studies_with_hardly_any_activities_work(count):
    task = make_task(Study(activities=NAMES[:count]))
    model = train(task, clubs(20, 0), {})
    assert task.predict(model, Person(), {}).shape == (count,)
    assert task.alternatives(model, 0) == list(range(1, count))


@pytest.mark.parametrize("person", ODD_PEOPLE)
@pytest.mark.parametrize("size", [0, 0.5, MAX_WEIGHT])
def test_odd_people_and_extreme_models_give_finite_answers(person, size, earlier):
    task = make_task(layers=3)
    model = task.publishable(random_model(task, size))
    logs = task.predict(model, person, earlier)
    assert np.isfinite(logs).all()
    assert np.exp(logs).sum() == pytest.approx(1, abs=0.01)
    task.checked_vector(task.prepare(person, earlier), model, np.random.default_rng(0))
    assert len(task.alternatives(model, 0)) >= 4


def test_unlisted_activities_teach_nothing(trained):
    task = make_task()
    assert not task.vector(task.prepare(ODD_PEOPLE[1], {}), trained, np.random.default_rng(0)).any()


@pytest.mark.parametrize("value", [np.nan, np.inf, 2 * MAX_WEIGHT])
def test_hostile_models_are_refused(trained, value):
    with pytest.raises(PeerError, match="gains"):
        make_task().validate(trained | {"gains": np.full(2, value, np.float32)})


def test_no_release_moves_a_weight_far(trained):
    task = make_task()
    moved = task.next_model(trained, {}, Release(np.full(task.size, -1e6), 100, 0, 1, 5))[0]
    change = unflatten(flatten(moved) - flatten(trained), trained)
    assert np.abs(flatten(change)).max() <= 2 * LONGEST_STEP + 1e-6
    assert np.abs(change["bottom"]).max() <= LONGEST_STEP + 1e-6
    assert (moved["gains"] == 0).all()


def test_energy_needs_follow_mifflin_st_jeor():
    profile = Profile(age=40, gender="female", height_cm=160, weight_kg=60)
    assert basal_rate(profile) == 600 + 1000 - 200 - 161
    assert calorie_need(profile, 0) == pytest.approx(1.2 * 1239)
    assert calorie_need(Profile(age=40), 0) is None


def test_importing_the_tasks_loads_no_scikit_learn():
    code = "import sys, pripro_common.tasks.exercise; assert not {'sklearn', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
