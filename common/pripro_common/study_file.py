"""Reads and writes a study as TOML."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from pripro_common.errors import InputError
from pripro_common.plan import Plan
from pripro_common.settings import SettingError, checked
from pripro_common.study import Study
from pripro_common.tasks.registry import Registry

MAX_BYTES = 1_000_000


def read_study(path: Path, registry: Registry, **defaults: Any) -> Study:
    """A study that is known to make a plan. `defaults` stand in for settings that the file leaves out."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a study may have at most {MAX_BYTES:,} bytes")
        text = path.read_text("utf-8-sig")
        study = checked(defaults | (values := tomllib.loads(text)), Study)
        if "participants" not in values:
            study = msgspec.structs.replace(study, participants=max(study.participants, study.minimum_cohort))
        Plan(study, registry)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except SettingError as error:
        line = _line_of(error.path, text)
        raise InputError(f"{path}{f', line {line}' if line else ''}: {error}") from None
    return study


def study_text(plan: Plan) -> str:
    """The study with every setting spelled out and explained."""
    lines = ["# A PriPro study. `pripro study describe FILE` says what it releases and what that costs.", ""]
    lines += _explained(
        plan.study, "tasks", {"start": "2030-01-07T00:00:00Z", "round_hours": round(plan.round_seconds / 3600, 1)}
    )
    for name, stage in plan.stages.items():
        lines += ["", f"[tasks.{name}]", *_explained(stage.task.settings, unset={"rounds": stage.rounds})]
    return "\n".join(lines) + "\n"


def _explained(settings: msgspec.Struct, skip: str = "", unset: dict[str, Any] | None = None) -> Iterator[str]:
    (schema,) = (each for each in msgspec.json.schema(type(settings))["$defs"].values() if "properties" in each)
    for name, value in msgspec.to_builtins(settings).items():
        if name == skip:
            continue
        about = schema["properties"][name]
        if description := about.get("anyOf", [about])[0].get("description"):
            yield f"# {description}"
        if value is not None:
            yield tomli_w.dumps({name: value}).rstrip()
        elif unset and name in unset:
            yield f"# {name} = {unset[name]}"


def _line_of(path: tuple[str, ...], text: str) -> int | None:
    """Where each name of `path` has appeared in turn, as a key or in a table's header."""
    position = 0
    for name in path:
        found = re.compile(rf"^[^#=\n]*?(?<![\w-])({re.escape(name)})(?![\w-])", re.M).search(text, position)
        if not found:
            return None
        position = found.start()
    return text.count("\n", 0, position) + 1
