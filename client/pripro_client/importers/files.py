"""The files of an export: a zip, a folder or one file. No name in it ever names a file that is written."""

import csv
import io
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from lzma import LZMAError
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

import msgspec

from pripro_common.errors import InputError

MAX_BYTES = 50 * 10**9
"""Of everything together, unpacked."""
MAX_FILES = 250_000
MAX_DEPTH = 4
"""Of zips within zips."""
MAX_WHOLE_BYTES = 10**9
"""Of a file that is read into memory at once."""
_MAX_LINE = 2**24
_HEAD_BYTES = 4096
_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, EOFError, SyntaxError),
    *(csv.Error, sqlite3.Error, zipfile.BadZipFile, zlib.error, LZMAError, msgspec.DecodeError),
)


@dataclass
class Progress:
    report: Callable[[float], None] | None = None
    total: int = 0
    done: int = 0
    file: str = ""

    def add(self, size: int) -> None:
        self.done += size
        if self.report and self.total:
            self.report(0.95 * min(self.done / self.total, 1))


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes], progress: Progress) -> None:
        self._stream, self._progress = stream, progress

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._progress.add(len(data))
        return len(data)


@dataclass(eq=False)
class File:
    path: str
    size: int
    head: bytes
    """Its first bytes, less any BOM."""
    raw: Callable[[], IO[bytes]]
    progress: Progress
    stack: ExitStack
    """It ends with the import."""
    alone: bool = False
    """Whether it is the file that the user named."""
    _database: Path | None = None

    @cached_property
    def name(self) -> str:
        """In lower case, without folders."""
        return self.path.replace("\\", "/").rpartition("/")[2].lower()

    def header(self, line: int = 0) -> list[str]:
        """The cells of one of its first lines, in lower case."""
        text = b"".join(self.head.splitlines()[line : line + 1]).decode(errors="replace").lower()
        return [cell.strip('" ') for cell in text.split(_separator(text))]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self.progress.file = self.path
        with self.raw() as stream:
            yield io.BufferedReader(_Counted(stream, self.progress), 2**18)

    def whole(self) -> bytes:
        if self.size > MAX_WHOLE_BYTES:
            raise InputError(f"{self.path} is too large: the limit for such a file is {MAX_WHOLE_BYTES:,} bytes")
        with self.open() as stream:
            return stream.read(self.size + 1).removeprefix(b"\xef\xbb\xbf")

    def rows(self, *names: str, skip: int = 0) -> Iterator[tuple[str, ...]]:
        """Two or more columns of a CSV file, by their names in lower case. One that it lacks is blank."""
        with self.open() as stream:
            text = io.TextIOWrapper(stream, "utf-8-sig", "replace", newline="")
            lines = iter(partial(text.readline, _MAX_LINE), "")
            first = [next(lines, "") for _ in range(skip + 1)][-1]
            written = next(csv.reader([first], delimiter=_separator(first)))
            header = [cell.strip().lower() for cell in written]
            pick = itemgetter(*(header.index(name) if name in header else -1 for name in names))
            for row in csv.reader(lines, delimiter=_separator(first)):
                if "".join(row).strip() and row != written:
                    if len(row) < len(header) - (not header[-1]):
                        raise ValueError(f"a row has {len(row)} cells, and the header {len(header)}")
                    row.append("")
                    yield tuple(map(str.strip, pick(row)))

    @contextmanager
    def copy(self, suffix: str = "") -> Iterator[Path]:
        """In a private folder, which is deleted afterwards."""
        with tempfile.TemporaryDirectory(prefix="pripro-") as folder:
            path = Path(folder, f"copy{suffix}")
            with self.open() as stream, path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            yield path

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        self.progress.file = self.path
        self._database = self._database or self.stack.enter_context(self.copy())
        with closing(sqlite3.connect(f"{self._database.as_uri()}?mode=ro&immutable=1", uri=True)) as db:
            db.execute("PRAGMA trusted_schema = OFF")
            yield db

    @cached_property
    def table_names(self) -> list[str]:
        """Empty unless it is a SQLite database."""
        if not self.head.startswith(b"SQLite format 3\0"):
            return []
        with self.database() as db:
            if self.size % db.execute("PRAGMA page_size").fetchone()[0]:  # SQLite would read the rest as zeros.
                raise ValueError("it ends within a page")
            return list(tables(db))


