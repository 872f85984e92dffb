"""The PPA, as the RSP reaches it over gRPC."""

from google.protobuf.message import Message
from msgspec.structs import asdict

from pripro_common.cards import Server
from pripro_common.messages import Hidden, Opened, Round, SeasonKey, Signed, decode, encode
from pripro_protos import services_pb2 as wire
from pripro_protos.calling import Caller

_SECONDS = 600
"""One batch of a large Paillier table takes minutes."""


class RemotePpa:
    def __init__(self, server: Server, secret: bytes) -> None:
        self._agency = Caller(server, "Agency", _SECONDS, secret, most_bytes=2**28)
        self._enrolment = Caller(server, "Enrolment")

    def season_key(self) -> SeasonKey:
        """The pinned connection vouches for it."""
        signed = decode(self._enrolment("GetSeasonKey", wire.Empty(), wire.SeasonKeyReply).season_key, Signed)
        return decode(signed.body, SeasonKey)

    def open_seeds(self, round: Round, sealed: dict[bytes, bytes]) -> Opened:
        request = wire.OpenSeedsRequest(round=encode(round), pseudonyms=sealed, sealed_seeds=sealed.values())
        reply = self._agency("OpenSeeds", request, wire.OpenSeedsReply)
        return Opened(list(reply.pseudonyms), reply.challenge, reply.comparison_key)

    def begin_check(self, round: Round, batch: list[bytes]) -> bytes:
        return b"".join(self._blobs("BeginCheck", wire.Cohort(round=encode(round), pseudonyms=batch)))

    def compare(self, round: Round, hidden: Hidden) -> bytes:
        return b"".join(self._blobs("Compare", wire.CompareRequest(round=encode(round), **asdict(hidden))))

    def verdicts(self, round: Round, blinded: bytes) -> list[bytes]:
        return self._blobs("Verdicts", wire.RoundBlobs(round=encode(round), blobs=[blinded]))

    def release_sum(self, round: Round, cohort: list[bytes]) -> bytes:
        return b"".join(self._blobs("ReleaseSum", wire.Cohort(round=encode(round), pseudonyms=cohort)))

    def open_table(self, round: Round, weights: dict[bytes, int]) -> bytes:
        request = wire.Cohort(round=encode(round), pseudonyms=weights, weights=weights.values())
        return b"".join(self._blobs("OpenTable", request))

    def table_masks(self, round: Round, batch: int) -> list[bytes]:
        return self._blobs("TableMasks", wire.TableMasksRequest(round=encode(round), batch=batch))

    def release_table(self, round: Round, blinded: list[bytes]) -> bytes:
        parts = [wire.RoundBlobs(round=encode(round)), *(wire.RoundBlobs(blobs=[each]) for each in blinded)]
        return b"".join(self._agency("ReleaseTable", parts, wire.Blobs).blobs)

    def close(self) -> None:
        self._agency.close()
        self._enrolment.close()

    def _blobs(self, method: str, request: Message) -> list[bytes]:
        return list(self._agency(method, request, wire.Blobs).blobs)
