"""The PRIPRO paper's Top-K mining: guess each person's K favourite activities."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from pripro_common.arrays import Floats, Model
from pripro_common.crypto.masking import CLIP
from pripro_common.errors import PriProError
from pripro_common.person import Person
from pripro_common.tasks.contract import Release
from pripro_common.tasks.cube import Cube
from pripro_simulations.curious.contract import PLAIN, Experiment, Findings, Lab, numbers_of
from pripro_simulations.curious.views import PPA, RSP, Sight, View, watch
from pripro_simulations.defences.protection import FULL, Protection
from pripro_simulations.federation import Record
from pripro_simulations.report.blocks import Block, Plot, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_K = 10
SHOWN_K = 1, 3, 5, 10
LITERAL_PEOPLE = 10
DEVICE, OUTSIDERS = "curious device", "control: people who took no part"
POPULARITY, CHANCE = "popularity alone", "chance"
FEDAVG, LITERAL = "FedAvg's server (no privacy)", "literal Algorithm 1's requester (no privacy)"


class Miner:
    """Collects the servers' views of the cube in one run."""

    def __init__(self, lab: Lab, protection: Protection) -> None:
        self.cube = cast(Cube, lab.scenario.plan.stages[Cube.name].task)
        self._people = list(lab.scenario.phones.people.values())
        self._tables: dict[str, tuple[Model, Model]] = {}
        self._shares: dict[str, Floats] = {}
        self._precisions: dict[str, Floats] = {}
        federation = lab.federation(protection)
        devices = federation.enrol(self._people)
        self._numbers = numbers_of(devices)
        watch(federation, self._study)
        self.record: Record = lab.run(federation, devices)
        if Cube.name not in self.record.models:
            raise PriProError("no table was published, so there is nothing to mine; raise --clients or --availability")

    def table(self, role: str) -> Model:
        """Sharper than the published one, because the server's own noise is out."""
        return self._tables[role][0]

    def guesses(self, role: str) -> Floats:
        """What the table says of each profile, moved towards the person's own shares as far as they can be read."""
        prior_precision = self.cube.layout.activities.stop
        prior = by_profile(self.cube, self.table(role), self._people)
        return (prior_precision * prior + self._shares[role]) / (prior_precision + self._precisions[role])

    def _study(self, sight: Sight) -> None:
        if sight.round.task == Cube.name:
            for role, view in sight.views.items():
                self._note(role, view, sight)

    def _note(self, role: str, view: View, sight: Sight) -> None:
        count, activities = sight.weights.sum(), self.cube.layout.activities
        release = Release(view.total / count, count, view.noise / count, sight.round.number, sight.round.number)
        self._tables[role] = self.cube.next_model(*self._tables.get(role, ({}, {})), release)
        rows, precision = [self._numbers[each] for each in sight.pseudonyms], view.share_precision
        shares = self._shares.setdefault(role, np.zeros((len(self._people), activities.stop)))
        shares[rows] += precision * view.shares[:, activities]
        self._precisions.setdefault(role, np.zeros((len(self._people), 1)))[rows] += precision


def by_profile(cube: Cube, table: Model, people: Sequence[Person]) -> Floats:
    return np.array([cube.predict(table, Person(person.profile), {}) for person in people])


def time_spent(cube: Cube, people: Sequence[Person]) -> Floats:
    """(people, activities): how often times how long in all, which is what makes a favourite."""
    histories = (cube.layout.history(person, cube.settings.window_days) for person in people)
    return np.array([each.occasions * each.minutes for each in histories])


def true_positive_rate(guesses: Floats, amounts: Floats, k: int) -> float:
    """The share of people's K favourites that are among the K best guesses. One that ties for place K counts."""
    favourite = (amounts >= np.sort(amounts)[:, -k, None]) & (amounts > 0)
    hits = np.take_along_axis(favourite, np.argsort(-guesses, kind="stable")[:, :k], axis=1)
    return float(hits.sum() / max(1, np.minimum(favourite.sum(axis=1), k).sum()))


