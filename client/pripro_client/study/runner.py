"""`device run`: polls, trains, charges, uploads, and installs validated models. It opens no port."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from hashlib import sha256

import numpy as np

from pripro_client import diary
from pripro_client.app import client_app
from pripro_client.device import Device
from pripro_client.home import Home
from pripro_client.identity import Identity
from pripro_client.ledger import DiskLedger, LedgerFile
from pripro_client.study.enrolling import identity_for
from pripro_client.study.link import Link
from pripro_client.study.membership import MOST_DELTA, Membership
from pripro_common.activities import Vocabulary
from pripro_common.errors import InputError, PeerError, PriProError, UnavailableError
from pripro_common.flower import Message, content, node_context, payload
from pripro_common.messages import CLOCK_TOLERANCE, Announcement, decode
from pripro_common.model_folder import MANIFEST, Published
from pripro_common.person import Person
from pripro_common.plan import Plan
from pripro_common.tasks.registry import known_tasks

log = logging.getLogger(__name__)

_POLLS_A_ROUND = 8
_LONGEST_PAUSE = 900


class Runner:
    def __init__(self, home: Home, file: LedgerFile, clock: Callable[[], float] = time.time) -> None:
        self._home, self._file, self._clock = home, file, clock
        self._membership = Membership.current(file)
        self._plan = Plan(self._membership.study, known_tasks())
        self._answered = self._installed = b""

    def run(self, stop: threading.Event) -> None:
        """Until it is stopped, or the owner leaves the study."""
        usual, failures = min(self._plan.round_seconds / _POLLS_A_ROUND, _LONGEST_PAUSE), 0
        while not stop.is_set():
            try:
                if not self.step():
                    return
                failures = 0
            except PriProError as error:
                failures += 1
                log.warning("%s", error)
            # Jitter keeps devices from returning all at once. Even backed off, a device tries twice a round.
            stop.wait(usual * min(2**failures, _POLLS_A_ROUND / 3) * random.uniform(0.5, 1.5))

    def step(self) -> bool:
        """One poll, and whatever it brings. False once the owner has left."""
        membership = Membership.of(self._file)
        if not membership or membership.state == "left" or membership.card != self._membership.card:
            return False
        self._membership = membership
        if membership.state == "paused":
            return True
        # A new connection each time, so that the RSP cannot follow one from round to round.
        with closing(Link(membership.card)) as link:
            announcement, models = link.poll(self._answered, self._installed)
            try:
                season = self._plan.season_at(self._clock())
                identity = identity_for(season, membership.card.invitation, self._file, link)
                if identity and announcement:
                    self._answer(announcement, identity, link)
            finally:  # Last, because installing takes seconds and the round has a deadline.
                if models:
                    self._install(models)
        return True

    def _answer(self, announcement: bytes, identity: Identity, link: Link) -> None:
        round = decode(announcement, Announcement).round
        if round.opens > self._clock() + CLOCK_TOLERANCE:
            raise PeerError("by this device's clock the round has not opened yet; run `pripro device doctor`")
        self._plan.stage_of(round, identity.season)
        if not any(each.round == round and each.acknowledged for each in self._file.charges()):
            ledger = DiskLedger(self._file, self._membership.most_epsilon, MOST_DELTA)
            device = Device(self._person(), self._plan, self._membership.card.invitation, identity, ledger)
            context = node_context()
            reply = client_app(lambda _: nullcontext(device))(Message(content(announcement), 0, "train"), context)
            if not (upload := payload(reply)):  # The app has logged why. The RSP is told nothing.
                raise UnavailableError(f"sent nothing in round {round.number} of {round.task}")
            if Membership.of(self._file) != self._membership:  # The owner paused or left while it trained.
                return
            link.upload(upload)
            self._file.acknowledge(round)
            log.info("uploaded round %d of %s", round.number, round.task)
        self._answered = sha256(announcement).digest()

    def _person(self) -> Person:
        """Nobody, if the store cannot be read: taking part must not depend on the data."""
        try:
            now = self._home.situation()
            finished = now.days[now.days.dates < np.datetime64(now.now.date())]
            return Person(
                now.owner.profile, finished, diary.activities(now.diary, Vocabulary(self._plan.study), now.mets)
            )
        except Exception:
            log.exception("cannot read this device's data, so it sends zeros")
            return Person()

    def _install(self, files: dict[str, bytes]) -> None:
        digest = sha256(files.get(MANIFEST, b"")).digest()
        try:
            published = Published.of_files(lambda name: files.get(name, b""), known_tasks())
            if published.study.digest() != self._plan.digest:
                raise PeerError("they belong to another study")
            self._home.install(published)
        except (PeerError, InputError) as error:
            log.warning("keeping the last good models, because the new ones cannot be used: %s", error)
        else:
            self._installed = digest
            log.info("installed %s", ", ".join(published.models))
