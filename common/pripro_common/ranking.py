"""One ranking, from whichever of the groups, cube and exercise models are published. It runs on the device."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from pripro_common.activities import UNKNOWN_CONTEXT, Context, Vocabulary
from pripro_common.arrays import Floats
from pripro_common.errors import InputError
from pripro_common.model_folder import Published
from pripro_common.person import Person
from pripro_common.ranking_quality import known_activities
from pripro_common.tasks.cube import Cube, group_in
from pripro_common.tasks.exercise import Exercise, each_hidden
from pripro_common.tasks.exercise_network import NOT_NEW, forward, log_softmax

RBM_WEIGHT = 0.6
"""Before a wary device has compared it with the cube and with its owner's history."""
USUAL_DIVERGENCE = 0.12
"""Each such divergence between the two models (Jeffreys, in nats) cuts the odds on the RBM by a factor of e."""
EVIDENCE_WEIGHT = 0.6
"""Below 1, as a person's activities are not independent."""
LONGEST_GAP = 1.5
"""The most by which the RBM can be heard to differ from the cube on one log-chance."""
ALTERNATIVES = 4
NOTABLE = 0.2
"""A cause is given as the reason if it adds at least this share to an activity's chance."""
LEAST_CHANCE = 1e-300


class Suggestion(NamedTuple):
    name: str
    chance: float
    reason: str


class Ranker:
    def __init__(self, published: Published) -> None:
        self._models = published.models
        cube, exercise = (published.tasks.get(name) if name in self._models else None for name in ("cube", "exercise"))
        self._cube = cube if isinstance(cube, Cube) else None
        self._exercise = exercise if isinstance(exercise, Exercise) else None
        if not self._cube and not self._exercise:
            held = ", ".join(self._models) or "none"
            raise InputError(f"a ranking needs a cube or an exercise model; the models here are: {held}")
        if not published.study.activities:
            raise InputError("the study lists no activities, so there is nothing to rank")
        self.vocabulary = Vocabulary(published.study)
        self.names = self.vocabulary.names

    def scores(self, person: Person, context: Context = UNKNOWN_CONTEXT) -> Floats:
        """The logarithm of the chance that the person chooses each of `names`."""
        if not self._cube:
            assert self._exercise
            return self._exercise.predict(self._models["exercise"], person, self._models)
        group, known = group_in(self._models, person), known_activities(person, self.vocabulary)
        described = self._cube.describe(person, group)
        grade = self._cube.grade(self._models["cube"], described, context)
        # The RBM speaks only of activities that would be new, so it divides their joint chance anew.
        if self._exercise and not known.all():
            hidden = np.vstack([np.zeros(len(known)), each_hidden(known)])
            inputs = self._exercise.read(person, group, hidden, self._models)
            rbm = forward(self._models["exercise"], inputs)[0]
            tastes = self._cube.layout.tastes_without(described.values, hidden)
            cube = among_new(self._cube.decode(self._models["cube"]).chances(tastes), inputs.known)
            logs = blend(cube[0], rbm[0], np.sum((rbm - cube) * hidden) if self._exercise.wary else None)
            grade.peers[~known] = np.exp(log_softmax(logs[~known])) * grade.peers[~known].sum()
        return np.log(np.maximum(grade.blended(), LEAST_CHANCE))

    def top(
        self, person: Person, context: Context = UNKNOWN_CONTEXT, count: int = 5, *, new: bool = False
    ) -> list[Suggestion]:
        """The best first. With `new`, what the person already does is left out."""
        scores, known = self.scores(person, context), known_activities(person, self.vocabulary)
        best = [int(at) for at in np.argsort(-scores, kind="stable") if not (new and known[at])][: max(count, 0)]
        return [
            Suggestion(
                self.names[at],
                float(np.exp(scores[at])),
                "You already do this." if known[at] else self._reason(person, context, at),
            )
            for at in best
        ]

    def alternatives(self, name: str) -> list[str]:
        """What to offer when an activity is rejected, the most alike first."""
        position = self.vocabulary.listed(name)
        if self._exercise:
            return [self.names[at] for at in self._exercise.alternatives(self._models["exercise"], position)]
        assert self._cube
        factors = self._cube.decode(self._models["cube"]).factors
        alike = np.argsort(-factors @ factors[position], kind="stable")
        return [self.names[at] for at in alike if at != position][:ALTERNATIVES]

    def unknown(self, person: Person) -> Counter[tuple[str, str]]:
        """How many of the person's rows name each activity, place or weather that the study does not list."""
        return self.vocabulary.unknown(person)

    def _reason(self, person: Person, context: Context, at: int) -> str:
        """The cause that adds the most to the cube's grade."""
        if not self._cube:
            return f"It fits your profile{' and what you already do' if person.activities else ''}."
        model = self._models["cube"]
        decoded = self._cube.decode(model)
        values = self._cube.describe(person, group_in(self._models, person)).values
        effects = decoded.effects(values)
        usual = decoded.popularity[at]
        causes = {
            "It is a favourite of people with a profile like yours.": effects.profile[at] / usual,
            "It is a favourite in your group.": effects.group[at] / usual,
        }
        for done in np.flatnonzero(values[: len(self.names)]):
            related = values[done] * decoded.by_activity[done, at]
            causes[f"People who do {self.names[done]} often do this too."] = related / usual
        slices = list(self.vocabulary.slices)
        for each in self.vocabulary.slices_of(context):
            causes[f"People often choose it {describe_slice(*slices[each])}."] = decoded.context_lift([each])[at] - 1
        best = max(causes, key=causes.__getitem__)
        if causes[best] >= NOTABLE:
            return best
        return "Many people do this." if usual > decoded.popularity.mean() else "It would be something different."


def among_new(chances: Floats, known: Floats) -> Floats:
    """The cube's chances as the RBM gives its own: logarithms, shared among the activities that would be new."""
    return log_softmax(np.log(chances) - NOT_NEW * known)


def blend(cube: Floats, rbm: Floats, evidence: Floats | float | None) -> Floats:
    """Both are log-chances among new activities, for one person or in a row for each.

    `evidence` is the log of how much likelier the RBM finds the person's own activities than the cube does. With None,
    the RBM is taken at its word.
    """
    gap = rbm - cube
    if evidence is None:
        return cube + RBM_WEIGHT * gap
    # Liars move a sum more easily than a table, so where the two models are far apart the RBM is the one to doubt.
    apart = ((np.exp(rbm) - np.exp(cube)) * gap).sum(axis=-1, keepdims=True)
    against = np.log(1 / RBM_WEIGHT - 1) + apart / USUAL_DIVERGENCE - EVIDENCE_WEIGHT * evidence
    return np.asarray(cube + (1 - np.tanh(against / 2)) / 2 * LONGEST_GAP * np.tanh(gap / LONGEST_GAP))


def describe_slice(axis: str, value: object) -> str:
    if axis == "office_hours":
        return "in office hours" if value else "in free time"
    return f"when the {axis} is “{value}”"
