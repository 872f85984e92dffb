import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pripro_common.errors import PeerError
from pripro_common.learning.updates import flatten, unflatten
from pripro_common.learning.weighing import MEMORY_DAYS, TrackRecord
from pripro_common.person import Days, Person, Profile
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_common.tasks.goal import KEPT_DAYS, MAX_WEIGHT, Goal, measure
from pripro_common.tasks.goal_features import describe, own_history, questions

SEEDS = st.integers(0, 2**32)


def make_task(wary=True, **settings):
    task = Goal(Goal.Settings(**settings), Study())
    task.wary = wary
    return task


def random_model(task, size=0.3):
    rng = np.random.default_rng(0)
    return {name: rng.uniform(-size, size, shape).astype(np.float32) for name, shape in task.shapes.items()}


def make_person(steps, **profile):
    return Person(Profile(**profile), Days.of_steps(np.datetime64("2024-03-04") + np.arange(len(steps)), steps))


def ragged_steps(rng, days):
    """With unknown hours, idle hours, and days too sparse to count."""
    steps = rng.exponential(500, (days, 24)) * rng.choice([0, 0.02, 1, 1, 1, 2], (days, 1))
    steps[rng.random(steps.shape) < 0.2] = 0
    steps[rng.random(steps.shape) < 0.1] = np.nan
    return steps.round()


def walkers(count, seed):
    """Synthetic people who walk in the morning, and less with age: the first model knows neither."""
    rng = np.random.default_rng(seed)
    shape = np.array([0] * 6 + [3] * 6 + [1] * 8 + [0] * 4)
    return [
        make_person(rng.exponential(shape * 9 * (73 - age), (5, 24)).round(), age=age)
        for age in rng.uniform(20, 60, count)
    ]


def train(task, people, rounds, noise):
    rng = np.random.default_rng(0)
    model, state = task.first_model({}, rng), {}
    prepared = [task.prepare(person, {}) for person in people]
    for number in range(1, rounds + 1):
        vectors = np.array([task.vector(each, model, rng) for each in prepared])
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
        mean = vectors.mean(axis=0) + rng.normal(0, noise, task.size)
        model, state = task.next_model(model, state, Release(mean, len(people), noise, number, rounds))
    task.validate(model)
    return model


TASK = make_task()
FIRST = TASK.first_model({}, np.random.default_rng(0))
MODEL = random_model(TASK)


@given(SEEDS, st.integers(0, 140), st.integers(0, 23), st.integers(0, 70), st.sampled_from([None, 0, np.nan]))
def test_later_steps_never_change_an_earlier_answer(seed, day, hour, later_days, filler):
    rng = np.random.default_rng(seed)
    steps = ragged_steps(rng, day + 3)
    changed = ragged_steps(rng, day + 1 + later_days)
    if filler is not None:
        changed[:] = filler
    cut = day * 24 + hour
    changed.flat[:cut] = steps.flat[:cut]
    for answer in lambda person: TASK.predict(MODEL, person, {}), lambda person: own_history(person.days, 8000):
        before, after = (answer(make_person(each, age=50)).ravel()[: cut + 1] for each in (steps, changed))
        np.testing.assert_array_equal(before, after)


@given(SEEDS, st.integers(1, 30_000), st.integers(1, 30_000))
def test_a_higher_goal_is_never_likelier(seed, goal, more):
    steps = ragged_steps(np.random.default_rng(seed), 30)
    low, high = (TASK.predict(MODEL, make_person(steps, goal=each), {}) for each in (goal, goal + more))
    assert (high <= low + 1e-6).all()


def test_a_reached_goal_is_certain():
    steps = np.zeros((1, 24))
    steps[0, 9] = 6000
    chances = TASK.predict(FIRST, make_person(steps, goal=6000), {})[0]
    assert (chances[:10] < 0.9).all()
    assert (chances[10:] == 1).all()


def test_silence_is_less_discouraging_than_sitting_still():
    silent, still = np.full((2, 10, 24), 400.0)
    silent[-1, 11], still[-1, 11] = np.nan, 0
    after_silence, after_sitting = (TASK.predict(FIRST, make_person(each), {})[-1, 12] for each in (silent, still))
    assert after_silence > after_sitting