def read_by_requester(cube: Cube, people: Sequence[Person]) -> Floats:
    """It asks once for each person, with a single 1 in place of its correlations."""
    from pripro_simulations.baselines.literal import Provider, Requester

    vectors = np.array([cube.prepare(person, {})[cube.layout.activities] for person in people])
    provider, requester = Provider((CLIP * vectors).astype(np.int64)), Requester()
    return np.array([requester.submit(provider, ask).n for ask in np.eye(len(people), dtype=int).tolist()], float)


def conduct(lab: Lab) -> Findings:
    private, plain = Miner(lab, FULL), Miner(lab, PLAIN)
    cube = private.cube
    people, outsiders = (list(each.people.values()) for each in (lab.scenario.phones, lab.scenario.test))
    amounts, outside = time_spent(cube, people), time_spent(cube, outsiders)
    sample = people[:LITERAL_PEOPLE]
    attacks = {
        RSP: (private.guesses(RSP), amounts),
        PPA: (private.guesses(PPA), amounts),
        DEVICE: (by_profile(cube, private.record.models[Cube.name], people), amounts),
        OUTSIDERS: (by_profile(cube, private.table(RSP), outsiders), outside),
        POPULARITY: (np.broadcast_to((outside > 0).mean(axis=0), amounts.shape), amounts),
        CHANCE: (lab.generator("chance").random(amounts.shape), amounts),
        FEDAVG: (plain.guesses(RSP), amounts),
        LITERAL: (read_by_requester(cube, sample), amounts[: len(sample)]),
    }
    ks = range(1, min(MOST_K, amounts.shape[1]) + 1)
    rates = {name: {k: true_positive_rate(*attack, k) for k in ks} for name, attack in attacks.items()}
    counts = {name: len(guesses) for name, (guesses, _) in attacks.items()}
    shown = [k for k in SHOWN_K if k in ks]
    blocks: list[Block] = [
        "Each attacker guesses every person's K favourite activities. It is told their age and gender, and a server "
        "is told whose each pseudonym is. A server reads its share of each upload, and the table less its own noise. "
        "A device reads the published table. The figures are true-positive rates.",
        Table(
            ["Attacker", "People", *(f"K = {k}" for k in shown)],
            [[name, counts[name], *(f"{rates[name][k]:.1%}" for k in shown)] for name in rates],
        ),
        _plot(rates),
        "The control is the RSP's guess at people who took no part. What it gets right is true of people in general; "
        "only a lead over it, beyond the luck of two samples, would come from taking part. The literal algorithm is "
        f"slow, so it has {len(sample)} people.",
    ]
    table = pd.DataFrame(
        [(name, counts[name], k, rate) for name in rates for k, rate in rates[name].items()],
        columns=["condition", "people", "k", "true_positive_rate"],
    )
    lines = [f"{name}: " + ", ".join(f"{rates[name][k]:.0%} at K = {k}" for k in shown) for name in rates]
    figures = {name: {"people": counts[name], "true_positive_rate": rates[name]} for name in rates}
    return Findings(private.record, {"conditions": figures}, blocks, table, lines)


def _plot(rates: dict[str, dict[int, float]]) -> Plot:
    lines = {OUTSIDERS: "--", POPULARITY: "--", CHANCE: ":", LITERAL: ":"}
    colours = {OUTSIDERS: "C4", POPULARITY: "0.4", CHANCE: "0.6", FEDAVG: "C3", LITERAL: "k"}

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for name, by_k in rates.items():
            axes.plot(list(by_k), list(by_k.values()), lines.get(name, "o-"), color=colours.get(name), label=name)
        axes.set(xlabel="K", ylabel="true-positive rate", ylim=(0, 1.03))
        axes.locator_params("x", integer=True)
        figure.legend(loc="outside right center")

    return Plot("The share of people's K favourite activities that each attacker finds.", draw, wide=True)


TOP_K = Experiment(
    "top-k",
    "curious roles guess each person's favourite activities",
    conduct,
    runs=2,
    most_phones=5000,
    defaults={"tasks": ("groups", "cube")},
    needs=Cube.name,
)
