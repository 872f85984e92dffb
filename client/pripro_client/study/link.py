"""The device's calls to the two servers that its invitation names."""

import time

import msgspec

from pripro_common.cards import InvitationCard
from pripro_common.errors import PeerError
from pripro_common.messages import Enrolled, Enrolment, Signed, decode
from pripro_common.study import Study
from pripro_protos import services_pb2 as wire
from pripro_protos.calling import Caller


class Link:
    def __init__(self, card: InvitationCard) -> None:
        self._digest = card.invitation.study
        self._rsp, self._ppa = Caller(card.rsp, "Rounds"), Caller(card.ppa, "Enrolment")

    def study(self) -> Study:
        try:
            study = msgspec.json.decode(self._rsp("GetStudy", wire.Empty(), wire.StudyReply).study, type=Study)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise PeerError("the RSP's study cannot be read; this PriPro may be too old") from None
        if study.digest() != self._digest:
            raise PeerError("the RSP offers a study other than the one that the invitation names")
        return study

    def clock_error(self) -> float:
        """How many seconds this device is ahead of the RSP."""
        theirs = self._rsp("GetStudy", wire.Empty(), wire.StudyReply).time
        return time.time() - theirs

    def season_key(self) -> Signed:
        return decode(self._ppa("GetSeasonKey", wire.Empty(), wire.SeasonKeyReply).season_key, Signed)

    def closed_batches(self) -> int:
        return self._ppa("GetSeasonKey", wire.Empty(), wire.SeasonKeyReply).closed_batches

    def enrol(self, request: Enrolment) -> Enrolled:
        reply = self._ppa("Enrol", wire.EnrolRequest(**msgspec.structs.asdict(request)), wire.EnrolReply)
        return Enrolled(reply.blind_signature, reply.batch)

    def poll(self, announcement_digest: bytes, models_digest: bytes) -> tuple[bytes, dict[str, bytes]]:
        request = wire.PollRequest(announcement_digest=announcement_digest, models_digest=models_digest)
        reply = self._rsp("Poll", request, wire.PollReply)
        return reply.announcement, dict(reply.models)

    def upload(self, upload: bytes) -> None:
        self._rsp("Upload", wire.UploadRequest(upload=upload), wire.Empty)

    def close(self) -> None:
        self._rsp.close()
        self._ppa.close()
