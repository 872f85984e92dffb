import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pripro_common.activities import Context
from pripro_common.errors import InputError, PeerError
from pripro_common.person import Activity, Person, Profile
from pripro_common.ranking_quality import ndcg, questions
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_common.tasks.cube import Cube
from pripro_common.tasks.cube_screening import screened
from pripro_simulations.populations.synthetic import synthetic_population
from pripro_simulations.populations.synthetic_activities import PLACES, WEATHERS

NOISE = 2.0
"""Of each cell of the total, at ε = 4 shared with the other ranking tasks."""
SMALL = Study(activities=["run", "swim", "yoga"], office_hours=True, places=["gym", "home"], participants=1000)


def cube_for(study, **chosen):
    return Cube(Cube.Settings(**chosen), study)


def published(cube, vectors, noise=NOISE):
    total = vectors[:, : cube.taste].T @ vectors
    total += np.random.default_rng(0).normal(0, noise, total.shape)
    release = Release(total / len(vectors), len(vectors), noise / len(vectors), 1, 1)
    return cube.publishable(cube.next_model({}, {}, release)[0])


def similarity_and_preference(cube, model, person):
    return cube.decode(model).similarity_and_preference(cube.describe(person, None).values)


def square_of(model):
    square = model["table"][:, : len(model["table"])].astype(float)
    return (square + square.T) / 2


@pytest.fixture(scope="module")
def world():
    people = list(synthetic_population(1300, seed=0).people.values())
    names = sorted({row.name for person in people for row in person.activities})
    study = Study(participants=1000, activities=names, office_hours=True, places=[*PLACES], weather=[*WEATHERS])
    cube = cube_for(study)
    vectors = np.array([cube.prepare(person, {}) for person in people[:1000]])
    return cube, vectors, questions(people[1000:], cube.layout.vocabulary)


def quality(cube, model, asked, *, context=False):
    grades = (cube.predict(model, each.person, {}, each.context if context else Context()) for each in asked)
    return np.mean([ndcg(grade, each.known, each.hidden) for grade, each in zip(grades, asked, strict=True)])


def test_it_beats_popularity_and_context_helps(world):
    cube, vectors, asked = world
    model, popularity = published(cube, vectors), vectors[:, cube.layout.activities].sum(axis=0)
    plain = quality(cube, model, asked)
    assert plain > 1.3 * np.mean([ndcg(popularity, each.known, each.hidden) for each in asked])
    assert quality(cube, model, asked, context=True) > 1.15 * plain


@pytest.mark.parametrize("noise", [0, NOISE, 10 * NOISE])
def test_screening_leaves_an_honest_table_alone(world, noise):
    cube, vectors, _ = world
    square = square_of(published(cube, vectors, noise))
    assert np.array_equal(screened(square, max(noise / len(vectors), 1e-4), cube.layout), square)


def test_screening_takes_out_most_of_an_impossible_vector(world):
    cube, vectors, asked = world
    popularity = vectors[:, cube.layout.activities].mean(axis=0)
    lie = np.zeros(cube.size)
    lie[cube.layout.activities] = np.where(popularity > np.median(popularity), -1, 1)
    lie[cube.layout.constant] = 3
    lie *= 1.3 / np.linalg.norm(lie)
    attacked, honest = (published(cube, np.vstack([vectors[200:], np.tile(each, (200, 1))])) for each in (lie, 0 * lie))
    left = screened(square_of(attacked), NOISE / len(vectors), cube.layout) - square_of(honest)
    assert np.linalg.norm(left) < 0.3 * np.linalg.norm(square_of(attacked) - square_of(honest))
    trusting = cube_for(cube.study)
    trusting.wary = False
    assert quality(cube, attacked, asked) > quality(trusting, attacked, asked)


def test_liars_who_cancel_a_favourite_cannot_sink_it(world):
    cube, vectors, _ = world
    lie = vectors.mean(axis=0) / np.linalg.norm(vectors.mean(axis=0))
    favourite = lie[cube.layout.activities].argmax()
    lie[favourite] = -0.5
    model = published(cube, np.vstack([vectors[200:], np.tile(lie / np.linalg.norm(lie), (200, 1))]))
    assert favourite in np.argsort(-cube.decode(model).popularity)[:3]


def test_leaving_an_activity_out_gives_the_taste_of_someone_who_never_did_it():
    cube, rows = cube_for(SMALL), (Activity("run", 3, 30), Activity("swim", 1, 90), Activity("yoga", 7))
    whole, part = (cube.describe(Person(Profile(age=30), activities=each), 2).values for each in (rows, rows[1:]))
    assert cube.layout.tastes_without(whole, np.eye(3)[:1])[0] == pytest.approx(part[: cube.taste])