def test_the_first_model_follows_own_history():
    active, quiet = (TASK.predict(FIRST, make_person(np.full((14, 24), each)), {})[-1, 8] for each in (600, 100))
    assert active > 0.9
    assert quiet < 0.1


@pytest.mark.parametrize("steps", [np.empty((0, 24)), *(np.full((70, 24), each) for each in (np.nan, 0, 1e6))])
@pytest.mark.parametrize("goal", [1, 100_000])
def test_odd_histories_and_the_largest_weights_give_chances(steps, goal):
    chances = TASK.predict(random_model(TASK, MAX_WEIGHT), make_person(steps, goal=goal, age=125, bmi=250), {})
    assert chances.shape == steps.shape
    assert ((chances >= 0) & (chances <= 1)).all()


@pytest.mark.parametrize("person", [Person(), make_person(np.full((3, 24), np.nan))])
def test_without_steps_nothing_is_sent_or_scored(person):
    vector = TASK.vector(TASK.prepare(person, {}), MODEL, np.random.default_rng(0))
    np.testing.assert_array_equal(vector, np.zeros(TASK.size))
    assert TASK.score(MODEL, [person], {}) == TASK.score(MODEL, [], {}) == {}


def test_a_long_history_is_not_all_kept():
    assert len(TASK.prepare(make_person(np.full((1000, 24), 300)), {}).totals) == KEPT_DAYS


def test_huge_weights_are_refused():
    with pytest.raises(PeerError, match="head of the goal model has a weight beyond"):
        TASK.validate(MODEL | {"head": MODEL["head"] * 1e6})