def _separator(line: str) -> str:
    return max(",;\t", key=line.count)


def tables(db: sqlite3.Connection) -> dict[str, set[str]]:
    """The columns of each table. Views are left out, since one may never end."""
    names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0").fetchall()
    return {name: {row[0] for row in db.execute("SELECT name FROM pragma_table_info(?)", (name,))} for (name,) in names}


@contextmanager
def opened(path: Path, progress: Progress) -> Iterator[list[File]]:
    """Whatever goes wrong in reading them within the block becomes one plain message."""
    progress.file = str(path)
    try:
        with ExitStack() as stack:
            found = list(_Walk(stack, progress).start(path))
            for file in found[:1]:
                file.alone = file.path == str(path)
            yield found
    except _DAMAGE as error:
        raise InputError(f"{progress.file} is cut off or damaged ({error!s:.100}); download it again") from None
    except NotImplementedError:
        raise InputError(f"{progress.file} is packed in an unusual way; unpack it, and import the folder") from None
    except OSError as error:
        raise InputError(f"cannot read {progress.file}: {error.strerror or error}") from None


@dataclass
class _Walk:
    stack: ExitStack
    progress: Progress
    sizes: list[int] = field(default_factory=lambda: [0, 0])

    def start(self, path: Path) -> Iterator[File]:
        paths = [path]
        if path.is_dir():
            below = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
            paths = sorted(each for each in below if each.is_file() and not is_litter(str(each.relative_to(path))))
        self._admit([each.stat().st_size for each in paths])
        for each in paths:
            yield from self._unpacked(str(each), each.stat().st_size, partial(_binary, each), 0)

    def _admit(self, sizes: list[int]) -> None:
        self.sizes = [self.sizes[0] + len(sizes), self.sizes[1] + sum(sizes)]
        if self.sizes[0] > MAX_FILES or self.sizes[1] > MAX_BYTES:
            raise InputError(
                f"{self.progress.file} is over the limit of {MAX_FILES:,} files or {MAX_BYTES // 10**9} GB unpacked;"
                " import only the part that holds the steps"
            )

    def _unpacked(self, path: str, size: int, raw: Callable[[], IO[bytes]], depth: int) -> Iterator[File]:
        self.progress.file = path
        with raw() as stream:
            file = File(
                path, size, stream.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf"), raw, self.progress, self.stack
            )
        if not file.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield file
            return
        if depth == MAX_DEPTH:
            raise InputError(f"{path} is over the limit of {MAX_DEPTH} zips within each other; unpack it first")
        archive = self.stack.enter_context(zipfile.ZipFile(self._seekable(raw, depth)))
        members = [each for each in archive.infolist() if not each.is_dir() and not is_litter(each.filename)]
        self._admit([each.file_size for each in members])
        if any(each.flag_bits & 1 for each in members):
            raise InputError(f"{path} is encrypted; unpack it with its password, and import the folder")
        if "[Content_Types].xml" in archive.namelist():  # An office document.
            file.size = sum(each.file_size for each in members)
            yield file
            return
        for each in members:
            name = "".join(filter(str.isprintable, each.filename))
            yield from self._unpacked(f"{path}/{name}", each.file_size, partial(archive.open, each), depth + 1)

    def _seekable(self, raw: Callable[[], IO[bytes]], depth: int) -> IO[bytes]:
        """To seek in a packed zip would unpack it from its start each time."""
        if not depth:
            return self.stack.enter_context(raw())
        copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with raw() as stream:
            shutil.copyfileobj(stream, copy)
        return copy


def _binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def is_litter(path: str) -> bool:
    return any(
        part == "__MACOSX" or (part.startswith((".", "~$")) and part not in (".", ".."))
        for part in path.replace("\\", "/").split("/")
    )
