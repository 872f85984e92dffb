import datetime
import json

import numpy as np
import pytest

from pripro.cli import main
from pripro_common.person import Activity, Days, Person
from pripro_common.plan import Plan
from pripro_common.study import Study
from pripro_common.tasks.contract import Task
from pripro_simulations.calendar import after_days, enrol_by_calendar
from pripro_simulations.federation import Federation
from support import pripro

FIRST = datetime.date(2024, 3, 4)


class CountDays(Task):
    name, sends, publishes = "days", "its number of days, in hundreds", "the mean"

    def first_model(self, earlier, rng):
        return {"days": np.zeros(1)}

    def prepare(self, person, earlier):
        return np.array([len(person.days) / 100])

    def vector(self, prepared, model, rng):
        return prepared

    def next_model(self, model, state, release):
        return {"days": 100 * release.mean}, state

    def predict(self, model, person, earlier):
        return model["days"]


def walker(offsets, **more):
    return Person(days=Days.of_steps(np.datetime64(FIRST) + np.array(offsets), np.ones((len(offsets), 24))), **more)


def federation(rounds=4):
    start = datetime.datetime(2030, 1, 7, 9, tzinfo=datetime.UTC)
    study = Study(epsilon=100, start=start, warm_up_days=5, round_hours=240, tasks={"days": {"rounds": rounds}})
    return Federation(Plan(study, {"days": CountDays}), seed=0)


def test_a_record_is_replayed_by_date_and_undated_activities_are_always_known():
    dates = None, FIRST - datetime.timedelta(9), FIRST + datetime.timedelta(2), FIRST + datetime.timedelta(3)
    places = (np.datetime64("2024-03-06T23:59"), "home"), (np.datetime64("2024-03-07T00:00"), "gym")
    person = walker([0, 1, 3, 8], activities=tuple(Activity("yoga", date=each) for each in dates), places=places)
    seen = after_days(person, 3)
    assert (len(seen.days), seen.activities, seen.places) == (2, person.activities[:3], places[:1])
    assert len(after_days(person, 0).days) == 0
    assert len(after_days(Person(activities=person.activities), 1).activities) == 2
    assert after_days(Person(activities=person.activities[:1]), 0).activities == person.activities[:1]


def test_each_round_sees_the_days_that_have_passed_until_the_record_runs_out():
    run = federation()
    record = run.run(enrol_by_calendar(run, [walker(range(30))] * 40, churn=0))
    assert [each.model["days"][0] for each in record.outcomes] == pytest.approx([5, 15, 25, 30], abs=2)


def test_late_phones_enrol_in_full_batches_and_leavers_never_return(monkeypatch):
    run, batches = federation(rounds=8), []
    enrol = run.enrol
    monkeypatch.setattr(run, "enrol", lambda people: batches.append(enrol(people)) or batches[-1])
    devices = enrol_by_calendar(run, [walker(range(30))] * 50, churn=0.42)
    assert [len(each) for each in batches] == [29, 11, 10]
    present = []
    for round in run.rsp.rounds():
        announcement = run.rsp.open(round)
        present.append([bool(each.answer(announcement)) for each in devices])
    changes = np.diff(np.array(present, int), axis=0)
    assert sum(present[0]) == 29
    assert (changes > 0).sum(axis=1).tolist() == [0, 0, 11, 0, 0, 10, 0]
    assert 15 <= (changes < 0).sum() <= 21  # Some leave only during the last round.
    assert np.abs(changes).sum(axis=0).max() == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--churn 0.2", "needs --calendar"),
        ("--calendar --churn 0.6", "from 0 to 0.5"),
        ("--calendar --churn nan", "from 0 to 0.5"),
        ("--calendar --churn 0.2", "makes 4 of 20 phones join late"),
    ],
)
def test_impossible_churn_is_refused(arguments, cause, tmp_path, capsys):
    assert main(["simulate", "--tasks", "goal", "--clients", "20", "--out", str(tmp_path), *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


def test_an_attack_refuses_the_calendar(capsys):
    with pytest.raises(SystemExit):
        main(["attack", "poison", "--calendar"])
    assert "--calendar" in capsys.readouterr().err


def test_both_engines_publish_the_same_labelled_model(tmp_path):
    pytest.importorskip("ray")
    options = "--tasks", "goal", "--clients", 24, "--rounds", 3, "--seed", 1, "--calendar", "--churn", 0.42
    for engine in ("local", "ray"):
        pripro("simulate", *options, "--engine", engine, "--out", tmp_path / engine)
        for name in ("metrics.json", "report.html", "model/manifest.json"):
            assert "10 phones joined late" in (tmp_path / engine / name).read_text()
        assert 30 <= json.loads((tmp_path / engine / "metrics.json").read_text())["tasks"]["goal"]["uploads"] < 72
    assert len({(tmp_path / engine / "model/goal.safetensors").read_bytes() for engine in ("local", "ray")}) == 1