def test_similarity_and_preference_are_standardised_and_informative(world):
    cube, vectors, asked = world
    model = published(cube, vectors)
    scores = np.array([similarity_and_preference(cube, model, each.person) for each in asked])
    assert np.allclose(scores.mean(axis=2), 0) and np.allclose(scores.std(axis=2), 1, atol=1e-3)
    assert (scores[np.arange(len(asked)), :, [each.hidden for each in asked]].mean(axis=0) > 0.3).all()


rows = st.builds(
    Activity,
    name=st.sampled_from(["run", " SWIM", "yoga", "unlisted"]),
    count=st.floats(0.01, 100_000),
    minutes=st.none() | st.floats(0, 1440),
    weekday=st.none() | st.integers(0, 6),
    hour=st.none() | st.integers(0, 23),
    place=st.sampled_from([None, "Gym", "moon"]),
    date=st.none() | st.dates(),
)
profiles = st.builds(Profile, age=st.none() | st.floats(0, 125), gender=st.sampled_from([None, "male", "other"]))
persons = st.builds(Person, profiles, activities=st.lists(rows, max_size=6).map(tuple))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(persons, st.sampled_from([0, 1e-6, 1, 1e5]), st.sampled_from([0, 1e-3, 1e5]), st.integers(0, 99))
def test_any_person_and_any_valid_table_give_a_unit_vector_and_chances(person, size, noise, seed):
    cube = cube_for(SMALL)
    listed = any(row.name != "unlisted" for row in person.activities)
    length = np.linalg.norm(cube.prepare(person, {}))
    assert length == pytest.approx(1) or (length == 0 and (not listed or any(row.date for row in person.activities)))
    table = np.random.default_rng(seed).uniform(-size, size, (cube.taste, cube.size))
    model = cube.publishable({"table": table, "noise": [noise]})
    grades = cube.predict(model, person, {}, Context(True, "gym", "fog"))
    assert (grades > 0).all() and grades.sum() == pytest.approx(1)
    assert np.isfinite(similarity_and_preference(cube, model, person)).all()


def test_the_vector_holds_how_often_how_long_and_when():
    cube = cube_for(SMALL)
    layout = cube.layout
    done = Activity("run", 3, 30, place="gym"), Activity("run", 1, 30, place="home"), Activity("swim", 1, 30)
    vector = cube.prepare(Person(activities=(*done, Activity("yoga", 1, 10))), {})
    run, swim, yoga = vector[layout.activities]
    assert run > swim > yoga > 0
    slices = (vector / layout.weights)[layout.slices].reshape(layout.cube_shape)
    assert slices[:, 0] / run == pytest.approx([0, 0, 0.75, 0.25])
    assert not slices[:, 1:].any()


def test_the_grade_blends_own_history_within_the_window():
    today = datetime.date(2024, 6, 1)
    old = Activity("swim", 50, date=today - datetime.timedelta(days=30))
    person = Person(activities=(Activity("run", 4, date=today), old, Activity("yoga", 1)))
    model = cube_for(SMALL).first_model({}, None)
    cube = cube_for(SMALL, window_days=30)
    grade = cube.grade(model, cube.describe(person, None))
    assert grade.own == pytest.approx([0.8, 0, 0.2])
    assert grade.blended() == pytest.approx(0.25 * grade.own + 0.75 * grade.peers)
    assert cube_for(SMALL, window_days=31).predict(model, person, {}).argmax() == 1


def test_releases_are_averaged_by_their_precision():
    cube, model, state = cube_for(SMALL), {}, {}
    for value, noise in (1, 0.1), (4, 0.2), (4, 0.2):
        model, state = cube.next_model(model, state, Release(np.full((cube.taste, cube.size), value), 9, noise, 1, 3))
    assert np.allclose(model["table"], 2) and model["noise"] == pytest.approx(150**-0.5)


def test_a_study_without_activities_builds_but_cannot_rank():
    cube = cube_for(Study())
    assert not cube.prepare(Person(activities=(Activity("run"),)), {}).any()
    with pytest.raises(InputError, match="lists no activities"):
        cube.predict(cube.first_model({}, None), Person(), {})


@pytest.mark.parametrize(("name", "value"), [("noise", -1), ("table", 1e30)])
def test_a_model_out_of_range_is_refused(name, value):
    cube = cube_for(SMALL)
    model = cube.first_model({}, None)
    model[name][:] = value
    with pytest.raises(PeerError, match="negative noise, or a value beyond"):
        cube.validate(model)
