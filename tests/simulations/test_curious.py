"""The privacy experiments: each attack fails on the protocol, and succeeds once a protection is gone."""

import json
import math
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pripro.cli import main
from pripro_client.identity import Applicant
from pripro_common.crypto import blind_rsa, masking
from pripro_common.messages import Credential
from pripro_simulations.curious import auditing, linking, matching, membership, top_k
from pripro_simulations.curious.contract import Lab
from pripro_simulations.curious.devices import Planted
from pripro_simulations.curious.experiments import EXPERIMENTS, plan_experiment
from pripro_simulations.curious.views import PPA, RSP, watch
from pripro_simulations.defences.protection import FULL
from pripro_simulations.options import Options
from pripro_simulations.populations.folder import save_population
from pripro_simulations.populations.synthetic import synthetic_population


def lab(name, **options):
    return Lab(plan_experiment(EXPERIMENTS[name], Options(seed=1, **options)))


def figures(name, **options):
    return EXPERIMENTS[name].conduct(lab(name, **options)).figures


@pytest.mark.parametrize("task", ["goal", "cube"])
def test_a_view_holds_one_real_share_and_the_other_servers_dose(task):
    place, sights = lab("membership", tasks=(task,), clients=12, rounds=1), []
    federation = place.federation()
    watch(federation, sights.append)
    devices = federation.enrol(place.scenario.phones.people.values())
    place.run(federation, [Planted.of(device, coordinate=3) for device in devices])

    (sight,) = sights
    rsp, ppa = sight.views[RSP], sight.views[PPA]
    vectors = ((rsp.shares + ppa.shares) * masking.CLIP).astype(np.int64).astype(np.int32) / masking.CLIP
    assert (vectors == np.eye(1, sight.round.length, 3)).all()
    assert rsp.share_precision == ppa.share_precision == 0
    left = [np.delete(view.total, 3, axis=-1).ravel() for view in (rsp, ppa)]
    assert [each.std() for each in left] == pytest.approx([rsp.noise, ppa.noise], rel=0.1)
    assert abs(np.corrcoef(left)[0, 1]) < 0.1


def test_the_empirical_epsilon_is_under_the_stated_one_and_over_it_without_noise():
    found = figures("canary", clients=500, rounds=1)
    rsp, ppa, chance, noiseless = (each["epsilon_lower_bound"] for each in found["conditions"].values())
    assert found["stated_epsilon"] == pytest.approx(4, abs=0.01)
    assert chance < min(rsp, ppa) <= max(rsp, ppa) < 4 < noiseless


def test_the_bound_matches_the_closed_form_for_perfect_guesses():
    accuracy = 0.05 ** (1 / 100)
    assert auditing.lower_bound(100, 100, 100, 0, 0.05) == pytest.approx(math.log(accuracy / (1 - accuracy)))
    assert auditing.lower_bound(100, 100, 100, 1e-4, 0.05) < auditing.lower_bound(100, 100, 100, 0, 0.05)
    assert auditing.lower_bound(0, 100, 100, 1e-5, 0.05) == 0


def test_the_audit_nears_but_seldom_passes_the_epsilon_of_randomised_response():
    rng, bounds = np.random.default_rng(0), []
    for _ in range(40):
        present = rng.random(400) < 0.5
        told = present == (rng.random(400) < expit(2))
        bounds.append(auditing.audit(told - 0.5, present, 0)[0])
    assert np.median(bounds) > 1.5
    assert np.mean(np.array(bounds) > 2) <= 0.1


def test_linking_is_chance_unless_the_blinding_is_gone_or_broken():
    found = figures("linking", clients=60)["conditions"]
    assert found[PPA]["low"] <= found["chance"]["rate"] == 1 / 60
    assert found[linking.UNBLINDED]["rate"] == found[linking.ONE_FACTOR]["rate"] == 1


def test_linking_succeeds_on_real_applicants_with_short_blinding_factors(monkeypatch):
    monkeypatch.setattr(blind_rsa, "_random_unit", lambda _: int.from_bytes(os.urandom(32)))
    assert linking.link(lab("linking", clients=20), Applicant)[1].rate == 1


def test_linking_succeeds_on_phones_that_upload_in_the_order_of_enrolment():
    assert linking.link(lab("linking", clients=20), Applicant, shuffled=False)[1].rate == 1


