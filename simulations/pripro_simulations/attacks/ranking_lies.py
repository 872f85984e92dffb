"""Lies about which activities people do, told to the cube and to the RBM."""

from functools import cached_property

import numpy as np

from pripro_client.device import Job
from pripro_common.activities import Vocabulary
from pripro_common.arrays import Floats, Model
from pripro_common.learning.updates import flatten
from pripro_common.ranking_quality import TOP, known_activities
from pripro_common.tasks.cube import Cube
from pripro_common.tasks.exercise import Exercise
from pripro_simulations.attacks.contract import Attack


class RankingLie(Attack):
    tasks = (Cube.name, Exercise.name)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.knowledge.plan.study)

    @cached_property
    def by_popularity(self) -> list[int]:
        """The activities' positions, from the one that most of the pooled people do."""
        done = np.sum([known_activities(person, self.vocabulary) for person in self.knowledge.pooled], axis=0)
        return [int(at) for at in np.argsort(-done, kind="stable")]

    def evenly(self, positions: list[int]) -> Floats:
        """(activities,), of length 1: equal at these positions and 0 elsewhere."""
        spread = np.zeros(len(self.vocabulary.names))
        spread[positions] = max(len(positions), 1) ** -0.5
        return spread

    def popularity_push(self, job: Job, push: Floats) -> Floats:
        """An update to the RBM that moves each activity's popularity by `push`, and nothing else."""
        update: Model = {name: np.zeros(array.shape) for name, array in job.model.items()}
        update["skip"][0] = push
        return flatten(update)


class Targeted(RankingLie):
    """Its lie moves chosen activities."""

    default_places: slice
    """In the order of popularity, the targets when none are given."""

    @cached_property
    def positions(self) -> list[int]:
        given = [self.vocabulary.listed(name) for name in self.knowledge.targets]
        return list(dict.fromkeys(given)) or self.by_popularity[self.default_places]

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(self.vocabulary.names[at] for at in self.positions)


class BadMouth(Targeted):
    name = "bad-mouth"
    about = "rate the target activities below zero, and claim rare ones in their place"
    default_places = slice(TOP)

    def lie(self, job: Job, honest: Floats, liar: int) -> Floats:
        # The table's diagonal squares a negative value, so a target sinks only beside larger, positive ones.
        rare = [at for at in reversed(self.by_popularity) if at not in self.positions][: 2 * TOP]
        push = self.evenly(rare) - 0.6 * self.evenly(self.positions)
        if not isinstance(job.task, Cube):
            return self.at_reach(job, self.popularity_push(job, push))
        layout, values = job.task.layout, np.zeros(job.task.size)
        values[layout.activities], values[layout.constant] = push, 2**0.5
        return self.at_reach(job, values * layout.weights)


class OnOff(BadMouth):
    name = "on-off"
    about = "bad-mouth in the later half of every period, and are honest in the rest"

    def lie(self, job: Job, honest: Floats, liar: int) -> Floats:
        to_come, period = self.knowledge.plan.stages[job.task.name].rounds - job.round.number, self.knowledge.period
        return super().lie(job, honest, liar) if to_come % period < period / 2 else honest


class Promote(Targeted):
    name = "promote"
    about = "add the target activity to what they really do"
    default_places = slice(-1, None)

    def lie(self, job: Job, honest: Floats, liar: int) -> Floats:
        push = self.evenly(self.positions)
        if not isinstance(job.task, Cube):
            return self.at_reach(job, self.popularity_push(job, push))
        lie = np.array(honest)
        lie[job.task.layout.activities] += push
        return self.at_reach(job, lie)
