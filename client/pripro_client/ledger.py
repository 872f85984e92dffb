"""The device's own account of its privacy budget. No server can read or change it."""

import os
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from pripro_common import accounting
from pripro_common.errors import BudgetError, InputError, UnavailableError
from pripro_common.messages import Round, decode, encode
from pripro_common.study import SEASON_SECONDS

FILE = "ledger.sqlite"
_VERSION = 1


class Ledger(ABC):
    """Allows (ε, δ) for the rounds that open within any 13 weeks, over all studies and tasks."""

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
            if self._cost_after(round.opens - SEASON_SECONDS) + cost > self._allowance:
                raise BudgetError(
                    f"round {round.number} of {round.task} would take these 13 weeks past ε = {self._epsilon}"
                )
            self._write(round, cost, upload)
        return upload

    def spent(self, since: float = -(2**62)) -> float:
        """The ε of the rounds that opened at that Unix time or later; by default, of all."""
        return accounting.epsilon(self._cost_after(int(since) - 1), self._delta)

    @abstractmethod
    def _transaction(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _sent(self, round: Round) -> bytes | None:
        """None if the round is not charged. Only the latest upload is kept, so empty for earlier ones."""

    @abstractmethod
    def _cost_after(self, opens: int) -> float: ...

    @abstractmethod
    def _write(self, round: Round, cost: float, upload: bytes) -> None: ...


class MemoryLedger(Ledger):
    """For simulated phones, which do not outlive their process."""

    def __init__(self, epsilon: float, delta: float) -> None:
        super().__init__(epsilon, delta)
        self._costs: dict[Round, float] = {}
        self._latest: dict[Round, bytes] = {}

    def _transaction(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _sent(self, round: Round) -> bytes | None:
        return self._latest.get(round, b"") if round in self._costs else None

    def _cost_after(self, opens: int) -> float:
        return sum(cost for round, cost in self._costs.items() if round.opens > opens)

    def _write(self, round: Round, cost: float, upload: bytes) -> None:
        self._costs[round], self._latest = cost, {round: upload}


class Charge(NamedTuple):
    round: Round
    cost: float
    time: float
    size: int
    acknowledged: bool


class LedgerFile:
    """An SQLite file of its own, so that erasing the owner's data leaves it standing. It also keeps the membership."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT, 0o600))
            self.db = sqlite3.connect(path, 30, isolation_level=None)
            self.db.execute("PRAGMA synchronous = EXTRA")  # A commit must survive a power cut.
            version = self.db.execute("PRAGMA user_version").fetchone()[0]
        if version > _VERSION:
            raise InputError(f"{path} is from a later PriPro than this one; upgrade PriPro")
        if not version:
            with self.transaction():
                self.db.execute(
                    "CREATE TABLE IF NOT EXISTS charges (round BLOB PRIMARY KEY, opens INTEGER NOT NULL,"
                    " cost REAL NOT NULL, time REAL NOT NULL, size INTEGER NOT NULL, acknowledged INTEGER NOT NULL,"
                    " upload BLOB NOT NULL)"
                )
                self.db.execute("CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB NOT NULL)")
                self.db.execute(f"PRAGMA user_version = {_VERSION}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained(), self.db:
            self.db.execute("BEGIN IMMEDIATE")  # Two processes must not both see room for one more charge.
            yield

    def note(self, name: str) -> bytes | None:
        with self._explained():
            row = self.db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def keep(self, name: str, value: bytes, *, replace: bool = True) -> None:
        with self.transaction():
            self.db.execute(f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO notes VALUES (?, ?)", (name, value))

    def acknowledge(self, round: Round) -> None:
        with self.transaction():
            self.db.execute("UPDATE charges SET acknowledged = 1 WHERE round = ?", (encode(round),))

    def charges(self) -> list[Charge]:
        with self._explained():
            rows = self.db.execute(
                "SELECT round, cost, time, size, acknowledged FROM charges ORDER BY rowid"
            ).fetchall()
        return [Charge(decode(round, Round), cost, when, size, bool(done)) for round, cost, when, size, done in rows]

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise UnavailableError(f"cannot use the ledger {self._path}: {error}") from None


class DiskLedger(Ledger):
    def __init__(self, file: LedgerFile, epsilon: float, delta: float) -> None:
        super().__init__(epsilon, delta)
        self._file, self._db = file, file.db

    def _transaction(self) -> AbstractContextManager[None]:
        return self._file.transaction()

    def _sent(self, round: Round) -> bytes | None:
        row = self._db.execute("SELECT upload FROM charges WHERE round = ?", (encode(round),)).fetchone()
        return bytes(row[0]) if row else None

    def _cost_after(self, opens: int) -> float:
        return float(self._db.execute("SELECT total(cost) FROM charges WHERE opens > ?", (opens,)).fetchone()[0])

    def _write(self, round: Round, cost: float, upload: bytes) -> None:
        self._db.execute("UPDATE charges SET upload = x'' WHERE length(upload) > 0")
        row = encode(round), round.opens, cost, time.time(), len(upload), upload
        self._db.execute("INSERT INTO charges VALUES (?, ?, ?, ?, ?, 0, ?)", row)
