import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from safetensors.numpy import save_file

from pripro_common.day_curves import NAMES, TYPICAL
from pripro_common.errors import PeerError
from pripro_common.learning.forest import vote
from pripro_common.patterns import usual_day
from pripro_common.person import Activity, Days, Person, Profile
from pripro_common.study import Study
from pripro_common.tasks import groups, groups_fit
from pripro_common.tasks.contract import Release
from pripro_common.tasks.groups import MAX_GROUPS, Groups, derived, describe_groups, group_count, group_of
from pripro_common.tasks.groups_fit import grouping
from pripro_common.tasks.groups_grid import AXES, PROFILE_AXES, grid_shape
from pripro_simulations.assessments.groups import _assess
from pripro_simulations.report.blocks import Plot

TASK = Groups(Groups.Settings(), Study(participants=3000))


def walker(steps, **profile):
    return Person(Profile(**profile), Days.of_steps(np.array(["2024-03-04"], "M8[D]"), np.full((1, 24), steps / 24)))


def weekly_walker(workday_hour, weekend_hour, **profile):
    """Four weeks from a Monday, each day with one long walk."""
    steps = np.tile(TYPICAL, (4, 1)) * 5000
    steps[range(28), ([workday_hour] * 5 + [weekend_hour] * 2) * 4] += 2500
    return Person(Profile(**profile), Days.of_steps(np.datetime64("2024-03-04") + np.arange(28), steps))


LARK, OWL = weekly_walker(7, 7, age=75, gender="male"), weekly_walker(19, 14, age=22, gender="female")
KINDS = [
    walker(15_000, age=15, gender="male"),
    walker(2000, age=80, gender="male"),
    walker(2000, age=15, gender="female"),
]
ODD_PEOPLE = [
    Person(),
    walker(np.nan, gender="other"),
    walker(0, age=0, bmi=7),
    walker(14_000 * 24),
    walker(1e9, age=125, bmi=250),
    Person(activities=(Activity("anything", 1e12),)),
]


def publish(people, noise):
    rng = np.random.default_rng(0)
    first = TASK.first_model({}, rng)
    total = sum(
        count * TASK.checked_vector(TASK.prepare(person, {}), first, rng) for person, count in Counter(people).items()
    )
    release = Release(rng.normal(total, noise) / len(people), len(people), noise / len(people), 1, 1)
    return TASK.publishable(TASK.next_model(first, {}, release)[0])


@pytest.fixture(scope="module")
def model():
    return publish([KINDS[0]] * 1500 + [KINDS[1]] * 1000 + [KINDS[2]] * 500, noise=8)


@pytest.fixture(scope="module")
def weekly():
    return publish([LARK] * 1800 + [OWL] * 1200, noise=8)


def test_planted_groups_are_found_through_the_noise(model):
    assert group_count(model) == 3
    assert [TASK.predict(model, person, {}) for person in KINDS] == [0, 1, 2]
    np.testing.assert_allclose(grouping(model).shares, [1 / 2, 1 / 3, 1 / 6], atol=0.03)
    first, second, third = describe_groups(model)
    assert "more steps" in first
    assert "older" in second
    assert "mostly women" in third


def test_a_newcomer_is_placed_by_profile(model):
    assert [group_of(model, Person(person.profile)) for person in KINDS] == [0, 1, 2]


def test_every_device_derives_the_same(weekly):
    here = derived(weekly)
    assert derived({name: array.copy() for name, array in weekly.items()}) is here
    groups_fit._fit.cache_clear()
    groups._REMEMBERED.clear()
    assert derived(weekly) is not here
    np.testing.assert_equal(derived(weekly), here)


@pytest.mark.parametrize(("name", "axes"), [("full_forest", len(AXES)), ("profile_forest", PROFILE_AXES)])
def test_a_forest_as_arrays_equals_scikit_learns(model, name, axes):
    places = np.random.default_rng(0).random((300, len(AXES)), np.float32)
    expected = getattr(grouping(model), name).predict(places[:, :axes])
    assert [vote(derived(model)[name], each) for each in places] == list(expected)