@pytest.mark.parametrize("settings", [{"layers": 0}, {"hidden": 10_000}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(settings, Goal.Settings)


@pytest.mark.parametrize(("layers", "hidden"), [(1, 4), (3, 50)])
def test_the_gradient_matches_finite_differences(layers, hidden):
    rng = np.random.default_rng(1)
    task = make_task(layers=layers, hidden=hidden)
    model = {name: array.astype(np.float64) for name, array in random_model(task, 0.1).items()}
    hours = describe(make_person(ragged_steps(rng, 5), age=70))
    goals = rng.uniform(2000, 9000, (2, 5, 1))
    chances, backward = task.forward(model, hours, goals)
    gradient = backward(chances * (1 - chances))
    for name, weights in model.items():
        nudge = rng.normal(0, 1e-6, weights.shape)
        up, down = (task.forward(model | {name: weights + each}, hours, goals)[0].sum() for each in (nudge, -nudge))
        assert (up - down) / 2 == pytest.approx((gradient[name] * nudge).sum(), rel=1e-4)


def test_learning_helps_people_who_took_no_part_and_uses_the_lstm():
    model, others = train(TASK, walkers(40, seed=1), rounds=15, noise=0.02), walkers(100, seed=2)
    trained = TASK.score(model, others, {})["brier"]
    assert trained < 0.8 * TASK.score(FIRST, others, {})["brier"]
    assert trained < TASK.score(model | {"head": FIRST["head"]}, others, {})["brier"]


def test_overwhelming_noise_leaves_the_first_model_nearly_alone():
    model = train(TASK, walkers(5, seed=1), rounds=3, noise=0.5)
    assert np.abs(flatten(model) - flatten(FIRST)).max() < 1e-3


@pytest.mark.parametrize("rounds", [30, 1000])
def test_a_steady_push_moves_the_model_no_further_in_more_rounds(rounds):
    push = np.full(TASK.size, 0.01)
    model, state = FIRST, {}
    for number in range(1, rounds + 1):
        model, state = TASK.next_model(model, state, Release(push, 1000, 0.01, number, rounds))
    assert np.abs(flatten(model) - flatten(FIRST)).max() == pytest.approx(0.01 / TASK.settings.pull, rel=0.02)


def test_any_release_gives_a_model_that_devices_accept():
    model, _ = TASK.next_model(FIRST, {}, Release(np.full(TASK.size, 1e6), 1000, 0.01, 1, 30))
    assert np.abs(flatten(TASK.publishable(model))).max() == MAX_WEIGHT


@pytest.mark.parametrize("size", [3, MAX_WEIGHT])
def test_a_long_history_limits_the_harm_of_a_hostile_model(size):
    rng = np.random.default_rng(0)
    people = [make_person(rng.exponential(330, (300, 24)).round()) for _ in range(3)]
    hostile, unharmed = random_model(TASK, size), TASK.score(FIRST, people, {})["brier"]
    assert make_task(wary=False).score(hostile, people, {})["brier"] > 1.5 * unharmed
    assert TASK.score(hostile, people, {})["brier"] < 1.03 * unharmed


def test_a_device_keeps_a_model_that_helps():
    others, trusting = walkers(100, seed=2), make_task(wary=False)
    model = train(TASK, walkers(40, seed=1), rounds=8, noise=0.02)
    assert TASK.score(model, others, {})["brier"] < 1.03 * trusting.score(model, others, {})["brier"]


def test_a_device_adapts_to_days_unlike_most_peoples():
    rng = np.random.default_rng(0)
    steps = np.full((200, 24), 100.0)
    steps[:, 22] = rng.choice([0, 6000], 200, p=[0.25, 0.75])  # A late walk that just meets the goal, or none.
    adapted, plain = (task.score(FIRST, [make_person(steps)], {})["brier"] for task in (TASK, make_task(wary=False)))
    assert adapted < 0.9 * plain


@given(SEEDS, st.floats(0, 1))
def test_a_blend_matches_a_plain_loop(seed, prior):
    rng = np.random.default_rng(seed)
    own, other, outcomes = rng.random((3, 2, MEMORY_DAYS + 5, 3))
    counted = rng.random(own.shape) < 0.7
    blend = TrackRecord(np.where(counted, outcomes, np.nan), counted).blend(own, other, prior, firmness=0.1)
    for day in range(own.shape[1]):
        window = np.s_[:, max(day - MEMORY_DAYS, 0) : day]
        gap, error = ((each - own)[window][counted[window]] for each in (other, outcomes))
        weight = np.clip((0.1 * prior + gap @ error / 6) / (0.1 + gap @ gap / 6), 0, 1)
        np.testing.assert_allclose(blend[:, day], (1 - weight) * own[:, day] + weight * other[:, day])


def test_less_is_expected_of_an_old_newcomer_or_one_with_a_walking_aid():
    young, old, aided = (
        TASK.predict(FIRST, make_person(np.zeros((1, 24)), **profile), {})[0, 6]
        for profile in ({"age": 40}, {"age": 80}, {"age": 40, "walking_aid": True})
    )
    assert max(old, aided) < young / 2


def test_flattening_round_trips_whatever_the_order_of_names():
    np.testing.assert_equal(unflatten(flatten(MODEL), dict(reversed(MODEL.items()))), MODEL)


@given(SEEDS, st.integers(500, 15_000))
def test_questions_and_the_baseline_match_a_plain_loop(seed, goal):
    days = make_person(ragged_steps(np.random.default_rng(seed), 50)).days
    (scored, reached), baseline = questions(days, goal), own_history(days, goal)
    past = []
    for day, steps in enumerate(np.nan_to_num(days.steps).tolist()):
        for hour in range(24):
            missing = goal - sum(steps[:hour])
            covered = [sum(earlier[hour:]) >= missing for earlier in past[-28:]]
            assert baseline[day, hour] == (1 if missing <= 0 else (sum(covered) + 0.5) / (len(covered) + 1))
            assert scored[day, hour] == (8 <= hour <= 21 and missing > 0 and sum(steps) >= 500)
            assert reached[day, hour] == (sum(steps) >= goal)
        if sum(steps) >= 500:
            past.append(steps)


def test_figures_match_a_worked_example():
    figures = measure(np.array([0.25, 0.25, 1.0, 0.9]), np.array([False, True, True, False]))
    assert figures == pytest.approx({"brier": (0.0625 + 0.5625 + 0.81) / 4, "calibration_error": (0.5 + 0.9) / 4})
