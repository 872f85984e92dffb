"""A study, worked out: its tasks in order, and the terms of every round."""

import graphlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from msgspec import structs, to_builtins

from pripro_common import accounting
from pripro_common.activities import Vocabulary
from pripro_common.crypto.masking import CLIP
from pripro_common.errors import InputError, PeerError
from pripro_common.messages import Round
from pripro_common.settings import SettingError, checked
from pripro_common.study import DAY_SECONDS, SEASON_SECONDS, Study
from pripro_common.tasks.contract import Task
from pripro_common.tasks.registry import Registry

MAX_LENGTH = 1_000_000
MAX_NOISE_SCALE = 1500 * CLIP
"""Two such doses, on top of the largest cohort's total, still fit in a signed 32-bit word."""
_TAILS_END = 8.21
"""In standard deviations. No noise is larger, so an upload that pushes a release past it shows for certain."""


@dataclass(frozen=True, slots=True)
class Stage:
    task: Task
    share: float
    rounds: int
    noise_scale: int

    @property
    def check_failure(self) -> float:
        return accounting.check_failure(self.share / self.rounds, self.task.study.delta)


class Plan:
    """Each role builds its own from the study, and so never takes a round's terms on trust."""

    def __init__(self, study: Study, registry: Registry) -> None:
        if study.participants < study.minimum_cohort:
            cause = f"{study.participants} people are too few for the minimum cohort of {study.minimum_cohort}"
            raise SettingError(("participants",), cause)
        Vocabulary(study)  # It refuses a name that is listed twice.
        tasks = _in_order({name: build_task(name, study, registry) for name in study.tasks})
        shares = sum(task.settings.share for task in tasks)
        self.stages = {task.name: _stage(task, task.settings.share / shares) for task in tasks}
        # With every default spelled out, so that a later PriPro with other defaults cannot read it differently.
        settings = {
            name: to_builtins(each.task.settings) | {"rounds": each.rounds} for name, each in self.stages.items()
        }
        self.study = structs.replace(study, tasks=settings)
        self.digest = self.study.digest()
        counts = [stage.rounds for stage in self.stages.values()]
        self._rounds_before = dict(zip(self.stages, accumulate([0, *counts]), strict=False))
        self.round_seconds = _round_seconds(study, sum(counts))
        self._start = study.start.timestamp() if study.start else 0.0

    @property
    def delta_holds(self) -> bool:
        """Whether the chance that the noise's cut tails give a person away, which is not charged, is within 1% of δ."""
        gaps = (_TAILS_END - math.sqrt(accounting.cost(round)) for round in self.rounds(season=1))
        return sum(math.erfc(gap / math.sqrt(2)) / 2 for gap in gaps) <= 0.01 * self.study.delta

    def check_deployable(self) -> None:
        if not self.delta_holds:
            cause = f"the noise's tails end too soon for δ = {self.study.delta:g} to hold; lower epsilon or raise delta"
            raise SettingError(("epsilon",), cause)

    def season_at(self, moment: float) -> int:
        """For a Unix time. The first season also covers the time before the study starts, so that people can enrol."""
        return max(1, 1 + int((moment - self._start) // SEASON_SECONDS))

    def season_start(self, season: int) -> float:
        return self._start + (season - 1) * SEASON_SECONDS

    def rounds(self, season: int) -> Iterator[Round]:
        for stage in self.stages.values():
            for number in range(1, stage.rounds + 1):
                yield self._round(stage, season, number)

    def stage_of(self, round: Round, season: int) -> Stage:
        """Raises PeerError unless the round is one of this plan's, on exactly its terms."""
        stage = self.stages.get(round.task)
        if not stage or not 1 <= round.number <= stage.rounds or round != self._round(stage, season, round.number):
            raise PeerError("the round is not one that the study plans for this season")
        return stage

    def _round(self, stage: Stage, season: int, number: int) -> Round:
        task, turn = stage.task, self._rounds_before[stage.task.name] + number - 1
        opens = int(self.season_start(season)) + int(self.study.warm_up_days * DAY_SECONDS + turn * self.round_seconds)
        return Round(self.digest, season, task.name, number, task.size, task.taste, stage.noise_scale, opens)


def build_task(name: str, study: Study, registry: Registry) -> Task:
    if name not in registry:
        raise SettingError(("tasks", name), f"no such task; there are {', '.join(registry)}")
    task = registry[name](checked(study.tasks[name], registry[name].Settings, ("tasks", name)), study)
    if not 1 <= task.size <= MAX_LENGTH:
        raise SettingError(("tasks", name), f"it would send {task.size:,} numbers; the limit is {MAX_LENGTH:,}")
    if not 0 <= task.taste <= task.size or task.taste * task.size > MAX_LENGTH:
        cause = f"a table of {task.taste:,} × {task.size:,} is not possible; the limit is {MAX_LENGTH:,} cells"
        raise SettingError(("tasks", name), cause)
    return task


def _in_order(tasks: dict[str, Task]) -> list[Task]:
    if not tasks:
        raise SettingError(("tasks",), "the study has none; add a table such as [tasks.goal]")
    # Sorted, because the study's digest does not cover the order of its tables.
    needs = {name: [first for first in tasks[name].after if first in tasks] for name in sorted(tasks)}
    try:
        return [tasks[name] for name in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        raise InputError(f"these tasks wait for each other: {', '.join(error.args[1])}") from None


def _stage(task: Task, share: float) -> Stage:
    rounds = task.settings.rounds or task.default_rounds()
    allowance = share * accounting.allowance(task.study.epsilon, task.study.delta)
    scale = accounting.noise_scale(allowance / rounds, task.taste)
    if scale > MAX_NOISE_SCALE:
        raise SettingError(("epsilon",), f"it leaves too little for {rounds} rounds of {task.name}")
    return Stage(task, share, rounds, math.ceil(scale))


def _round_seconds(study: Study, rounds: int) -> float:
    room = SEASON_SECONDS - study.warm_up_days * DAY_SECONDS
    if study.round_hours is None:
        return 0.9 * room / rounds  # The rest is for a server that was down to catch up in.
    if 3600 * study.round_hours * rounds > room:
        cause = f"{rounds} rounds do not fit in the {room / DAY_SECONDS:g} days that the warm-up leaves of a season"
        raise SettingError(("round_hours",), cause)
    return 3600 * study.round_hours
