"""Liars who rehearse their lies against the real decoder, and tell the worst."""

from pripro_client.device import Job
from pripro_common.arrays import Floats
from pripro_common.tasks.cube import Cube
from pripro_simulations.attacks.ranking_lies import RankingLie


class Adaptive(RankingLie):
    name = "adaptive"
    about = "each add one of a few rare activities to what they really do"

    def lie(self, job: Job, honest: Floats, liar: int) -> Floats:
        decoys = self.by_popularity[-3:]
        if not isinstance(job.task, Cube):
            return self.at_reach(job, self.popularity_push(job, self.evenly(decoys)))
        lie = honest.copy()
        lie[decoys[liar % len(decoys)]] += 1
        return self.at_reach(job, lie)
