"""PriPro's command line and public Python names. They load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pripro_common.arrays import Model as Model
    from pripro_common.person import Person as Person
    from pripro_common.tasks.contract import Release as Release
    from pripro_common.tasks.contract import Task as Task
    from pripro_common.tasks.contract import TaskSettings as TaskSettings
    from pripro_simulations.attacks.contract import Attack as Attack
    from pripro_simulations.defences.contract import Defence as Defence
    from pripro_simulations.defences.contract import Rival as Rival

_HOMES = {
    "Attack": "pripro_simulations.attacks.contract",
    "Defence": "pripro_simulations.defences.contract",
    "Rival": "pripro_simulations.defences.contract",
    "Model": "pripro_common.arrays",
    "Person": "pripro_common.person",
    "Release": "pripro_common.tasks.contract",
    "Task": "pripro_common.tasks.contract",
    "TaskSettings": "pripro_common.tasks.contract",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pripro' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
