import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pripro_common.describe import describe, fewest_people
from pripro_common.errors import InputError, PeerError
from pripro_common.person import Days, Person, Profile
from pripro_common.plan import Plan
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_common.tasks.outcomes import COLUMNS, Outcomes
from pripro_common.tasks.outcomes_figures import ADHERENCE, SITTING, STEPS, figures_of
from pripro_common.tasks.registry import known_tasks
from pripro_simulations.options import Options
from pripro_simulations.scenario import build_scenario
from pripro_simulations.simulation import simulate

EVERY = ["bmi", "smoking", "history"]


def task_with(breakdowns):
    return Outcomes(Outcomes.Settings(breakdowns=breakdowns), Study())


def plan_for(people, tasks=None):
    study = Study(participants=people, activities=["yoga"], tasks=tasks or {name: {} for name in known_tasks()})
    return Plan(study, known_tasks())


def person(daily_steps, sitting_hours=8.0, **profile):
    """They wear the tracker from 6:00 to midnight."""
    worn = np.tile(np.where(np.arange(24) >= 6, 1, np.nan).astype("f4"), (len(daily_steps), 1))
    steps = worn * np.array(daily_steps, "f4")[:, None] / 18
    dates = np.arange(len(steps)).astype("M8[D]")
    return Person(Profile(**profile), Days(dates, steps, 60 * worn, worn * sitting_hours * 60 / 18, worn * np.nan))


def released(task, total, people, noise, state=None):
    model, state = task.next_model({}, state or {}, Release(total / people, people, noise / people, 1, 1))
    return task.publishable(model), state


def by_name(model):
    return {(row["figure"], row["group"]): row for row in Outcomes.table(model)}


def test_figures_are_clipped_means_over_the_last_four_weeks():
    recent = figures_of(person([3000] * 10 + [6000, 9000, 9000, 12000] * 7, 9.5))
    assert recent == pytest.approx({STEPS: 9000, ADHERENCE: 0.75, SITTING: 9.5})
    assert figures_of(person([6000, 9000, 12000], goal=10_000))[ADHERENCE] == pytest.approx(1 / 3)
    assert figures_of(person([30_000] * 3, 1)) == {STEPS: 20_000, ADHERENCE: 1, SITTING: 2}


@pytest.mark.parametrize("nobody", [Person(Profile(bmi=22)), person([9000] * 2, bmi=22), person([0] * 9, bmi=22)])
def test_someone_without_enough_days_sends_zeros(nobody):
    assert not task_with(EVERY).prepare(nobody, {}).any()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 60_000), max_size=6), st.floats(0, 18), st.lists(st.sampled_from(EVERY)))
def test_no_vector_needs_clipping(steps, hours, breakdowns):
    vector = task_with(breakdowns).prepare(person(steps, hours, bmi=31, smoking="never", copd=True), {})
    assert np.linalg.norm(vector) <= 1 + 1e-9


def test_without_noise_it_is_the_plain_t_interval_among_contributors():
    from scipy import stats

    task, hours = task_with(EVERY), np.linspace(5, 12, 30)
    people = [person([9000] * 3, each, height_cm=200, weight_kg=100, smoking="former", stroke=True) for each in hours]
    people += [person([5000] * 3, 4, asthma=False)] * 10 + [Person()] * 25
    rows = by_name(released(task, sum(task.prepare(each, {}) for each in people), 65, 0)[0])
    expected = [8.5, *stats.ttest_1samp(hours, 0).confidence_interval(), 30]
    for group in ("BMI 25 to 30", "former smoker", "a chronic condition"):
        assert [rows["sitting hours", group][key] for key in COLUMNS[2:]] == pytest.approx(expected, abs=2e-3)
    assert rows["daily steps", "everyone"]["estimate"] == pytest.approx(8000)
    assert rows["adherence", "everyone"]["contributors"] == 40
    assert list(rows["sitting hours", "never smoked"].values())[2:] == [None] * 4


