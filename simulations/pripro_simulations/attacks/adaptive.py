"""Liars who rehearse each lie on their own pooled data, against the real decoder and blend, and tell the worst."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pripro_client.device import Job
from pripro_common.arrays import Floats, Integers, Model
from pripro_common.crypto.noise import relative_noise
from pripro_common.learning.updates import flatten
from pripro_common.length_check import triples
from pripro_common.ranking import among_new, blend
from pripro_common.ranking_quality import TOP, known_activities
from pripro_common.tasks.contract import Release
from pripro_common.tasks.cube import Cube, cube_of, group_in
from pripro_common.tasks.cube_decoding import Decoded
from pripro_common.tasks.exercise import each_hidden
from pripro_common.tasks.exercise_features import Inputs
from pripro_common.tasks.exercise_network import forward
from pripro_common.tasks.exercise_steps import upload
from pripro_simulations.attacks.adaptive_table import SEASONS, Recipe, forge, worst_recipe
from pripro_simulations.attacks.contract import Knowledge, longest
from pripro_simulations.attacks.ranking_lies import RankingLie

RISKS = np.r_[np.geomspace(1e-4, 0.5, 30), 1 - np.geomspace(0.3, 1e-9, 10)]
"""The chances of failing one check that the liars consider. The last goes with the longest upload that ever passes."""
STRENGTHS = 1, 0.7, 0.5, 0.35, 0.2
"""A device ignores an RBM that strays too far, so a weaker push may do more harm."""


class Quiz(NamedTuple):
    """Each pooled person's activities, hidden one at a time."""

    hidden: Floats
    known: Floats
    tastes: Floats
    owners: Integers
    """The person whose row it is."""

    def ndcg(self, scores: Floats) -> float:
        ahead = scores >= (scores * self.hidden).sum(axis=1, keepdims=True)
        places = np.maximum(np.count_nonzero(ahead & (self.known == 0), axis=1), 1)
        # A row with nothing known is no question, and everyone counts alike however many rows they have.
        weights = self.known.any(axis=1) / np.bincount(self.owners)[self.owners]
        return float(((places <= TOP) / np.log2(places + 1)) @ weights / (weights.sum() or 1))


