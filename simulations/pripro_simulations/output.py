"""Writes outputs so that a failure leaves the earlier ones whole."""

import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pripro_common.errors import InputError
from pripro_common.model_folder import MANIFEST

OURS = "model", "metrics.json", "report.html"
"""What a run replaces in its folder. Anything else there is left alone."""


def check_folder(out: Path) -> None:
    """Refuses, before any work, a folder that could not be written without loss."""
    existing = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not existing.is_dir():
        raise InputError(f"cannot write to {out}: {existing} is a file")
    with _explained(out):
        tempfile.TemporaryFile(dir=existing).close()
    model = out / "model"
    if model.exists() and not (model / MANIFEST).exists() and (not model.is_dir() or any(model.iterdir())):
        raise InputError(f"{model} is not a PriPro model and would be replaced; choose another --out")


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A scratch folder whose contents take the place of the last run's, once all are written."""
    check_folder(out)
    with _explained(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".writing-") as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            with _uninterrupted():
                for name in OURS:
                    if os.path.lexists(out / name):
                        (out / name).rename(old / name)
                    if (new / name).exists():
                        (new / name).rename(out / name)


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


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """The run is a few renames from done, so a request to stop has come too late."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
