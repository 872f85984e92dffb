"""The study that a set of options asks for."""

from typing import Any

import msgspec

from pripro_common.errors import InputError
from pripro_common.plan import Plan
from pripro_common.settings import checked
from pripro_common.study import Study
from pripro_common.study_file import read_study
from pripro_common.tasks.registry import Registry
from pripro_simulations.options import Options
from pripro_simulations.plugins import blamed_on


def study_for(options: Options, registry: Registry, people: int | None) -> Study:
    """The study file, or else every known task, with the options laid over it and its defaults fitted to `people`."""
    every_task: dict[str, Any] = {name: {} for name in registry}
    with blamed_on("a task failed"):
        study = read_study(options.study, registry, tasks=every_task) if options.study else Study(tasks=every_task)
        tasks = {name: study.tasks.get(name, {}) for name in options.tasks or study.tasks}
        if options.rounds:
            tasks = {name: settings | {"rounds": options.rounds} for name, settings in tasks.items()}
        changes: dict[str, Any] = {"tasks": tasks}
        if options.epsilon is not None:
            changes["epsilon"] = options.epsilon
        if people is not None:
            if people < study.minimum_cohort:
                source = f"{options.data} gives" if options.data else "there would be"
                raise InputError(f"too few people: {source} {people}, and the minimum cohort is {study.minimum_cohort}")
            changes["participants"] = people
        study = checked(msgspec.structs.asdict(study) | changes, Study)
        Plan(study, registry)
    return study
