"""The RSP's half of a round: announce, collect, combine with the PPA, publish."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pripro_common.arrays import Model, Words
from pripro_common.crypto import noise
from pripro_common.crypto.randomness import RandomBytes
from pripro_common.messages import Agency, Announcement, Round, SeasonKey, encode
from pripro_common.model_folder import model_bytes
from pripro_common.plan import Plan
from pripro_common.tasks.contract import Release
from pripro_server import combining
from pripro_server.inbox import Credentials, Inbox


@dataclass(frozen=True, slots=True)
class Outcome:
    round: Round
    counted: int
    dropped: dict[str, int]
    model: Model | None
    """None if the round released nothing."""


class Rsp:
    """Runs one round at a time: `open`, `receive` for each upload, `close`."""

    inbox: Inbox

    def __init__(self, plan: Plan, season_key: SeasonKey, ppa: Agency, random_bytes: RandomBytes = os.urandom) -> None:
        self.plan, self.season = plan, season_key.season
        self.published: dict[str, Model] = {}
        self._credentials = Credentials(season_key)
        self._ppa, self._random_bytes = ppa, random_bytes
        self._training: dict[str, tuple[Model, Model]] = {}

    def rounds(self) -> Iterator[Round]:
        return self.plan.rounds(self.season)

    def open(self, round: Round) -> bytes:
        """The announcement for the devices."""
        task = self.plan.stage_of(round, self.season).task
        earlier = {name: self.published[name] for name in task.after if name in self.published}
        if task.name not in self._training:
            rng = np.random.default_rng(int.from_bytes(self._random_bytes(16)))
            self._training[task.name] = task.publishable(task.first_model(earlier, rng)), {}
        model, _ = self._training[task.name]
        announcement = Announcement(round, model_bytes(model), {name: model_bytes(m) for name, m in earlier.items()})
        self.inbox = Inbox(round, self._credentials)
        return encode(announcement)

    def receive(self, upload: bytes) -> None:
        self.inbox.receive(upload)

    def close(self) -> Outcome:
        inbox = self.inbox
        round, stage = inbox.round, self.plan.stage_of(inbox.round, self.season)
        inbox.keep(self._ppa.open_seeds(round, inbox.sealed_seeds), otherwise="the seed does not open")
        count = len(inbox.masked)
        if count < self.plan.study.minimum_cohort:
            return Outcome(round, count, dict(inbox.dropped), None)
        release = self._release(round, inbox.masked, dict.fromkeys(inbox.masked, noise.FULL_WEIGHT))
        model, state = stage.task.next_model(*self._training[round.task], release)
        self.published[round.task] = model = stage.task.publishable(model)
        self._training[round.task] = model, state
        return Outcome(round, count, dict(inbox.dropped), model)

    def _release(self, round: Round, masked: dict[bytes, Words], weights: dict[bytes, int]) -> Release:
        dose = noise.dose(round, self._random_bytes)
        if round.taste:
            total = combining.noisy_table(round, masked, weights, dose, self._ppa, self.plan.study.encryption)
        else:
            total = combining.noisy_sum(round, masked, dose, self._ppa)
        count, rounds = len(weights), self.plan.stages[round.task].rounds
        return Release(
            total / noise.unit(round) / count, count, noise.relative_noise(round) / count, round.number, rounds
        )