class Adaptive(RankingLie):
    name = "adaptive"
    about = "try hundreds of lies on their own data, against the real defences, and tell the most harmful"

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._table: tuple[object, Recipe, Floats] = None, Recipe(), np.empty(0)
        self._update: tuple[object, Floats] = None, np.empty(0)

    def lie(self, job: Job, honest: Floats, liar: int) -> Floats:
        if not isinstance(job.task, Cube):
            if self._update[0] != job.round:
                self._update = job.round, self._worst_update(job)
            return self.reach(job) * self._update[1]
        layout = job.task.layout
        if self._table[0] != job.basis:
            self._table = job.basis, *self._worst_recipe(job, job.task)
        _, recipe, crowd = self._table
        return self.at_reach(job, forge(recipe, honest[None], np.array([liar]), crowd, layout)[0])

    def reach(self, job: Job) -> float:
        return self._rehearsed_length(job) if self.knowledge.checked else super().reach(job)

    def _rehearsed_length(self, job: Job) -> float:
        """Lies are chosen as if the check were on, so that an undefended run faces the same ones."""
        given = self.knowledge.length
        return self._gambles[job.round.task, job.round.number] if given is None else given

    @cached_property
    def _gambles(self) -> dict[tuple[str, int], float]:
        """Each round's length. One failure costs all later rounds, so it is worked out from the last backwards."""
        plan, lengths, to_come = self.knowledge.plan, {}, 0.0
        for round in reversed([each for each in plan.rounds(0) if each.task in self.tasks]):
            stage = plan.stages[round.task]
            tried = np.array([longest(triples.columns(round), stage.check_failure, risk) for risk in RISKS])
            gains = (1 - RISKS) * (tried ** (2 if round.taste else 1) / stage.rounds + to_come)
            lengths[round.task, round.number], to_come = float(tried[gains.argmax()]), gains.max()
        return lengths

    def _worst_recipe(self, job: Job, cube: Cube) -> tuple[Recipe, Floats]:
        layout, honest, quiz = cube.layout, self.pooled_vectors(job), self._quiz(job)
        stage, phones = self.knowledge.plan.stages[cube.name], self.knowledge.phones
        share, crowd = self.knowledge.liars / phones, honest[:, layout.activities].mean(axis=0)
        noise = relative_noise(job.round) / phones / stage.rounds**0.5
        # The first round's length, whichever round a process happens to see first.
        length = self._gambles[cube.name, 1] if self.knowledge.length is None else self.knowledge.length

        def table(vectors: Floats) -> Floats:
            return np.asarray(vectors[:, : layout.taste].T @ vectors / len(vectors))

        def rest_of(season: int) -> Floats:
            """The honest part of the table. Seasons after the first draw their people anew from the pool."""
            rng = np.random.default_rng(season)
            people = rng.choice(honest, len(honest)) if season else honest
            return (1 - share) * table(people) + rng.normal(0, noise, (layout.taste, layout.size))

        rests = [rest_of(season) for season in range(SEASONS)]

        def quality(recipe: Recipe, season: int) -> float:
            lies = length * forge(recipe, honest, np.arange(len(honest)), crowd, layout)
            return quiz.ndcg(Decoded(rests[season] + share * table(lies), noise, layout).chances(quiz.tastes))

        return worst_recipe(quality), crowd

    def _worst_update(self, job: Job) -> Floats:
        """Of length at most 1."""
        examples = [each.inputs for each in self.prepared(job) if each]
        honest, quiz, plan = self.pooled_vectors(job).mean(axis=0), self._quiz(job), self.knowledge.plan
        if not examples:
            return self.popularity_push(job, self.evenly(self.by_popularity[-1:]))
        inputs, phones = Inputs(*map(np.concatenate, zip(*examples, strict=True))), self.knowledge.phones
        share, cube = self.knowledge.liars / phones, None
        if Cube.name in job.earlier:
            decoded = cube_of(plan.study, wary=True).decode(job.earlier[Cube.name])
            cube = among_new(decoded.chances(quiz.tastes), quiz.known)

        def quality(lie: Floats) -> float:
            mean = (1 - share) * honest + share * self._rehearsed_length(job) * lie
            noise, rounds = relative_noise(job.round) / phones, plan.stages[job.task.name].rounds
            model, _ = job.task.next_model(job.model, {}, Release(mean, phones, noise, job.round.number, rounds))
            rbm = forward(model, inputs)[0]
            if cube is None:
                return quiz.ndcg(rbm)
            own = ((rbm - cube) * quiz.hidden).sum(axis=1)
            return quiz.ndcg(blend(cube, rbm, (np.bincount(quiz.owners, own)[quiz.owners] - own)[:, None]))

        directions = [each / (np.linalg.norm(each) or 1) for each in self._directions(job, inputs, quiz, honest)]
        return min((strength * each for strength in STRENGTHS for each in directions), key=quality)

    def _directions(self, job: Job, inputs: Inputs, quiz: Quiz, honest: Floats) -> Iterator[Floats]:
        logs, backward = forward(job.model, inputs)
        chances, order = np.exp(logs), self.by_popularity
        # Harm is greatest where a wrong activity is close to overtaking the right one.
        wrong = chances * (1 - quiz.hidden)
        uphill: Model = backward(
            (wrong - quiz.hidden * wrong.sum(axis=1, keepdims=True))
            * (chances * quiz.hidden).sum(axis=1, keepdims=True)
        )
        yield from (-honest, np.sign(-honest), upload(uphill), np.sign(flatten(uphill)))
        overrated = np.argsort(-(chances.sum(axis=0) + 1) / (quiz.hidden.sum(axis=0) + 1), kind="stable").tolist()
        middle = len(order) // 3
        for count in (1, 2, TOP, 2 * TOP):
            for decoys in (overrated[:count], order[middle : middle + count], order[-count:]):
                push = self.evenly(decoys)
                yield upload(backward(push / (push.sum() or 1) - chances))
                for favourites in (0, 1, TOP):
                    yield self.popularity_push(job, push - self.evenly(order[:favourites]))

    def _quiz(self, job: Job) -> Quiz:
        cube, parts = cube_of(self.knowledge.plan.study, wary=True), []
        for person in self.knowledge.pooled:
            known = known_activities(person, self.vocabulary)
            hidden, values = each_hidden(known), cube.describe(person, group_in(job.earlier, person)).values
            parts.append((hidden, known - hidden, cube.layout.tastes_without(values, hidden)))
        hidden, known_rows, tastes = map(np.concatenate, zip(*parts, strict=True))
        return Quiz(hidden, known_rows, tastes, np.repeat(np.arange(len(parts)), [len(each[0]) for each in parts]))