def test_remembered_groups_need_no_scikit_learn(weekly, tmp_path):
    save_file(weekly, tmp_path / "model")
    save_file(derived(weekly), tmp_path / "derived")
    script = """
import sys
import numpy as np
from safetensors.numpy import load_file
from pripro_common.patterns import usual_day
from pripro_common.person import Days, Person, Profile
from pripro_common.tasks import groups

model, person = load_file("model"), Person(Profile(age=22, gender="female"))
groups.remember(model, load_file("derived"))
print(groups.describe_groups(model)[groups.group_of(model, person)], usual_day(person, 0, model).name)
usual_day(Person(days=Days.of_steps(np.array(["2024-03-04"], "M8[D]"), np.full((1, 24), 300))), 0, model)
assert "sklearn" not in sys.modules
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed == f"{describe_groups(weekly)[1]} evening\n"


def test_a_newcomer_gets_the_groups_pattern_for_the_weekday(weekly):
    assert [usual_day(Person(LARK.profile), day, weekly).name for day in range(7)] == ["morning"] * 7
    names = [usual_day(Person(OWL.profile), day, weekly).name for day in range(7)]
    assert names == ["evening"] * 5 + ["afternoon"] * 2


def test_own_days_take_over_from_the_group(weekly):
    assert usual_day(Person(LARK.profile, OWL.days), 0, weekly).name == "evening"


def test_two_patterns_within_a_group_are_told_apart():
    larks, owls = (Person(LARK.profile, person.days) for person in (LARK, OWL))
    model = publish([larks] * 1200 + [owls] * 600 + [KINDS[2]] * 1200, noise=8)
    # The first level may part them by their hour, so all groups of that profile are taken together.
    found = derived(model)
    theirs = sorted({group_of(model, larks), group_of(model, owls)})
    monday = np.average(found["pattern_shares"][theirs, 0], axis=0, weights=found["shares"][theirs])
    assert monday[NAMES.index("morning")] > 0.5
    assert monday[NAMES.index("evening")] > 0.2


def test_without_steps_counts_keep_their_full_strength_and_days_stay_typical():
    model = publish([Person(kind.profile) for kind in KINDS] * 1000, noise=8)
    assert model["noise"][0] < 8 * 1.05
    assert model["counts"].max() == pytest.approx(1000, rel=0.05)
    for kind in KINDS:
        assert usual_day(Person(kind.profile), 2, model).name == "uniform"


@pytest.mark.parametrize("person", [*ODD_PEOPLE, LARK])
def test_anyone_reports_one_cell_at_length_one_and_gets_a_group(model, person):
    vector = TASK.checked_vector(TASK.prepare(person, {}), model, np.random.default_rng(0))
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-6)
    assert np.count_nonzero(vector[: model["counts"].size]) == 1
    assert 0 <= group_of(model, person) < 3


def test_the_assessment_shows_patterns_only_where_there_are_steps(weekly):
    from matplotlib.figure import Figure

    found = _assess(weekly, [LARK, OWL])
    own, _, newcomer, even = found.figures["pattern_errors"].values()
    assert own < newcomer < even
    for block in found.blocks:
        if isinstance(block, Plot):
            block.draw(Figure(layout="constrained"))
    assert "pattern_errors" not in _assess(weekly, [Person()]).figures


def test_a_cohort_of_one_kind_is_one_large_group():
    model = publish([Person()] * 500, noise=0)
    assert group_of(model, Person()) == 0
    assert grouping(model).shares[0] > 0.99


@pytest.mark.parametrize(
    ("first", "rest", "noise"),
    [(0, 0, 0), (-5, -5, 1), (3e38, 3e38, 0), (3e38, 1, 0), (3e38, -3e38, 1e-40), (1, 1, 3e38), (1e-44, 1e-44, 0)],
)
def test_degenerate_summaries_still_give_groups(first, rest, noise):
    arrays = {name: np.full(shape, noise if "noise" in name else rest) * 1.0 for name, shape in TASK.shapes.items()}
    arrays["counts"].flat[0] = arrays["marks"].flat[0] = first
    model = TASK.publishable(arrays)
    for person in KINDS + ODD_PEOPLE:
        shares = usual_day(person, 6, model).shares
        assert shares.min() >= 0
        assert shares.sum() == pytest.approx(1)
    assert 2 <= group_count(model) == len(describe_groups(model)) <= MAX_GROUPS
    assert all(0 <= group_of(model, person) < group_count(model) for person in KINDS + ODD_PEOPLE)


@pytest.mark.parametrize("noise", [-1, np.nan])
@pytest.mark.parametrize("name", ["noise", "marks_noise"])
def test_impossible_noise_is_refused(model, name, noise):
    with pytest.raises(PeerError, match="noise"):
        TASK.validate(model | {name: np.full(1, noise, np.float32)})


def test_several_releases_are_averaged():
    model, state = TASK.first_model({}, np.random.default_rng(0)), {}
    for number, mean in enumerate((0.1, 0.3), 1):
        model, state = TASK.next_model(model, state, Release(np.full(TASK.size, mean), 100, 0.02, number, 2))
    np.testing.assert_allclose(model["counts"], 20)
    np.testing.assert_allclose(model["noise"], 2**0.5)


def test_the_grid_grows_with_the_cohort():
    assert [np.prod(grid_shape(people)) for people in (2, 300, 1000, 100_000)] == [4, 16, 36, 360]
