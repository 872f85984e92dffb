"""Loads a researcher's own Python files, for `--plugin`."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from pripro_common.errors import InputError, PriProError
from pripro_common.tasks.contract import Task
from pripro_common.tasks.registry import Registry, known_tasks
from pripro_simulations.attacks.contract import Attack
from pripro_simulations.defences.contract import Defence, Rival

_KINDS = Task, Attack, Defence, Rival


@dataclass(frozen=True)
class Plugin:
    """It holds the source itself, so that a worker on another machine can load it."""

    path: str
    source: bytes

    @classmethod
    def read(cls, path: Path) -> "Plugin":
        try:
            plugin = cls(str(path), path.read_bytes())
        except OSError as error:
            raise InputError(f"plugin {path}: {error.strerror}") from None
        if not any(plugin.classes(kind) for kind in _KINDS):
            kinds = ", ".join(kind.__name__ for kind in _KINDS)
            raise InputError(f"plugin {path} defines no subclass of any of {kinds}")
        return plugin

    def load(self) -> ModuleType:
        name = f"pripro_plugin_{hashlib.sha256(self.source).hexdigest()[:16]}"
        if name not in sys.modules:
            sys.modules[name] = module = ModuleType(name)
            module.__file__ = self.path
            try:
                with blamed_on(f"plugin {self.path} failed to load"):
                    exec(compile(self.source, self.path, "exec"), vars(module))
            except InputError:
                del sys.modules[name]
                raise
        return sys.modules[name]

    def classes(self, kind: type) -> list[Any]:
        """Its subclasses of `kind`, less those that only serve as a base for others."""
        module = self.load()
        own = [each for _, each in inspect.getmembers(module, inspect.isclass) if each.__module__ == module.__name__]
        found = [each for each in own if issubclass(each, kind) and ("name" in vars(each) or not each.__subclasses__())]
        for each in found:
            if missing := sorted(getattr(each, "__abstractmethods__", ())):
                raise InputError(f"plugin {self.path}: {each.__name__} lacks {', '.join(missing)}")
        return found


def tasks_with(plugins: Iterable[Plugin]) -> Registry:
    return known_tasks(task for plugin in plugins for task in plugin.classes(Task))


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    """Turns a failure of a researcher's own code into a message with the place."""
    try:
        yield
    except PriProError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if isinstance(error, SyntaxError) else f" ({Path(frame.filename).name}, line {frame.lineno})"
        raise InputError(f"{culprit}: {type(error).__name__}: {error}{place}") from error
