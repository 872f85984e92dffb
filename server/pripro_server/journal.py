"""All that the RSP keeps on disk. Each step of a round is one transaction, so a crash loses nothing."""

from msgspec import Struct

from pripro_common.messages import Round, SeasonKey, decode, encode
from pripro_common.store.records import Change, Records

_OPEN, _UPLOAD, _CLOSED = "open round", "upload", "closed round"
_STATE, _MODELS, _OFFER, _KEY = "state", "models", "offered models", "season key"


class OpenRound(Struct, frozen=True):
    round: Round
    announcement: bytes
    deadline: float
    dose_seed: bytes
    """A second try at closing must add the same noise, or the PPA could average it away."""
    closing: bool = False
    """From then on the uploads are fixed, even across a restart."""


class ClosedRound(Struct, frozen=True):
    round: Round
    uploaded: list[bytes]
    """The pseudonyms that took part."""
    counted: int
    dropped: dict[str, int]
    result: str


class Journal:
    def __init__(self, records: Records) -> None:
        self._records = records

    def season_key(self, season: int) -> SeasonKey | None:
        stored = self._records.get(_KEY, encode(season))
        return decode(stored, SeasonKey) if stored else None

    def keep_season_key(self, key: SeasonKey) -> None:
        self._records.add(_KEY, encode(key.season), encode(key))

    def state(self, season: int) -> bytes | None:
        return self._records.get(_STATE, encode(season))

    def open_round(self) -> OpenRound | None:
        stored = self._records.get(_OPEN)
        return decode(stored, OpenRound) if stored else None

    def begin(self, opened: OpenRound, state: bytes) -> None:
        changes: list[Change] = [(_OPEN, b"", encode(opened)), (_STATE, encode(opened.round.season), state)]
        self._records.write(changes, clear=[_UPLOAD, _STATE])

    def update(self, opened: OpenRound) -> None:
        self._records.write([(_OPEN, b"", encode(opened))])

    def add_upload(self, pseudonym: bytes, upload: bytes) -> bool:
        """False if the pseudonym has sent another."""
        return self._records.add(_UPLOAD, pseudonym, upload) == upload

    def uploads(self) -> dict[bytes, bytes]:
        return self._records.items(_UPLOAD)

    def upload_count(self) -> int:
        return self._records.count(_UPLOAD)

    def finish(self, closed: ClosedRound, state: bytes, models: dict[str, bytes], *, offer: bool) -> None:
        """It deletes the round's uploads, their sealed seeds, and the seed of the noise."""
        season = closed.round.season
        changes: list[Change] = [(_CLOSED, encode(closed.round), encode(closed)), (_STATE, encode(season), state)]
        if models:
            changes += [(_MODELS, encode(season), encode(models)), *([(_OFFER, b"", encode(models))] if offer else [])]
        self._records.write(changes, clear=[_OPEN, _UPLOAD])

    def offer_season(self, season: int) -> None:
        """Whatever a season that is over got done, if nothing later is on offer."""
        if (models := self._records.get(_MODELS, encode(season))) and not self._records.get(
            _MODELS, encode(season + 1)
        ):
            self._records.write([(_OFFER, b"", models)])

    def closed_rounds(self) -> list[ClosedRound]:
        closed = [decode(stored, ClosedRound) for stored in self._records.items(_CLOSED).values()]
        return sorted(closed, key=lambda each: each.round.opens)

    def offered(self) -> dict[str, bytes]:
        """The model files that devices get."""
        stored = self._records.get(_OFFER)
        return decode(stored, dict[str, bytes]) if stored else {}

    def model_files(self) -> dict[int, dict[str, bytes]]:
        """Each season's latest."""
        return {
            decode(season, int): decode(files, dict[str, bytes])
            for season, files in self._records.items(_MODELS).items()
        }
