"""Runs the `Rsp` by the study's calendar, keeping every step in the journal."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from msgspec.structs import replace
from prometheus_client import Counter

from pripro_common.crypto.randomness import SEED_BYTES, RandomBytes, stream
from pripro_common.errors import PeerError, UnavailableError
from pripro_common.messages import Round, SeasonKey
from pripro_common.model_folder import Published
from pripro_common.plan import Plan
from pripro_server.inbox import Credentials, Inbox
from pripro_server.journal import ClosedRound, Journal, OpenRound
from pripro_server.remote_ppa import RemotePpa
from pripro_server.rounds import Outcome, Rsp
from pripro_server.service import Clock, RoundsService

log = logging.getLogger(__name__)

T = TypeVar("T")
RELEASED, HELD_BACK, TOO_FEW, REFUSED = "released", "held back", "too few uploads", "refused by the PPA"
_TICK = 1.0
"""Seconds between looks at the wall clock, which may jump."""
_ROUNDS = Counter("pripro_rounds", "Rounds closed.", ["result"])


class StoppedError(Exception):
    """The operator asked the server to stop."""


class Seasons:
    """What the ServerApp drives in a deployment, in place of the bare `Rsp` of a simulation."""

    _open: OpenRound
    _key: SeasonKey

    def __init__(
        self, plan: Plan, journal: Journal, service: RoundsService, ppa: RemotePpa, clock: Clock, stop: threading.Event
    ) -> None:
        self._plan, self._journal, self._service, self._ppa = plan, journal, service, ppa
        self._clock, self._stop = clock, stop
        self._uploads: list[bytes] = []
        self._grace = min(plan.round_seconds, 3600)

    def rounds(self) -> Iterator[Round]:
        """Each when its time comes. After a stop it catches up, as far as the season lasts."""
        if left_open := self._patiently(self._journal.open_round):
            yield left_open.round
        while True:
            season = self._plan.season_at(self._clock())
            self._patiently(partial(self._journal.offer_season, season - 1))
            self._service.offer(self._patiently(self._journal.offered))
            closed = {each.round for each in self._patiently(self._journal.closed_rounds)}
            for round in (each for each in self._plan.rounds(season) if each not in closed):
                self._wait_until(round.opens)
                if self._patiently(partial(self._is_current, season)):
                    yield round
            while self._plan.season_at(self._clock()) == season:
                self._wait_until(self._clock() + _TICK, at_most=_TICK)

    def open(self, round: Round) -> bytes:
        self._open, self._uploads = self._patiently(lambda: self._begin(round)), []
        return self._open.announcement

    def collect(self) -> Iterable[bytes]:
        """Takes uploads until the deadline, and gives all that are stored."""
        if not self._open.closing:
            log.info("round %d of %s is open", self._open.round.number, self._open.round.task)
            self._service.announce(
                self._open.announcement,
                Inbox(self._open.round, Credentials(self._key)),
                self._patiently(self._journal.uploads),
            )
            self._wait_until(self._open.deadline, at_most=self._plan.round_seconds)
            # Devices have paid for the uploads that a full disk turned away, so they get time to send them again.
            while (later := self._service.store_failed + self._grace) > self._clock():
                self._wait_until(later)
            self._service.announce(b"", None)
            self._patiently(lambda: self._journal.update(replace(self._open, closing=True)))
        # In a fixed order, so that a second try asks the PPA exactly the same.
        return [upload for _, upload in sorted(self._patiently(self._journal.uploads).items())]

    def receive(self, upload: bytes) -> None:
        self._uploads.append(upload)

    def close(self) -> Outcome:
        outcome, result = self._patiently(self._finish)
        self._uploads = []
        self._service.offer(self._patiently(self._journal.offered))
        _ROUNDS.labels(result).inc()
        log.info("round %d of %s: %s, %d counted", outcome.round.number, outcome.round.task, result, outcome.counted)
        return outcome

    def _is_current(self, season: int) -> bool:
        """It also fetches the season's key, which the PPA gives only while the season lasts."""
        return self._plan.season_at(self._clock()) == season and bool(self._season_key(season))

    def _begin(self, round: Round) -> OpenRound:
        self._key, now, length = self._season_key(round.season), self._clock(), self._plan.round_seconds
        if (stored := self._journal.open_round()) and stored.round == round:
            # Devices could not upload while this server was down, so they get time now.
            self._journal.update(stored := replace(stored, deadline=max(stored.deadline, now + self._grace)))
            return stored
        # A late round is shorter, to catch up, but not so short that devices miss it.
        deadline = max(round.opens + length, now + max(length / 2, self._grace))
        rsp = self._rsp(round.season, os.urandom)
        opened = OpenRound(round, rsp.open(round), deadline, os.urandom(SEED_BYTES))
        self._journal.begin(opened, rsp.snapshot())
        return opened

    def _finish(self) -> tuple[Outcome, str]:
        round = self._open.round
        for closed in self._journal.closed_rounds():
            if closed.round == round:  # The last try was committed, though the store could not say so.
                return Outcome(round, closed.counted, closed.dropped), closed.result
        rsp = self._rsp(round.season, stream(self._open.dose_seed))
        rsp.open(round)
        for upload in self._uploads:
            rsp.receive(upload)
        uploaded = list(rsp.inbox.masked)
        try:
            outcome = rsp.close()
            result = RELEASED if outcome.model else HELD_BACK if outcome.held_back else TOO_FEW
        except PeerError as refusal:
            log.error("the PPA refused round %d of %s: %s", round.number, round.task, refusal)
            outcome, result = Outcome(round, 0, {}), REFUSED
        tasks = {name: self._plan.stages[name].task for name in rsp.published}
        models = Published(self._plan.study, tasks, rsp.published, []).files() if tasks else {}
        closed = ClosedRound(round, uploaded, outcome.counted, outcome.dropped, result)
        self._journal.finish(closed, rsp.snapshot(), models, offer=self._completes(round))
        return outcome, result

    def _completes(self, round: Round) -> bool:
        """Devices get finished models only. Last season's stay until all of this season's can replace them together."""
        earlier = any(season < round.season for season in self._journal.model_files())
        is_last_task = round.task == list(self._plan.stages)[-1]
        return round.number == self._plan.stages[round.task].rounds and (is_last_task or not earlier)

    def _rsp(self, season: int, random_bytes: RandomBytes) -> Rsp:
        rsp = Rsp(self._plan, self._key, self._ppa, random_bytes)
        if state := self._journal.state(season):
            rsp.restore(state)
        return rsp

    def _season_key(self, season: int) -> SeasonKey:
        if not (key := self._journal.season_key(season)):
            key = self._ppa.season_key()
            if (key.season, key.study) != (season, self._plan.digest):
                raise UnavailableError("the PPA is in another season or study; check both clocks")
            self._journal.keep_season_key(key)
        return key

    def _patiently(self, step: Callable[[], T]) -> T:
        """Tries until the PPA or the disk is back."""
        pause = min(0.25, self._plan.round_seconds / 10)
        while True:
            try:
                return step()
            except UnavailableError as error:
                log.warning("waiting: %s", error)
                self._wait_until(math.inf, at_most=pause)
                pause = min(2 * pause, 60, self._plan.round_seconds / 2)

    def _wait_until(self, moment: float, at_most: float = math.inf) -> None:
        """`at_most` seconds are counted on a clock that cannot be set, in case the moment came from a wrong one."""
        end = time.monotonic() + at_most
        while not self._stop.is_set() and (left := min(moment - self._clock(), end - time.monotonic())) > 0:
            self._stop.wait(min(left, _TICK))
        if self._stop.is_set():
            raise StoppedError
