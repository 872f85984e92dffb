"""Writes outputs so that a failure leaves the earlier ones whole."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pripro_common.errors import InputError
from pripro_common.model_folder import foreign_files
from pripro_simulations.signals import uninterrupted

if TYPE_CHECKING:
    import pandas as pd

OURS = "model", "metrics.json", "report.html", "results.csv"
"""What a run replaces in its folder. Anything else there is left alone."""


def check_folder(out: Path) -> None:
    """Refuses, before any work, a folder that could not be written without loss."""
    with _explained(out):
        existing = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        if not existing.is_dir():
            raise InputError(f"cannot write to {out}: {existing} is a file")
        tempfile.TemporaryFile(dir=existing).close()
        if (model := out / "model").exists() and (foreign := foreign_files(model)):
            raise InputError(f"{foreign[0]} is not part of a PriPro model and would be lost; choose another --out")


@contextmanager
def replacing(out: Path, names: tuple[str, ...] = OURS) -> Iterator[Path]:
    """A scratch folder whose contents take the place of the last run's, once all are written."""
    check_folder(out)
    with _explained(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".writing-") as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            with uninterrupted():  # A few renames from done, a request to stop has come too late.
                for name in names:
                    if os.path.lexists(out / name):
                        (out / name).rename(old / name)
                    if (new / name).exists():
                        (new / name).rename(out / name)


def write_table(path: Path, table: "pd.DataFrame") -> None:
    """As CSV, in which a name that a spreadsheet would run as a formula gets a leading apostrophe."""
    if path.suffix == ".gz":
        raise InputError(f"cannot write {path}: tables are written as plain CSV")
    text = {str(name): column.map(_as_text) for name, column in table.select_dtypes(exclude="number").items()}
    write_file(path, table.assign(**text).to_csv(index=False, lineterminator="\n"))


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and re.match(r"[=@\t\r]|[-+](?![\w.]*$)", value) else value


def write_file(path: Path, text: str) -> None:
    with _explained(path):
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
            path.write_text(text, "utf-8")
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
            (new := Path(scratch, path.name)).write_text(text, "utf-8")
            new.replace(path)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None
