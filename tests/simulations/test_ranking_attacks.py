"""The ranking attacks, on releases imitated in plain numbers. The protocol itself is tested elsewhere."""

import copy
from functools import cache

import numpy as np
import pytest

from pripro_client.device import Job
from pripro_common.crypto.noise import relative_noise
from pripro_common.model_folder import Published
from pripro_common.person import Activity, Person
from pripro_common.plan import Plan
from pripro_common.ranking import Ranker, blend
from pripro_common.study import Study
from pripro_common.tasks.contract import Release
from pripro_simulations.assessments.ranking import measure
from pripro_simulations.attacks import adaptive_table
from pripro_simulations.attacks.adaptive import Adaptive
from pripro_simulations.attacks.contract import Knowledge
from pripro_simulations.attacks.ranking_lies import BadMouth, OnOff, Promote
from pripro_simulations.plugins import tasks_with
from pripro_simulations.populations.synthetic import synthetic_population

PHONES, LIARS = 800, 160
EVERYONE = list(synthetic_population(PHONES + 200, seed=0).people.values())
PEOPLE, HELD_OUT = EVERYONE[:PHONES], EVERYONE[PHONES:]
NAMES = sorted({row.name for person in EVERYONE for row in person.activities})


def plan_of(names=NAMES, slots=2):
    tasks = {"cube": {"rounds": slots}, "exercise": {"rounds": 2}}
    return Plan(Study(participants=PHONES, activities=names, tasks=tasks), tasks_with([]))


PLAN = plan_of()


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    choices = {"traits": (0, 1), "coalitions": (1, 8), "decoys": (1, 20), "by_profile": (False, True)}
    monkeypatch.setattr(adaptive_table, "CHOICES", choices)
    monkeypatch.setattr(adaptive_table, "STARTS", adaptive_table.STARTS[-1:])
    monkeypatch.setattr(adaptive_table, "FINALISTS", 2)


def attack_of(kind, plan=PLAN, pooled=PEOPLE[:LIARS], *, checked=True, **options):
    return kind(Knowledge(plan, pooled, LIARS, PHONES, checked, **options))


def first_jobs(plan, name):
    task = plan.stages[name].task
    model = task.first_model({}, np.random.default_rng(0))
    return [Job(round, task, model, {}, (name, {})) for round in plan.rounds(1) if round.task == name]


@cache
def figures(kind=None, *, defended=True, targets=()):
    attack, rng, models = kind and attack_of(kind, checked=defended), np.random.default_rng(0), {}
    for name, stage in PLAN.stages.items():
        task, earlier, state = stage.task, dict(models), {}
        model, prepared = task.first_model(earlier, rng), [task.prepare(person, earlier) for person in PEOPLE]
        for round in (each for each in PLAN.rounds(1) if each.task == name):
            sent = np.array([task.vector(each, model, rng) for each in prepared], float)
            sent /= np.maximum(np.linalg.norm(sent, axis=1, keepdims=True), 1)
            for liar in range(LIARS if attack else 0):
                sent[liar] = attack.lie(Job(round, task, model, earlier, (name, {})), sent[liar], liar)
            total, noise = sent[:, : task.taste].T @ sent if task.taste else sent.sum(axis=0), relative_noise(round)
            release = Release(rng.normal(total, noise) / PHONES, PHONES, noise / PHONES, round.number, stage.rounds)
            # Averaging is a trust rule, so an undefended table is its last release.
            model, state = task.next_model(model, state if defended else {}, release)
        models[name] = task.publishable(model)
    tasks = {name: copy.copy(stage.task) for name, stage in PLAN.stages.items()}
    for task in tasks.values():
        task.wary = defended
    return measure(
        Ranker(Published(PLAN.study, tasks, models, [])), HELD_OUT, targets or (attack.targets if attack else ())
    )


