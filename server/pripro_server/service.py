"""What devices poll: the gRPC service, and the Flower Grid over it."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256

import msgspec
from prometheus_client import Counter

from pripro_common.errors import PeerError, UnavailableError
from pripro_common.flower import SERVER_NODE, BaseGrid, Message, content
from pripro_common.model_folder import MANIFEST
from pripro_common.plan import Plan
from pripro_common.study import MAX_COHORT
from pripro_protos import services_pb2 as wire
from pripro_server.inbox import Inbox
from pripro_server.journal import Journal

Clock = Callable[[], float]
_UPLOADS = Counter("pripro_uploads", "Uploads stored.")
_EVERY_DEVICE = SERVER_NODE + 1


class RoundsService:
    def __init__(self, plan: Plan, journal: Journal, clock: Clock) -> None:
        self._study, self._journal, self._clock = msgspec.json.encode(plan.study), journal, clock
        self._lock = threading.Lock()
        self._inbox: Inbox | None = None
        self._announcement = b"", b""
        self.store_failed = -math.inf
        """When a valid upload last could not be stored."""
        self.offer(journal.offered())

    def offer(self, models: dict[str, bytes]) -> None:
        self._models = sha256(models.get(MANIFEST, b"")).digest(), models

    def announce(self, announcement: bytes, inbox: Inbox | None, uploaded: Iterable[bytes] = ()) -> None:
        """With no inbox, uploads stop. None is on its way to the disk once this returns."""
        with self._lock:
            self._uploaded = set(uploaded)
            self._inbox, self._announcement = inbox, (sha256(announcement).digest(), announcement)

    def get_study(self, _request: wire.Empty) -> wire.StudyReply:
        return wire.StudyReply(study=self._study, time=self._clock())

    def poll(self, request: wire.PollRequest) -> wire.PollReply:
        (announced, announcement), (offered, models) = self._announcement, self._models
        return wire.PollReply(
            announcement=announcement if announced != request.announcement_digest else b"",
            models=models if offered != request.models_digest else {},
        )

    def upload(self, request: wire.UploadRequest) -> wire.Empty:
        if (inbox := self._inbox) is None:
            raise PeerError("no round is open")
        pseudonym = inbox.checked(request.upload).credential.pseudonym
        with self._lock:
            if self._inbox is not inbox:
                raise PeerError("the round has closed")
            if pseudonym not in self._uploaded and len(self._uploaded) >= MAX_COHORT:
                raise PeerError("the round is full")
            try:
                if not self._journal.add_upload(pseudonym, request.upload):
                    raise PeerError("the pseudonym has already uploaded")
            except UnavailableError:
                self.store_failed = self._clock()
                raise
            self._uploaded.add(pseudonym)
        _UPLOADS.inc()
        return wire.Empty()


class ServiceGrid(BaseGrid):
    """Devices poll with no identity, so one node stands for them all, and every upload is a reply from it."""

    def __init__(self, collect: Callable[[], Iterable[bytes]]) -> None:
        super().__init__()
        self._collect = collect
        self._pushed: list[Message] = []

    def get_node_ids(self) -> Iterable[int]:
        return [_EVERY_DEVICE]

    def push_messages(self, messages: Iterable[Message]) -> Iterable[str]:
        self._pushed = list(messages)
        return [message.metadata.group_id for message in self._pushed]

    def pull_messages(self, message_ids: Iterable[str]) -> Iterator[Message]:
        """It waits for the round's deadline."""
        (message,), self._pushed = self._pushed, []
        # Not as replies to the message itself, which Flower lets expire after 12 hours.
        group = message.metadata.group_id
        return (Message(content(upload), SERVER_NODE, "train", group_id=group) for upload in self._collect())

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> Iterable[Message]:
        return self.pull_messages(self.push_messages(messages))
