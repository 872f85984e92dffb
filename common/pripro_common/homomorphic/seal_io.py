"""SEAL's objects as bytes. Its bindings read and write only named files, so they are given one in memory."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pripro_common.errors import PeerError


@contextmanager
def _scratch_file() -> Iterator[Path]:
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("seal")
        try:
            yield Path(f"/proc/self/fd/{descriptor}")
        finally:
            os.close(descriptor)
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "seal")


def to_bytes(item: Any) -> bytes:
    """A ciphertext or a public key. Never a secret key: outside Linux the bytes pass through the disk."""
    with _scratch_file() as path:
        item.save(str(path))
        return path.read_bytes()


def from_bytes(kind: Any, context: Any, data: bytes) -> Any:
    """A peer's object of class `kind`, such as `sealapi.Ciphertext`, which SEAL has found valid for `context`."""
    item = kind()
    with _scratch_file() as path:
        path.write_bytes(data)
        try:
            item.load(context, str(path))
        except (ValueError, RuntimeError, IndexError, MemoryError):
            raise PeerError(f"the {kind.__name__} is malformed") from None
    return item
