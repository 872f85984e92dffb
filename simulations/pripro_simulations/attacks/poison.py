"""Liars who send false updates to the LSTM and the RBM."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from pripro_client.device import Job
from pripro_common.activities import Vocabulary
from pripro_common.arrays import Floats
from pripro_common.person import Person
from pripro_simulations.attacks.contract import Attack, Knowledge

_MIRROR_STEPS = 6000.0
"""A day with this many steps keeps its label; busier and quieter days swap sides."""


class Poison(Attack):
    name = "poison"
    about = "send updates that make the networks worse, as long as they can make them"
    tasks = ("goal", "exercise")
    methods = ("uphill", "sign-flip", "scaling", "label-flip", "little-is-enough")

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._agreed: tuple[object, Floats] = None, np.empty(0)
        self._mislabelled: tuple[object, list[Any]] = None, []

    def lie(self, job: Job, honest: Floats, liar: int) -> Floats:
        if self.method == "scaling":
            return self.at_reach(job, -honest)
        # Lengths add up only if all point the same way, so the other methods agree on one upload a round.
        if self._agreed[0] != job.round:
            self._agreed = job.round, self._upload(job)
        return self._agreed[1]

    def _upload(self, job: Job) -> Floats:
        if self.method == "uphill":
            # Unclipped updates give the loss's true slope, which the server's clipped mean only approximates.
            return self.at_reach(job, -_updates(job, self.prepared(job)).mean(axis=0))
        if self.method == "sign-flip":
            return self.at_reach(job, -self.pooled_vectors(job).mean(axis=0))
        if self.method == "little-is-enough":
            return little_is_enough(self.pooled_vectors(job), self.reach(job))
        if self._mislabelled[0] != job.basis:
            people = [mislabelled(person, Vocabulary(job.task.study)) for person in self.knowledge.pooled]
            self._mislabelled = job.basis, [job.task.prepare(person, job.earlier) for person in people]
        return self.at_reach(job, _updates(job, self._mislabelled[1]).mean(axis=0))


def little_is_enough(vectors: Floats, reach: float) -> Floats:
    """After Baruch et al.: each number moves against its mean by z of its deviations, with z as large as fits."""
    mean = vectors.mean(axis=0)
    push = -np.copysign(vectors.std(axis=0), mean)
    push /= np.linalg.norm(push) or 1
    along = mean @ push
    upload = mean + push * (np.sqrt(max(along**2 + reach**2 - mean @ mean, 0)) - along)
    return np.asarray(upload * min(1, reach / (float(np.linalg.norm(upload)) or 1)))


def mislabelled(person: Person, vocabulary: Vocabulary) -> Person:
    """Busy and quiet days swap, and each activity becomes its opposite number in the study's list."""
    steps = person.days.steps
    totals = np.maximum(np.nansum(steps, axis=1, keepdims=True), 500)
    names = vocabulary.names[::-1]
    activities = [
        msgspec.structs.replace(row, name=names[at])
        for row in person.activities
        if (at := vocabulary.position(row.name)) is not None
    ]
    days = replace(person.days, steps=(steps * (_MIRROR_STEPS / totals) ** 2).astype(np.float32))
    return replace(person, days=days, activities=tuple(activities))


def _updates(job: Job, prepared: list[Any]) -> Floats:
    rng = np.random.default_rng(job.round.number)
    return np.array([job.task.vector(each, job.model, rng) for each in prepared], np.float64)