def test_the_matcher_finds_login_tokens():
    modulus = blind_rsa.new_key().public_key().public_numbers().n
    enrolled = [matching.Enrolled(*(os.urandom(size) for size in (32, 255, 255))) for _ in range(5)]
    order = [3, 0, 4, 2, 1]
    uploads = [
        matching.Uploaded(Credential(b"", b"", os.urandom(255)), os.urandom(at) + enrolled[at].token) for at in order
    ]
    assert matching.match(enrolled, uploads, modulus) == order


def test_membership_stays_within_the_bound_and_succeeds_on_plain_averaging():
    found = figures("membership", clients=150, tasks=("goal", "groups", "cube"), rounds=2)
    auc = {name: each["auc"] for name, each in found["conditions"].items()}
    assert max(auc[RSP], auc[PPA]) < auc[membership.BOUND] + found["auc_margin"] < 0.9
    assert min(auc[membership.FEDAVG], auc[membership.FEDAVG_TOTALS]) > 0.99


def test_membership_succeeds_on_the_real_protocol_at_a_large_epsilon():
    found = figures("membership", clients=60, tasks=("cube",), epsilon=100)["conditions"]
    assert min(found[RSP]["auc"], found[PPA]["auc"]) > 0.9


def test_top_k_reads_the_baselines_and_finds_only_what_holds_for_outsiders_too(monkeypatch):
    monkeypatch.setattr(top_k, "LITERAL_PEOPLE", 3)
    found = figures("top-k", clients=150, tasks=("cube",))["conditions"]
    rate = {name: each["true_positive_rate"][5] for name, each in found.items()}
    assert rate[top_k.FEDAVG] > 0.99 and rate[top_k.LITERAL] == 1
    for role in (RSP, PPA, top_k.DEVICE):
        assert rate["chance"] < rate[role] < rate[top_k.OUTSIDERS] + 0.08


def test_top_k_succeeds_on_the_real_rsp_once_the_masks_are_gone(monkeypatch):
    monkeypatch.setattr(masking, "mask", lambda _, round: np.zeros(round.length, np.uint32))
    place = lab("top-k", clients=12, tasks=("cube",))
    miner = top_k.Miner(place, FULL)
    amounts = top_k.time_spent(miner.cube, list(place.scenario.phones.people.values()))
    assert top_k.true_positive_rate(miner.guesses(RSP), amounts, 3) == 1


def test_the_true_positive_rate_allows_for_ties_and_short_histories():
    amounts = np.array([[5, 2, 2, 0], [0, 0, 7, 0], [0, 0, 0, 0]])
    assert top_k.true_positive_rate(np.array([[9, 0, 8, 0]] * 3), amounts, 2) == 1
    assert top_k.true_positive_rate(np.array([[9, 0, 0, 8]] * 3), amounts, 2) == 1 / 3


def test_the_command_repeats_and_labels_its_baseline_in_every_output(tmp_path, capsys):
    command = ["attack", "canary", "--clients", "40", "--tasks", "groups", "--seed", "2", "--out"]
    assert main([*command, str(tmp_path / "one")]) == main([*command, str(tmp_path / "two")]) == 0

    printed, label = capsys.readouterr().out, "without noise (no privacy)"
    assert label in printed and "too few to catch a fault" in printed
    for name in ("report.html", "metrics.json", "results.csv"):
        assert label in (tmp_path / "one" / name).read_text("utf-8")
    assert json.loads((tmp_path / "one/metrics.json").read_text("utf-8"))["epsilon"] <= 4
    assert any((tmp_path / "one/model").iterdir())
    one, two = (pd.read_csv(tmp_path / run / "results.csv") for run in ("one", "two"))
    assert one.equals(two) and set(one.population) == {"synthetic"}


@pytest.mark.parametrize("option", ["--data", "--test"])
def test_people_who_are_not_marked_synthetic_are_refused(tmp_path, capsys, option):
    save_population(replace(synthetic_population(12, 0), synthetic=False), tmp_path / "people")
    assert main(["attack", "top-k", option, str(tmp_path / "people"), "--out", str(tmp_path / "run")]) == 2
    assert "synthetic people only" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_folder_of_synthetic_people_is_accepted(tmp_path):
    save_population(synthetic_population(12, 0), tmp_path / "people")
    assert len(lab("canary", data=tmp_path / "people").scenario.phones) == 12


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("canary --share 0.2", "--share is for attacks by liars"),
        ("top-k --tasks goal", "top-k attacks cube"),
        ("linking --clients 50000", "at most 2,000 phones"),
        ("nonsense", "top-k, membership, linking, canary"),
    ],
)
def test_bad_options_are_refused_with_the_cause(tmp_path, capsys, arguments, cause):
    assert main(["attack", *arguments.split(), "--out", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err
