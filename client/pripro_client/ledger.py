"""The device's own account of its privacy budget. No server can read or change it."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from pripro_common import accounting
from pripro_common.errors import BudgetError
from pripro_common.messages import Round


class Ledger(ABC):
    """Allows (ε, δ) in each season, over all studies and tasks."""

    def __init__(self, epsilon: float, delta: float) -> None:
        self._epsilon, self._delta = epsilon, delta
        self._allowance = accounting.allowance(epsilon, delta)

    def charge(self, round: Round, upload: bytes) -> bytes:
        """Record the charge, and only then hand back the bytes that may be sent.

        For a round that is already charged these are the bytes of the first time, at no cost.
        """
        with self._transaction():
            if (sent := self._sent(round)) is not None:
                if not sent:
                    raise BudgetError(f"round {round.number} of {round.task} was answered before, and is over")
                return sent
            cost = accounting.cost(round)
            if self._cost(round.season) + cost > self._allowance:
                raise BudgetError(
                    f"round {round.number} of {round.task} would take this season past ε = {self._epsilon}"
                )
            self._write(round, cost, upload)
        return upload

    def spent(self, season: int | None = None) -> float:
        """The ε of one season, or of all seasons together."""
        return accounting.epsilon(self._cost(season), self._delta)

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _sent(self, round: Round) -> bytes | None:
        """None if the round is not charged. Only the latest upload is kept, so empty for earlier ones."""

    @abstractmethod
    def _cost(self, season: int | None) -> float: ...

    @abstractmethod
    def _write(self, round: Round, cost: float, upload: bytes) -> None: ...


class MemoryLedger(Ledger):
    """For simulated phones, which do not outlive their process."""

    def __init__(self, epsilon: float, delta: float) -> None:
        super().__init__(epsilon, delta)
        self._charged: set[_Key] = set()
        self._costs: dict[int, float] = {}
        self._latest: dict[_Key, bytes] = {}

    def _transaction(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _sent(self, round: Round) -> bytes | None:
        return self._latest.get(_key(round), b"") if _key(round) in self._charged else None

    def _cost(self, season: int | None) -> float:
        return sum(self._costs.values()) if season is None else self._costs.get(season, 0.0)

    def _write(self, round: Round, cost: float, upload: bytes) -> None:
        self._charged.add(_key(round))
        self._costs[round.season] = self._cost(round.season) + cost
        self._latest = {_key(round): upload}


class DiskLedger(Ledger):
    """An SQLite file of its own, so that erasing the owner's data leaves it standing."""

    def __init__(self, path: Path, epsilon: float, delta: float) -> None:
        super().__init__(epsilon, delta)
        path.touch(mode=0o600)
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.execute("PRAGMA synchronous = EXTRA")  # A commit must survive a power cut.
        self._db.execute(
            "CREATE TABLE IF NOT EXISTS charges (study BLOB, season INTEGER, task TEXT, number INTEGER,"
            " cost REAL NOT NULL, upload BLOB NOT NULL, PRIMARY KEY (study, season, task, number))"
        )

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")  # Two processes must not both see room for one more charge.
            yield

    def _sent(self, round: Round) -> bytes | None:
        query = "SELECT upload FROM charges WHERE (study, season, task, number) = (?, ?, ?, ?)"
        row = self._db.execute(query, _key(round)).fetchone()
        return bytes(row[0]) if row else None

    def _cost(self, season: int | None) -> float:
        query = "SELECT total(cost) FROM charges WHERE season = coalesce(?, season)"
        return float(self._db.execute(query, (season,)).fetchone()[0])

    def _write(self, round: Round, cost: float, upload: bytes) -> None:
        self._db.execute("UPDATE charges SET upload = x'' WHERE length(upload) > 0")
        self._db.execute("INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?)", (*_key(round), cost, upload))


_Key = tuple[bytes, int, str, int]


def _key(round: Round) -> _Key:
    return round.study, round.season, round.task, round.number
