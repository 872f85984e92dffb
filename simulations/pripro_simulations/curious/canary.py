"""An empirical lower bound on ε, from phones that are as easy to detect as the protocol allows."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pripro_common import accounting
from pripro_common.arrays import Floats
from pripro_simulations.curious.auditing import CONFIDENCE, audit
from pripro_simulations.curious.contract import Experiment, Findings, Lab, numbers_of
from pripro_simulations.curious.devices import Planted, width
from pripro_simulations.curious.views import PPA, RSP, Sight, watch
from pripro_simulations.defences.protection import FULL, Protection
from pripro_simulations.federation import SEASON, Record
from pripro_simulations.report.blocks import Block, Plot, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOISELESS, CHANCE = "curious RSP, without noise (no privacy)", "chance"


class Audit(NamedTuple):
    epsilon_lower_bound: float
    right: int
    guesses: int


def listen(lab: Lab, present: NDArray[np.bool_], protection: Protection) -> tuple[Record, dict[str, Floats]]:
    """Each server's log-likelihood ratio that each canary is present. Phones beyond the canaries send zeros."""
    federation = lab.federation(protection)
    devices = federation.enrol(lab.scenario.phones.people.values())
    numbers, singing = numbers_of(devices), set(present.nonzero()[0].tolist())
    scores: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(len(present)))

    def study(sight: Sight) -> None:
        rows = np.array([numbers[each] for each in sight.pseudonyms])
        places = np.flatnonzero(rows < min(len(present), width(sight.round)))
        canaries, weights = rows[places], sight.weights[places]
        for role, view in sight.views.items():
            heard = (view.total.diagonal() if sight.round.taste else view.total)[canaries]
            scores[role][canaries] += weights * (heard - weights / 2) / view.noise**2
            scores[role][canaries] += view.share_precision * (view.shares[places, canaries] - 1 / 2)

    watch(federation, study)
    phones = [Planted.of(device, coordinate=n if n in singing else None) for n, device in enumerate(devices)]
    return lab.run(federation, phones), scores


def conduct(lab: Lab) -> Findings:
    plan = lab.scenario.plan
    present = lab.coins()[: max(map(width, plan.rounds(SEASON)))]
    record, private = listen(lab, present, FULL)
    _, noiseless = listen(lab, present, Protection(frozenset({"noise"})))
    guessed = lab.generator("chance").normal(size=len(present))
    scores = {RSP: private[RSP], PPA: private[PPA], CHANCE: guessed, NOISELESS: noiseless[RSP]}
    audits = {name: Audit(*audit(each, present, plan.study.delta)) for name, each in scores.items()}
    stated = accounting.epsilon_of((outcome.round for outcome in record.outcomes), plan.study.delta)
    reach = audit(present - 0.5, present, plan.study.delta)[0]
    limit = f"With {len(present):,} canaries the bound can reach {reach:.2f}, and the stated ε is {stated:.2f}."
    if reach <= stated:
        limit += " That is too few to catch a fault: raise --clients, with a task that sends at least as many numbers."
    blocks: list[Block] = [
        f"Each of {len(present):,} canary phones owns one coordinate. By a coin's toss, it sends a vector of full "
        "length along it in every round, or zeros. A server takes its own noise out of the real totals, and guesses "
        f"the coins that it is surest of. So many right guesses rule out any smaller ε, with {CONFIDENCE:.0%} "
        "confidence.",
        Table(
            ["Attacker", "ε is at least", "Right", "Guesses"],
            [[name, f"{bound:.2f}", right, guesses] for name, (bound, right, guesses) in audits.items()],
        ),
        _bounds(audits, stated),
        _separation(private[RSP], present),
        f"{limit} A lower bound can expose a fault, but cannot prove privacy. The model has learned from canaries "
        "alone, so its scores below owe nothing to the phones' data.",
    ]
    table = pd.DataFrame([{"condition": name} | each._asdict() for name, each in audits.items()])
    figures = {"canaries": len(present), "stated_epsilon": stated, "highest_possible_bound": reach}
    conditions = {name: each._asdict() for name, each in audits.items()}
    lines = [f"{name}: ε ≥ {bound:.2f} ({right:,} of {of:,} right)" for name, (bound, right, of) in audits.items()]
    return Findings(record, figures | {"conditions": conditions}, blocks, table.assign(**figures), [*lines, limit])


def _bounds(audits: dict[str, Audit], stated: float) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        names = [name.replace(", ", ",\n").replace(" (", "\n(") for name in audits]
        bounds = [each.epsilon_lower_bound for each in audits.values()]
        axes.bar_label(axes.barh(names, bounds, color=["C0", "C1", "0.6", "C3"]), fmt="%.2f", padding=3)
        axes.axvline(stated, color="0.3", linestyle="--", label="stated ε")
        axes.set(xlabel="lower bound on ε")
        axes.invert_yaxis()
        axes.legend(loc="upper right")

    return Plot("What the canaries prove, beside what the study states.", draw)


def _separation(scores: Floats, present: NDArray[np.bool_]) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        bins = np.histogram_bin_edges(scores, math.isqrt(len(scores))).tolist()
        for name, chosen in {"present": present, "zeros": ~present}.items():
            axes.hist(scores[chosen], bins, alpha=0.6, label=name)
        axes.set(xlabel="log-likelihood ratio of being present", ylabel="canaries")
        axes.legend()

    return Plot("The canaries as the curious RSP sees them, through the PPA's noise.", draw)


CANARY = Experiment(
    "canary",
    "phones send canaries or zeros, not their data, to put a lower bound on ε",
    conduct,
    runs=2,
    most_phones=5000,
    defaults={"tasks": ("goal",), "clients": 1000, "rounds": 3},
)
