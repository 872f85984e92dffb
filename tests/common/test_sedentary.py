import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pripro_common.errors import PeerError
from pripro_common.learning.updates import flatten, unflatten
from pripro_common.person import Days, Person, Profile
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_common.tasks.sedentary import KEPT_BLOCKS, MAX_WEIGHT, Sedentary
from pripro_common.tasks.sedentary_features import describe, questions

SEEDS = st.integers(0, 2**32)
START = np.datetime64("2024-03-04")
TASK = Sedentary(Sedentary.Settings(), Study())
FIRST = TASK.first_model({}, np.random.default_rng(0))


def random_model(task=TASK, size=0.03):
    rng = np.random.default_rng(0)
    model = task.first_model({}, rng)
    return model | {name: rng.uniform(-size, size, model[name].shape).astype("f4") for name in ("head", "skip")}


def ragged(rng, count):
    """Steps, worn minutes, sedentary minutes and calories, each with unknown and empty hours."""
    columns = rng.random((4, count, 24)) * np.array([1500, 90, 60, 100])[:, None, None]
    columns[rng.random(columns.shape) < 0.15] = 0
    columns[rng.random(columns.shape) < 0.3] = np.nan
    columns[:, rng.random(count) < 0.1] = np.nan
    return columns.astype(np.float32)


def ragged_person(rng, count):
    return Person(Profile(age=70, bmi=31), Days(START + rng.choice([1, 1, 1, 3], count).cumsum(), *ragged(rng, count)))


def sitter(shares, **profile):
    """Synthetic: always worn, and sedentary for these shares (days, 4)."""
    minutes = (60 * shares.clip(0, 1)).repeat(6, axis=1).astype(np.float32)
    days = Days.of_steps(START + np.arange(len(shares)), np.zeros(minutes.shape))
    return Person(Profile(**profile), replace(days, sedentary_minutes=minutes))


def cohort(count, seed):
    """They sit in the morning, and more with age: the first model knows neither."""
    rng = np.random.default_rng(seed)
    habit = np.array([0.75, 0.7, 0.45, 0.55])
    return [sitter(rng.normal(habit + (age - 45) / 300, 0.1, (4, 4)), age=age) for age in rng.uniform(20, 80, count)]


