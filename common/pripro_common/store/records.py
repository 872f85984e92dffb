"""The servers' records, and the in-memory kind that a simulation uses."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

Change = tuple[str, bytes, bytes | None]
"""A kind, a key, and the new value or None to delete it."""


class Records(Protocol):
    """Every method raises UnavailableError if the store cannot be used."""

    def get(self, kind: str, key: bytes = b"") -> bytes | None: ...
    def items(self, kind: str) -> dict[bytes, bytes]: ...
    def count(self, kind: str) -> int: ...

    def add(self, kind: str, key: bytes, value: bytes) -> bytes:
        """Stores the value unless the key has one, and gives the one that it has now."""

    def write(self, changes: Iterable[Change], clear: Iterable[str] = ()) -> None:
        """Empties the kinds in `clear`, then makes the changes: all of it or none, and on disk when it returns."""


class MemoryRecords:
    def __init__(self) -> None:
        self._kinds: defaultdict[str, dict[bytes, bytes]] = defaultdict(dict)

    def get(self, kind: str, key: bytes = b"") -> bytes | None:
        return self._kinds[kind].get(key)

    def items(self, kind: str) -> dict[bytes, bytes]:
        return dict(self._kinds[kind])

    def count(self, kind: str) -> int:
        return len(self._kinds[kind])

    def add(self, kind: str, key: bytes, value: bytes) -> bytes:
        return self._kinds[kind].setdefault(key, value)

    def write(self, changes: Iterable[Change], clear: Iterable[str] = ()) -> None:
        for kind in clear:
            self._kinds[kind].clear()
        for kind, key, value in changes:
            self._kinds[kind].pop(key, None)
            if value is not None:
                self._kinds[kind][key] = value