@pytest.mark.parametrize(("people", "noise"), [(25, 0.1), (25, 1.5), (120, 7), (400, 7), (3000, 7)])
def test_intervals_cover_the_population_mean(people, noise):
    rng, task = np.random.default_rng(people), task_with([])
    levels = zip(rng.lognormal(8.6, 0.5, 150), rng.normal(11, 2, 150).clip(3, 17), strict=True)
    population = [person(steps * rng.uniform(0.6, 1.4, 5), hours) for steps, hours in levels]
    truth = np.mean([list(figures_of(each).values()) for each in population], axis=0)
    vectors = np.array([task.prepare(each, {}) for each in population + [Person()] * 30])
    covered = []
    for _ in range(1500):
        total = rng.choice(vectors, people).sum(axis=0) + rng.normal(0, noise, task.size)
        rows = task.table(released(task, total, people, noise)[0])
        if all(row["estimate"] is not None for row in rows):
            covered.append([row["low"] <= mean <= row["high"] for row, mean in zip(rows, truth, strict=True)])
    assert len(covered) > 1400
    assert np.mean(covered, axis=0) == pytest.approx([0.955] * 3, abs=0.025)


@pytest.mark.parametrize("people", [20, 1000])
def test_pure_noise_is_unknown_and_never_a_wild_number(people):
    rng, task = np.random.default_rng(0), task_with(EVERY)
    rows = [row for _ in range(200) for row in task.table(released(task, rng.normal(0, 7, task.size), people, 7)[0])]
    assert np.mean([row["estimate"] is None for row in rows]) > 0.995
    assert all(row["estimate"] is None for row in task.table(task.first_model({}, rng)))


def test_sums_that_no_honest_people_could_give_are_unknown():
    task = task_with([])
    rows = task.table(released(task, np.array([100.0, 400, 0, -400, 0, 0, 0]), 1000, 2)[0])
    assert [row["estimate"] for row in rows] == [None, 0.5, None]


def test_releases_are_averaged():
    task = task_with([])
    one, other = (100 * task.prepare(person([steps] * 3), {}) for steps in (4000, 6000))
    model, _ = released(task, other, 100, 2, released(task, one, 100, 2)[1])
    assert by_name(model)["daily steps", "everyone"]["estimate"] == pytest.approx(5000)
    assert model["noise"] == pytest.approx(2**0.5)
    with pytest.raises(PeerError, match="negative"):
        task.validate(model | {"noise": -model["noise"]})


def test_it_comes_last_and_has_fewer_breakdowns_for_fewer_people():
    assert [len(plan_for(people).stages["outcomes"].task.parts) for people in (100, 300, 600)] == [1, 2, 4]
    assert [each.task for each in plan_for(300).rounds(1)].index("outcomes") == len(list(plan_for(300).rounds(1))) - 1
    with pytest.raises(InputError, match="breakdowns"):
        plan_for(300, {"outcomes": {"breakdowns": ["income"]}})


def test_describe_warns_of_drowning_exactly_where_the_figures_become_unknown():
    def warning(*arguments):
        return " ".join(each for each in describe(plan_for(*arguments)) if each.startswith("Warning"))

    stage = plan_for(20).stages["outcomes"]
    fewest, vector = fewest_people(stage), stage.task.prepare(person([9000] * 3), {})
    for people, drowned in ((fewest - 1, True), (fewest, False)):
        model, _ = released(stage.task, people * vector, people, 2**0.5 * stage.noise_scale / 2**14)
        assert (Outcomes.table(model)[0]["estimate"] is None) == ("outcomes (" in warning(people)) == drowned
    assert "goal (" in warning(20)
    assert "leave tasks out" in warning(20)
    assert warning(300) == warning(20, {"outcomes": {}}) == ""


def test_a_simulation_reports_it_through_the_private_path(tmp_path):
    scenario = build_scenario(Options(tasks=("outcomes",), clients=60, seed=0))
    result = simulate(scenario)
    result.save(tmp_path)
    truth = np.mean(
        [list(found.values()) for each in scenario.phones.people.values() if (found := figures_of(each))], 0
    )
    for row, mean in zip(result.metrics["tasks"]["outcomes"]["table"], truth, strict=True):
        assert row["low"] < mean < row["high"]
        assert row["estimate"] != pytest.approx(mean, rel=1e-3)
    report = (tmp_path / "report.html").read_text()
    assert "These are not scores" in report
    assert "released through the private path" in report