def train(people, noise, lie=None):
    rng, model, state = np.random.default_rng(0), FIRST, {}
    prepared = [TASK.prepare(person, {}) for person in people]
    for number in range(1, 9):
        vectors = np.array([TASK.checked_vector(each, model, rng) for each in prepared])
        if lie is not None:
            vectors[: len(people) // 5] = lie
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
        mean = vectors.mean(axis=0) + rng.normal(0, noise, TASK.size)
        model, state = TASK.next_model(model, state, Release(mean, len(people), noise, number, 8))
    return TASK.publishable(model)


def mse(model, people):
    return TASK.score(model, people, {})["mse"]


@given(SEEDS, st.integers(1, 70), st.integers(0, 3), st.sampled_from([1, 6, 24]))
def test_later_hours_never_change_a_forecast(seed, count, block, look_back):
    rng = np.random.default_rng(seed)
    task = Sedentary(Sedentary.Settings(look_back=look_back), Study())
    person, day = ragged_person(rng, count), rng.integers(count)
    days, other = person.days, ragged(rng, day + 1)
    for new, old in zip(other, (days.steps, days.wear_minutes, days.sedentary_minutes, days.calories), strict=True):
        new.flat[: day * 24 + block * 6] = old.flat[: day * 24 + block * 6]
    changed = replace(person, days=Days(days.dates[: day + 1], *other))

    before, after = (task.predict(random_model(task), each, {}).ravel() for each in (person, changed))

    np.testing.assert_array_equal(before[: day * 4 + block + 1], after[: day * 4 + block + 1])


@given(SEEDS, st.integers(0, 9), st.sampled_from([0.03, MAX_WEIGHT]))
def test_any_valid_model_gives_shares_and_finite_updates(seed, count, size):
    rng = np.random.default_rng(seed)
    person, model = ragged_person(rng, count), random_model(size=size)
    forecasts = TASK.predict(model, person, {})
    assert forecasts.shape == (count, 4)
    assert ((forecasts >= 0) & (forecasts <= 1)).all()
    assert TASK.checked_vector(TASK.prepare(person, {}), model, rng).any() <= bool(count)


def test_the_gradient_matches_finite_differences_under_dropout():
    rng = np.random.default_rng(0)
    model, (blocks, _) = random_model(size=1), describe(ragged_person(rng, 5), 6)
    slope, direction = rng.normal(size=20).astype("f4"), rng.normal(size=TASK.size)

    def forward(step):
        return TASK.forward(unflatten(flatten(model) + step * direction, model), blocks, np.random.default_rng(1))

    expected = (forward(1e-3)[0] - forward(-1e-3)[0]) @ slope / 2e-3
    assert flatten(forward(0)[1](slope)) @ direction == pytest.approx(expected, rel=0.005)
    assert not np.allclose(forward(0)[0], TASK.forward(model, blocks)[0])


def test_the_first_model_follows_own_habits():
    habit = np.array([0.95, 0.3, 0.8, 0.6])
    assert TASK.predict(FIRST, sitter(np.tile(habit, (30, 1))), {})[-1] == pytest.approx(habit, abs=0.03)


def test_noisy_rounds_help_other_people_even_if_a_fifth_lie():
    people, others = cohort(60, 0), cohort(40, 1)
    honest = train(people, 0.02)
    assert mse(honest, others) < 0.8 * mse(FIRST, others)
    assert mse(train(people, 0.02, lie=1e3 * (flatten(FIRST) - flatten(honest))), others) < 0.9 * mse(FIRST, others)


def test_a_release_that_is_all_noise_leaves_the_model_nearly_alone():
    people = cohort(5, 0)
    assert mse(train(people, 3), people) < 1.05 * mse(FIRST, people)


def test_a_wary_device_drops_a_model_that_keeps_missing():
    person, bad = sitter(np.random.default_rng(0).normal(0.6, 0.1, (40, 4))), random_model(size=0.3)
    trusting = Sedentary(Sedentary.Settings(), Study())
    trusting.wary = False
    sound = TASK.predict(FIRST, person, {})
    gaps = [np.abs(task.predict(bad, person, {}) - sound)[7:].mean() for task in (TASK, trusting)]
    assert gaps[0] < 0.1 * gaps[1]


def test_one_forecast_equals_the_whole_run_and_training_stays_bounded():
    person, model = ragged_person(np.random.default_rng(0), 400), random_model()
    whole = TASK.predict(model, person, {})
    for day, hour in (0, 0), (3, 11), (390, 12), (399, 23):
        forecast = TASK.forecast(model, person, person.days.dates[day].item(), hour)
        assert (forecast.start, forecast.share) == (hour // 6 * 6, pytest.approx(whole[day, hour // 6], abs=1e-6))
    assert len(TASK.prepare(person, {}).shares) == KEPT_BLOCKS


def test_a_forecast_says_what_it_rests_on():
    today = (START + 2).item()
    walker = Person(days=Days.of_steps(START + np.arange(3), np.full((3, 24), 200)))
    assert TASK.forecast(FIRST, walker, today, 13)[2:] == (60, True)
    assert TASK.forecast(FIRST, sitter(np.full((2, 4), 0.9)), today, 13)[2:] == (48, False)
    assert TASK.forecast(FIRST, Person(), today, 13) == (12, pytest.approx(0.55), 0, False)


def test_scored_are_worn_daytime_blocks_after_the_first_and_measured_ones_if_any():
    days = sitter(np.full((2, 4), 0.5)).days
    days.steps[:], days.sedentary_minutes[1, 7:12] = 200, np.nan
    assert questions(days)[0].tolist() == [[False, False, True, True]] * 2
    scored, actual = questions(Days.of_steps(days.dates, days.steps))
    assert actual[scored] == pytest.approx([0.8] * 5)
    assert TASK.score(FIRST, [Person()], {}) == {}


def test_a_model_with_a_huge_weight_is_refused():
    with pytest.raises(PeerError, match="beyond"):
        TASK.validate(FIRST | {"skip": FIRST["skip"] + 2 * MAX_WEIGHT})


def test_it_imports_no_heavy_library():
    code = "import sys, pripro_common.tasks.sedentary; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "scipy", "sklearn", "pandas"} & set(loaded)
