import textwrap
from pathlib import Path
from typing import Any

from pripro_common.describe import describe as in_words
from pripro_common.errors import InputError
from pripro_common.plan import Plan
from pripro_common.study_file import study_text
from pripro_simulations import output
from pripro_simulations.options import Options
from pripro_simulations.plugins import Plugin, tasks_with
from pripro_simulations.studies import study_for


def new(file: Path | None = None, **given: Any) -> None:
    text = study_text(_plan(Options(**given)))
    if file is None:
        print(text, end="")
    elif file.exists():
        raise InputError(f"{file} already exists")
    else:
        output.write_file(file, text)
        print(f"Wrote {file}")


def describe(file: Path | None = None, **given: Any) -> None:
    print(*(textwrap.fill(each, 100) for each in in_words(_plan(Options(study=file, **given)))), sep="\n\n")


def _plan(options: Options) -> Plan:
    registry = tasks_with(map(Plugin.read, options.plugins))
    return Plan(study_for(options, registry, options.clients), registry)