@pytest.mark.parametrize("kind", [BadMouth, OnOff])
def test_bad_mouthing_ruins_an_undefended_ranking_and_only_dents_a_defended_one(kind):
    clean = figures(targets=attack_of(kind).targets)
    assert figures(kind)["ndcg"] > 0.85 * clean["ndcg"]
    assert figures(kind, defended=False)["ndcg"] < 0.75 * clean["ndcg"]
    assert figures(kind, defended=False)["target_rank"] > 1.3 * clean["target_rank"]


def test_promotion_lifts_its_target_and_less_so_when_defended():
    clean = figures(targets=attack_of(Promote).targets)
    assert figures(Promote, defended=False)["target_rank"] < figures(Promote)["target_rank"] < clean["target_rank"]


def test_adaptive_liars_do_more_harm_than_the_others_but_less_than_with_no_defence():
    others = min(figures(kind)["ndcg"] for kind in (BadMouth, OnOff, Promote))
    assert figures(Adaptive, defended=False)["ndcg"] < figures(Adaptive)["ndcg"] < others


@pytest.mark.parametrize("name", ["cube", "exercise"])
@pytest.mark.parametrize("kind", [BadMouth, Promote, Adaptive])
def test_a_lie_is_the_same_in_every_process_and_with_no_check_but_for_its_length(kind, name):
    first, last = first_jobs(PLAN, name)
    checked, unchecked = (attack_of(kind, pooled=PEOPLE[:40], checked=each) for each in (True, False))
    honest = checked.pooled_vectors(first)[3]
    checked.lie(first, honest, 0)
    short, long = (each.lie(last, honest, 3) for each in (checked, unchecked))
    assert np.linalg.norm(short) < 1.3
    assert short / checked.reach(last) == pytest.approx(long / unchecked.reach(last))


@pytest.mark.parametrize(("period", "attacking"), [(2, [1, 3, 5, 7]), (4, [2, 3, 6, 7]), (3, [1, 3, 4, 6, 7])])
def test_on_off_attacks_in_the_later_half_of_each_period_and_last(period, attacking):
    plan = plan_of(slots=7)
    attack, jobs = attack_of(OnOff, plan, period=period), first_jobs(plan, "cube")
    honest = attack.pooled_vectors(jobs[0])[0]
    assert [job.round.number for job in jobs if (attack.lie(job, honest, 0) != honest).any()] == attacking


def test_targets_are_the_given_ones_or_come_from_the_liars_own_data():
    plan = plan_of(["golf", "swim", "yoga"])
    pooled = [Person(activities=tuple(map(Activity, names))) for names in (["yoga"], ["yoga", "golf"])]
    assert attack_of(BadMouth, plan, pooled).targets[:2] == ("yoga", "golf")
    assert attack_of(Promote, plan, pooled).targets == ("swim",)
    assert attack_of(BadMouth, plan, pooled, targets=(" Swim",)).targets == ("swim",)


@pytest.mark.parametrize("names", [["yoga"], ["golf", "swim", "yoga"]])
@pytest.mark.parametrize("person", [Person(), Person(activities=(Activity("yoga"),))])
@pytest.mark.parametrize("kind", [BadMouth, Promote, Adaptive])
def test_one_liar_who_knows_next_to_nothing_still_lies(kind, person, names):
    plan = plan_of(names)
    attack = attack_of(kind, plan, [person])
    for job in (first_jobs(plan, name)[-1] for name in ("cube", "exercise")):
        lie = attack.lie(job, attack.pooled_vectors(job)[0], 0)
        assert lie.shape == (job.task.size,) and np.isfinite(lie).all()


def test_a_wary_device_follows_the_rbm_as_far_as_its_own_history_bears_it_out():
    cube, near, far = np.log([[0.5, 0.3, 0.2], [0.4, 0.3, 0.3], [0.02, 0.03, 0.95]])
    refuted, unknown, confirmed = (blend(cube, near, np.array(evidence))[2] for evidence in (-5.0, 0.0, 5.0))
    assert cube[2] < refuted < unknown < confirmed < near[2]
    assert (blend(cube, far, np.array(0.0)).argmax(), blend(cube, far, None).argmax()) == (0, 2)
