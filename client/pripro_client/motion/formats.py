"""Finding and reading recordings: CSV, MotionSense, PAMAP2 and RealWorld."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pripro_client.motion.csv_file import MOTIONSENSE_RATE, groups, read_csv
from pripro_client.motion.recording import MAX_ROWS, Recording, plain_name
from pripro_common.errors import InputError
from pripro_common.tables.reading import MAX_BYTES

_MOTIONSENSE_COLUMNS = ["subject", "trial", "activity", "x_mg", "y_mg", "z_mg"]
_PAMAP2_COLUMNS = {"hand": 4, "chest": 21, "ankle": 38}
"""Where each sensor's ±16 g acceleration begins, from 0."""
_PAMAP2_ACTIVITIES = {
    **dict(enumerate(("lying", "sitting", "standing", "walking", "running", "cycling", "nordic walking"), 1)),
    **dict(enumerate(("watching tv", "computer work", "driving", "stair climbing", "stairs down"), 9)),
    **dict(enumerate(("vacuuming", "ironing", "folding laundry", "cleaning", "soccer"), 16)),
    24: "skipping",
}
_REALWORLD_POSITIONS = "chest", "forearm", "head", "shin", "thigh", "upperarm", "waist"
_LAYOUTS = "*.parquet", "subject*.dat", "acc_*_csv.zip", "sub_*.csv", "*.csv", "*.csv.gz"
"""In a folder, the first of these that matches anything. So notes beside a data set are left alone."""


def read_recordings(path: Path, position: str | None = None) -> Iterator[Recording]:
    """From a file, or from every file in a folder."""
    files = [path]
    if path.is_dir() and not (files := next(filter(None, (sorted(path.rglob(each)) for each in _LAYOUTS)), [])):
        raise InputError(f"{path} holds no CSV, MotionSense, PAMAP2 or RealWorld files")
    for file in files:
        try:
            match file.suffix.lower():
                case ".parquet":
                    yield from _motionsense(file)
                case ".dat":
                    yield _pamap2(file, _position(position or "ankle", list(_PAMAP2_COLUMNS)))
                case ".zip":
                    yield from _realworld(file, _position(position or "thigh", _REALWORLD_POSITIONS))
                case _:
                    yield from read_csv(file)
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror or error}") from None


def _position(position: str, known: Sequence[str]) -> str:
    if position.lower() not in known:
        raise InputError(f"the position is {position!r}, but this data set has {', '.join(known)}")
    return position.lower()


def _motionsense(path: Path) -> Iterator[Recording]:
    import pandas as pd

    try:
        table = pd.read_parquet(path, columns=_MOTIONSENSE_COLUMNS)
        samples = table[_MOTIONSENSE_COLUMNS[3:]].to_numpy(float)
    except ImportError:
        raise InputError(f"reading {path} needs pyarrow: pip install 'pripro[parquet]'") from None
    except ValueError:
        samples = np.empty((0, 3))
    if not len(samples):
        raise InputError(f"{path} is not a parquet file with rows of {', '.join(_MOTIONSENSE_COLUMNS)}")
    codes, names = table["activity"].fillna("").factorize()
    labels = np.array([plain_name(str(name)) for name in names], object)[codes]
    for rows in groups([table[key].factorize()[0] for key in ("subject", "trial")], len(table)):
        person, trial = table["subject"].iloc[rows[0]], table["trial"].iloc[rows[0]]
        seconds = np.arange(len(rows)) / MOTIONSENSE_RATE
        yield Recording(f"{path}, person {person}, trial {trial}", str(person), seconds, samples[rows], labels[rows])


def _pamap2(path: Path, position: str) -> Recording:
    if not 0 < path.stat().st_size <= MAX_BYTES:
        raise InputError(f"{path} is empty, or larger than {MAX_BYTES:,} bytes")
    first = _PAMAP2_COLUMNS[position]
    try:
        table = np.loadtxt(path, usecols=[0, 1, *range(first, first + 3)], ndmin=2)
    except ValueError as error:
        raise InputError(f"{path} is not a PAMAP2 file of 54 numbers a row: {error}") from None
    if len(table) > MAX_ROWS:
        raise InputError(f"{path} is too large: the limit is {MAX_ROWS:,} rows")
    labels = np.array([_PAMAP2_ACTIVITIES.get(code, "") for code in table[:, 1].tolist()], object)
    return Recording(str(path), path.stem, table[:, 0], table[:, 2:], labels)


def _realworld(path: Path, position: str) -> Iterator[Recording]:
    """Nothing if the position's file is missing, as some are."""
    person = next((part for part in path.absolute().parts[::-1] if part.startswith("proband")), str(path.parent))
    try:
        with zipfile.ZipFile(path) as archive, TemporaryDirectory() as scratch:
            for member in archive.infolist():
                if take := re.fullmatch(rf"acc_([a-z]+)(_\d+)?_{position}\.csv", Path(member.filename).name):
                    if member.file_size > MAX_BYTES:
                        raise InputError(f"{take[0]} is larger than {MAX_BYTES:,} bytes")
                    for found in read_csv(Path(archive.extract(member, scratch))):
                        labels = np.full(len(found.labels), plain_name(take[1]), object)
                        yield replace(found, name=f"{path}, {take[0]}", person=person, labels=labels)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
