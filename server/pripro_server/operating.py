"""What the RSP's operator can do."""

import logging
import os
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pripro_common.cards import PpaCard, RspCard, Server, card_bytes, read_card
from pripro_common.catalogue.entries import default_catalogue
from pripro_common.errors import InputError
from pripro_common.flower import node_context
from pripro_common.model_folder import Published
from pripro_common.plan import Plan
from pripro_common.server_folder import CARD, OwnCertificate, ServerFolder, write_private
from pripro_common.study import Study
from pripro_common.tasks.registry import known_tasks
from pripro_protos.serving import Service, serving
from pripro_server.app import server_app
from pripro_server.inbox import OVERHEAD_BYTES
from pripro_server.journal import Journal
from pripro_server.remote_ppa import RemotePpa
from pripro_server.seasons import Seasons, StoppedError
from pripro_server.service import Clock, RoundsService, ServiceGrid

log = logging.getLogger(__name__)

_SECRET, _PPA = "secret.bin", "ppa.json"


class RspFolder:
    def __init__(self, path: Path, clock: Clock = time.time) -> None:
        self.folder, self._clock = ServerFolder(path, "rsp"), clock
        self.plan = Plan(read_card(path / CARD, RspCard).study, known_tasks())
        self.journal = Journal(self.folder.records())

    @classmethod
    def create(
        cls, path: Path, study: Study, address: str, database: str | None = None, own: OwnCertificate | None = None
    ) -> "RspFolder":
        """A study with no start begins now, and one with no activities ranks the catalogue's families."""
        start = study.start or datetime.now(UTC).replace(microsecond=0)
        activities = study.activities or list(default_catalogue().families)
        plan = Plan(replace(study, start=start.astimezone(UTC), activities=activities), known_tasks())
        plan.check_deployable()
        secret = os.urandom(32)

        def files(us: Server) -> dict[str, bytes]:
            return {_SECRET: secret, CARD: card_bytes(RspCard(us, sha256(secret.hex().encode()).digest(), plan.study))}

        ServerFolder.create(path, "rsp", address, database, own, files)
        return cls(path)

    def pair(self, ppa_card: Path) -> None:
        card = read_card(ppa_card, PpaCard)
        if card.study_digest != self.plan.digest:
            raise InputError(f"{ppa_card} is from a PPA that was set up for another study")
        # Only a change is written, so that the same command starts the server on a full disk.
        if not (self.folder.path / _PPA).exists() or self.folder.read(_PPA) != card_bytes(card):
            write_private(self.folder.path / _PPA, card_bytes(card))

    def serve(self, stop: threading.Event, listen: str | None = None) -> None:
        if not (self.folder.path / _PPA).exists():
            raise InputError(f"give --ppa the first time: the {CARD} that `pripro ppa init` wrote")
        ppa = RemotePpa(read_card(self.folder.path / _PPA, PpaCard).ppa, self.folder.read(_SECRET))
        service = RoundsService(self.plan, self.journal, self._clock)
        seasons = Seasons(self.plan, self.journal, service, ppa, self._clock, stop)
        most_bytes = 4 * max(stage.task.size for stage in self.plan.stages.values()) + 2 * OVERHEAD_BYTES
        server = serving(
            self.folder.listen_address(listen), self.folder.identity(), [Service("Rounds", service)], most_bytes
        )
        with closing(ppa), server, suppress(StoppedError):
            log.info("the RSP is serving")
            server_app(seasons, lambda _: None)(ServiceGrid(seasons.collect), node_context())

    def status(self) -> dict[str, Any]:
        season, opened = self.plan.season_at(self._clock()), self.journal.open_round()
        closed = [each for each in self.journal.closed_rounds() if each.round.season == season]
        begun = {each.round for each in closed} | {opened and opened.round}
        coming = next((each for each in self.plan.rounds(season) if each not in begun), None)
        return {
            "study": self.plan.study.name,
            "season": season,
            "rounds_planned": sum(stage.rounds for stage in self.plan.stages.values()),
            "closed": [
                {
                    "task": each.round.task,
                    "round": each.round.number,
                    "result": each.result,
                    "uploads": len(each.uploaded),
                    "counted": each.counted,
                    "dropped": each.dropped,
                }
                for each in closed
            ],
            "open": opened
            and {
                "task": opened.round.task,
                "round": opened.round.number,
                "uploads": self.journal.upload_count(),
                "deadline": _iso(opened.deadline),
            },
            "next": coming and {"task": coming.task, "round": coming.number, "opens": _iso(coming.opens)},
            "certificate_expires": _iso(self.folder.identity().expires.timestamp()),
        }

    def published(self, season: int | None = None) -> Published:
        """A season's latest models; by default, those of the last season that has any."""
        seasons = self.journal.model_files()
        if not (files := seasons.get(season or max(seasons, default=0))):
            when = f"in season {season}" if season else "yet"
            raise InputError(f"nothing was released {when}; see `pripro rsp status`")
        return Published.of_files(files.__getitem__, known_tasks())


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
