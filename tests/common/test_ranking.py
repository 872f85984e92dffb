import datetime
import math

import numpy as np
import pytest

from pripro_common.activities import Context, Vocabulary
from pripro_common.errors import InputError
from pripro_common.model_folder import Published
from pripro_common.person import Activity, Person, Profile
from pripro_common.ranking import Ranker
from pripro_common.ranking_quality import errors, hide_one, ndcg
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_common.tasks.cube import Cube
from pripro_common.tasks.exercise import Exercise
from pripro_simulations.assessments.ranking import measure
from pripro_simulations.populations.folder import load_population

NAMES = ["soccer", "tennis", "bowls", "chess", "yoga", "pilates", "sailing"]
STUDY = Study(activities=NAMES, weather=["sun", "rain"], participants=300)
YOUNG, OLD = Profile(age=18), Profile(age=75)


def doing(*names, profile=None):
    rows = (Activity(name, weather="rain" if name in ("chess", "yoga") else "sun") for name in names)
    return Person(profile or Profile(), activities=tuple(rows))


PEOPLE = [doing("soccer", "tennis", profile=YOUNG), doing("bowls", "chess", profile=OLD), doing("yoga", "pilates")]


def ranker_of(*names):
    tasks = {"cube": Cube(Cube.Settings(), STUDY), "exercise": Exercise(Exercise.Settings(), STUDY)}
    cube = tasks["cube"]
    vectors = np.array([cube.prepare(person, {}) for person in PEOPLE])
    release = Release(vectors[:, : cube.taste].T @ vectors / len(vectors), 300, 0.001, 1, 1)
    models = {"cube": cube.publishable(cube.next_model({}, {}, release)[0])} if "cube" in names else {}
    if "exercise" in names:
        models["exercise"] = tasks["exercise"].first_model(models, np.random.default_rng(0))
    return Ranker(Published(STUDY, {name: tasks[name] for name in names}, models, []))


@pytest.mark.parametrize("names", [["cube"], ["exercise"], ["cube", "exercise"]])
@pytest.mark.parametrize("person", [Person(), doing("yoga"), doing("unlisted"), doing(*NAMES)])
def test_any_history_gets_finite_scores_and_reasons(names, person):
    ranker = ranker_of(*names)
    scores = ranker.scores(person, Context(True, "moon", "fog"))
    assert scores.shape == (len(NAMES),) and np.isfinite(scores).all()
    assert np.exp(scores).sum() == pytest.approx(1, abs=1e-5)
    top = ranker.top(person, count=3)
    assert top[0].name == NAMES[scores.argmax()] and len(top) == 3 and all(each.reason for each in top)
    assert "yoga" not in ranker.alternatives("Yoga") and ranker.alternatives("yoga")


@pytest.mark.parametrize("names", [["cube"], ["cube", "exercise"]])
def test_history_profile_and_context_each_steer_the_ranking_and_are_given_as_the_reason(names):
    ranker = ranker_of(*names)
    (partner,) = ranker.top(doing("yoga"), count=1, new=True)
    assert (partner.name, partner.reason) == ("pilates", "People who do yoga often do this too.")
    newcomer = ranker.top(Person(OLD), count=2)
    assert {each.name for each in newcomer} == {"bowls", "chess"} and "profile" in newcomer[0].reason
    wet = ranker.top(Person(), Context(weather="Rain"), 2)
    assert {each.name for each in wet} == {"chess", "yoga"} and "rain" in wet[0].reason


def test_alternatives_are_what_the_same_people_do():
    assert ranker_of("cube").alternatives("soccer")[0] == "tennis"


def test_what_cannot_be_ranked_is_named():
    with pytest.raises(InputError, match="needs a cube or an exercise model"):
        ranker_of()
    with pytest.raises(InputError, match="does not list the activity 'polo'"):
        ranker_of("cube").alternatives("polo")
    person = Person(activities=(Activity("polo"), Activity("polo"), Activity("yoga", weather="fog")))
    assert ranker_of("cube").unknown(person) == {("activity", "polo"): 2, ("weather", "fog"): 1}


def test_measure_finds_hidden_partners_and_places_targets():
    figures = measure(ranker_of("cube"), PEOPLE, ["sailing"], k=1)
    assert figures.pop("target_rank") > 1
    assert figures == {"ndcg": 1, "mae": 0, "rmse": 0}
    assert measure(ranker_of("cube"), [doing("yoga")]) == {}


def test_hide_one_hides_every_row_of_one_listed_activity():
    vocabulary, rng = Vocabulary(STUDY), np.random.default_rng(0)
    assert hide_one(doing("yoga", "Yoga", "unlisted"), vocabulary, rng) is None
    cases = [hide_one(doing("yoga", "soccer", "YOGA"), vocabulary, rng) for _ in range(20)]
    found = {(tuple(row.name for row in left.activities), NAMES[at], when.weather) for left, at, when in cases}
    assert found == {(("soccer",), "yoga", "rain"), (("soccer",), "yoga", "sun"), (("yoga", "YOGA"), "soccer", "sun")}


def test_ndcg_leaves_known_activities_out_and_counts_ties_against():
    scores, known = np.array([9.0, 5, 5, 1]), np.array([True, False, False, False])
    assert ndcg(scores, known, 1) == pytest.approx(1 / math.log2(3))
    assert (ndcg(scores, known, 3, k=3), ndcg(scores, known, 3, k=2)) == (0.5, 0)


def test_errors_compare_the_listed_chances_with_what_happened():
    scores, known = np.log([0.5, 0.3, 0.1, 0.05]), np.array([True, False, False, False])
    assert errors(scores, known, 1, k=2) == pytest.approx([-0.25, 0.25])
    assert errors(scores, known, 3, k=2) == pytest.approx([0.75, 0.25, -1])


def test_a_date_is_optional_and_gives_the_weekday(tmp_path):
    (tmp_path / "profiles.csv").write_text("user\na\n")
    (tmp_path / "activities.csv").write_text("user,activity,hour,date\na,run,10,16/03/2024\na,swim,10,\n")
    run, swim = load_population(tmp_path).people["a"].activities
    assert (run.date, swim.date) == (datetime.date(2024, 3, 16), None)
    assert (Context.of(run).office_hours, Context.of(swim).office_hours) == (False, None)
    (tmp_path / "activities.csv").write_text("user,activity,date\na,run,soon\n")
    with pytest.raises(InputError, match="row 2: date is 'soon', but must be a date"):
        load_population(tmp_path)
