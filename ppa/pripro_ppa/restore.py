"""Keeps a PPA that was restored from a backup from releasing a round twice.

A mark beside the keys, and outside the database, says when the last released round opened. If the database is behind
the mark, it was restored. If the mark is a copy, the whole folder was, and then anything up to now may have been
released.
"""

import math
import os
import struct
import time
from pathlib import Path

from pripro_common.errors import UnavailableError
from pripro_common.messages import Round, decode, encode
from pripro_common.store.records import Records
from pripro_ppa.releases import RELEASED

MARK = "last-release"
_FORM = struct.Struct("<Qdq")
_WRITING_SECONDS = 2
_SEALED = "sealed until"


class RestoreGuard:
    def __init__(self, folder: Path, records: Records, now: float, *, restored: bool = False) -> None:
        self._path = folder / MARK
        stored = records.get(_SEALED)
        self._sealed = decode(stored, float) if stored else -math.inf
        copied, last = self._read()
        in_store = max((decode(key, Round).opens for key in records.items(RELEASED)), default=0)
        if restored or copied:
            self._sealed = max(self._sealed, now)
        elif last > in_store:
            self._sealed = max(self._sealed, last)
        if self._sealed > -math.inf:
            records.write([(_SEALED, b"", encode(float(self._sealed)))])
        write_mark(self._path, max(last, in_store))

    def is_sealed(self, round: Round) -> bool:
        return round.opens <= self._sealed

    def note(self, round: Round) -> None:
        """Before the release leaves."""
        try:
            write_mark(self._path, max(self._read()[1], round.opens))
        except OSError as error:
            raise UnavailableError(f"cannot write {MARK}: {error.strerror}") from None

    def _read(self) -> tuple[bool, int]:
        """Whether the mark is a copy, and what it says. No tool can set a file's change time back."""
        if not self._path.exists() or len(data := self._path.read_bytes()) != _FORM.size:
            return True, 0
        (inode, written, opens), status = _FORM.unpack(data), self._path.stat()
        return inode != status.st_ino or status.st_ctime > written + _WRITING_SECONDS, opens


def write_mark(path: Path, opens: int) -> None:
    """In place, so that the file keeps its inode and a full disk cannot stop it."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, _FORM.pack(os.fstat(descriptor).st_ino, time.time(), opens))
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
