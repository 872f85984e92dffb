import numpy as np
import pytest

from pripro_common.errors import PeerError
from pripro_common.person import Activity, Days, Person, Profile
from pripro_common.study import Study
from pripro_common.tasks import groups_fit
from pripro_common.tasks.contract import Release
from pripro_common.tasks.groups import MAX_GROUPS, Groups, describe_groups, group_count, group_of
from pripro_common.tasks.groups_fit import grouping
from pripro_common.tasks.groups_grid import AXES, PROFILE_AXES, grid_shape

TASK = Groups(Groups.Settings(), Study(participants=3000))


def walker(steps, **profile):
    return Person(Profile(**profile), Days.of_steps(np.array(["2024-03-04"], "M8[D]"), np.full((1, 24), steps / 24)))


KINDS = [
    walker(15_000, age=15, gender="male"),
    walker(2000, age=80, gender="male"),
    walker(2000, age=15, gender="female"),
]
ODD_PEOPLE = [
    Person(),
    walker(np.nan, gender="other"),
    walker(0, age=0, bmi=7),
    walker(1e9, age=125, bmi=250),
    Person(activities=(Activity("anything", 1e12),)),
]


def publish(people, noise):
    rng = np.random.default_rng(0)
    first = TASK.first_model({}, rng)
    total = sum(TASK.checked_vector(TASK.prepare(person, {}), first, rng) for person in people)
    release = Release(rng.normal(total, noise) / len(people), len(people), noise / len(people), 1, 1)
    return TASK.publishable(TASK.next_model(first, {}, release)[0])


@pytest.fixture(scope="module")
def model():
    return publish([KINDS[0]] * 1500 + [KINDS[1]] * 1000 + [KINDS[2]] * 500, noise=8)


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


def test_every_device_gets_the_same_labels(model):
    places = np.random.default_rng(0).random((200, len(AXES)), np.float32)
    here = grouping(model)
    assert grouping({name: array.copy() for name, array in model.items()}) is here
    groups_fit._fit.cache_clear()
    there = grouping(model)
    assert there is not here
    assert (there.labels == here.labels).all()
    # The fast path also equals scikit-learn's own.
    assert [here.classify(each, newcomer=False) for each in places] == list(there.full_forest.predict(places))
    by_profile = there.profile_forest.predict(places[:, :PROFILE_AXES])
    assert [here.classify(each, newcomer=True) for each in places] == list(by_profile)


@pytest.mark.parametrize("person", ODD_PEOPLE)
def test_anyone_reports_one_cell_and_gets_a_group(model, person):
    vector = TASK.checked_vector(TASK.prepare(person, {}), model, np.random.default_rng(0))
    assert sorted(vector)[-2:] == [0, 1]
    assert 0 <= group_of(model, person) < 3


def test_a_cohort_of_one_kind_is_one_large_group():
    model = publish([Person()] * 500, noise=0)
    assert group_of(model, Person()) == 0
    assert grouping(model).shares[0] > 0.99


@pytest.mark.parametrize(
    ("first", "rest", "noise"),
    [(0, 0, 0), (-5, -5, 1), (3e38, 3e38, 0), (3e38, 1, 0), (3e38, -3e38, 1e-40), (1, 1, 3e38), (1e-44, 1e-44, 0)],
)
def test_degenerate_summaries_still_give_groups(first, rest, noise):
    counts = np.full(TASK.shapes["counts"], rest, np.float32)
    counts.flat[0] = first
    model = TASK.publishable({"counts": counts, "noise": np.array([noise])})
    assert 2 <= group_count(model) == len(describe_groups(model)) <= MAX_GROUPS
    assert all(0 <= group_of(model, person) < group_count(model) for person in KINDS + ODD_PEOPLE)


@pytest.mark.parametrize("noise", [-1, np.nan])
def test_impossible_noise_is_refused(model, noise):
    with pytest.raises(PeerError, match="noise"):
        TASK.validate(model | {"noise": np.full(1, noise, np.float32)})


def test_several_releases_are_averaged():
    model, state = TASK.first_model({}, np.random.default_rng(0)), {}
    for number, mean in enumerate((0.1, 0.3), 1):
        model, state = TASK.next_model(model, state, Release(np.full(TASK.size, mean), 100, 0.02, number, 2))
    np.testing.assert_allclose(model["counts"], 20)
    np.testing.assert_allclose(model["noise"], 2**0.5)


def test_the_grid_grows_with_the_cohort():
    assert [np.prod(grid_shape(people)) for people in (2, 300, 1000, 100_000)] == [4, 16, 36, 360]
