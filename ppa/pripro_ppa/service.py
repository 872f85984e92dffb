"""The PPA's two gRPC services: thin shells around `Registrar` and `Ppa`."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from prometheus_client import Counter

from pripro_common.errors import PeerError, UnavailableError
from pripro_common.messages import CLOCK_TOLERANCE, Enrolment, Hidden, Round, decode, encode
from pripro_common.plan import Plan
from pripro_common.store.records import Records
from pripro_ppa.enrolment import Registrar
from pripro_ppa.keys import Keys
from pripro_ppa.releases import RELEASED, Ppa
from pripro_ppa.restore import RestoreGuard
from pripro_protos import services_pb2 as wire

log = logging.getLogger(__name__)

T = TypeVar("T")
Clock = Callable[[], float]
_BATCHES = Counter("pripro_enrolment_batches", "Enrolment batches closed.")


class EnrolmentService:
    def __init__(self, plan: Plan, keys: Keys, records: Records, clock: Clock) -> None:
        self._plan, self._clock, self._lock = plan, clock, threading.Lock()
        self._new_registrar = partial(Registrar, plan.study, keys, records=records)
        self._current = self._new_registrar(plan.season_at(clock()))

    def get_season_key(self, _request: wire.Empty) -> wire.SeasonKeyReply:
        with self._lock:
            registrar = self._registrar()
            return wire.SeasonKeyReply(
                season_key=encode(registrar.season_key()), closed_batches=registrar.closed_batches()
            )

    def enrol(self, request: wire.EnrolRequest) -> wire.EnrolReply:
        with self._lock:
            enrolled = self._registrar().enrol(Enrolment(request.token, request.season, request.blinded), self._clock())
        return wire.EnrolReply(blind_signature=enrolled.blind_signature, batch=enrolled.batch)

    def close_batch(self) -> None:
        with self._lock:
            if self._registrar().close_batch():
                _BATCHES.inc()
                log.info("closed an enrolment batch")

    def _registrar(self) -> Registrar:
        if (season := self._plan.season_at(self._clock())) != self._current.season:
            self._current = self._new_registrar(season)
        return self._current


class AgencyService:
    def __init__(self, plan: Plan, keys: Keys, records: Records, guard: RestoreGuard, clock: Clock) -> None:
        self._plan, self._records, self._guard, self._clock = plan, records, guard, clock
        self._new_ppa = partial(Ppa, plan, keys, records=records)
        self._ppas: dict[int, Ppa] = {}
        self._lock = threading.Lock()

    def open_seeds(self, request: wire.OpenSeedsRequest) -> wire.OpenSeedsReply:
        sealed = dict(zip(request.pseudonyms, request.sealed_seeds, strict=False))
        opened = self._ask(request.round, lambda ppa, round: ppa.open_seeds(round, sealed))
        return wire.OpenSeedsReply(
            pseudonyms=opened.pseudonyms, challenge=opened.challenge, comparison_key=opened.comparison_key
        )

    def begin_check(self, request: wire.Cohort) -> wire.Blobs:
        return self._blobs(request.round, lambda ppa, round: [ppa.begin_check(round, list(request.pseudonyms))])

    def compare(self, request: wire.CompareRequest) -> wire.Blobs:
        hidden = Hidden(request.points, request.mixed_vectors, request.mixed_products)
        return self._blobs(request.round, lambda ppa, round: [ppa.compare(round, hidden)])

    def verdicts(self, request: wire.RoundBlobs) -> wire.Blobs:
        return self._blobs(request.round, lambda ppa, round: ppa.verdicts(round, b"".join(request.blobs)))

    def release_sum(self, request: wire.Cohort) -> wire.Blobs:
        return self._release(request.round, lambda ppa, round: ppa.release_sum(round, list(request.pseudonyms)))

    def open_table(self, request: wire.Cohort) -> wire.Blobs:
        weights = dict(zip(request.pseudonyms, request.weights, strict=False))
        return self._blobs(request.round, lambda ppa, round: [ppa.open_table(round, weights)])

    def table_masks(self, request: wire.TableMasksRequest) -> wire.Blobs:
        return self._blobs(request.round, lambda ppa, round: ppa.table_masks(round, request.batch))

    def release_table(self, request: wire.RoundBlobs) -> wire.Blobs:
        return self._release(request.round, lambda ppa, round: ppa.release_table(round, list(request.blobs)))

    def _release(self, encoded: bytes, release: Callable[[Ppa, Round], bytes]) -> wire.Blobs:
        def noted(ppa: Ppa, round: Round) -> list[bytes]:
            answer = release(ppa, round)
            self._guard.note(round)
            log.info("released round %d of %s", round.number, round.task)
            return [answer]

        return self._blobs(encoded, noted)

    def _blobs(self, encoded: bytes, question: Callable[[Ppa, Round], list[bytes]]) -> wire.Blobs:
        return wire.Blobs(blobs=self._ask(encoded, question))

    def _ask(self, encoded: bytes, question: Callable[[Ppa, Round], T]) -> T:
        round = decode(encoded, Round)
        if round.opens > self._clock() + CLOCK_TOLERANCE:
            raise UnavailableError("the round has not opened by this server's clock")
        with self._lock:
            if self._guard.is_sealed(round) and self._records.get(RELEASED, encode(round)) is None:
                raise PeerError("the PPA was restored from a backup, and may have released this round before")
            if round.season not in self._ppas:
                self._ppas = {round.season: self._new_ppa(round.season)}
            return question(self._ppas[round.season], round)
