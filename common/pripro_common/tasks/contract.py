"""What a task must provide. Identity, masking, noise and accounting are then done for it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, final

import numpy as np
from msgspec import Meta, Struct

from pripro_common.arrays import Floats, Model
from pripro_common.errors import InputError, PeerError
from pripro_common.person import Person
from pripro_common.study import Study

MAX_ROUNDS = 1000

Models = Mapping[str, Model]
"""Published models by task name."""


class TaskSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The `[tasks.NAME]` table of a study. A task subclasses it to add settings or change the defaults."""

    share: Annotated[float, Meta(gt=0, le=1e6, description="Its part of the budget, relative to the others.")] = 1.0
    rounds: Annotated[int, Meta(ge=1, le=MAX_ROUNDS, description="Releases; left out, it fits the cohort.")] | None = (
        None
    )


@dataclass(frozen=True, slots=True)
class Release:
    """The noisy result of one round."""

    mean: Floats
    """The noisy total, divided by `count`: (size,) for a sum, (taste, size) for a table."""
    count: float
    """How many uploads counted. In a table, one that is not yet fully trusted counts for less than 1."""
    noise: float
    """The standard deviation of the noise on each number of `mean`."""
    number: int
    """The round, from 1 to `rounds`. Rounds that miss the minimum cohort have no release."""
    rounds: int


class Task(ABC):
    """One thing that the federation learns. Every method is pure: no I/O, and no randomness but `rng`."""

    name: ClassVar[str]
    sends: ClassVar[str]
    """Completes "Each device sends, masked, ..." in plain words."""
    publishes: ClassVar[str]
    """Completes "The study publishes ..." in plain words."""
    inputs: ClassVar[tuple[Literal["steps", "activities"], ...]] = ()
    """A simulation skips the task if nobody has these."""
    after: ClassVar[tuple[str, ...]] = ()
    """Tasks that run first when the study has them. Their final models arrive as `earlier`."""
    iterative: ClassVar[bool] = True
    """False if more rounds would only repeat the same release. `--rounds` then leaves the task alone."""
    Settings: ClassVar[type[TaskSettings]] = TaskSettings

    def __init__(self, settings: TaskSettings, study: Study) -> None:
        self.settings = settings
        self.study = study
        self.wary = True
        """Whether to weigh the model against the person's own history. Only a simulation's ablation clears it."""

    def default_rounds(self) -> int:
        """How many releases suit `study.participants` people."""
        return 1

    @abstractmethod
    def first_model(self, earlier: Models, rng: np.random.Generator) -> Model:
        """The model before any release. Its names and shapes may depend on the study alone."""

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: array.shape for name, array in self.first_model({}, np.random.default_rng(0)).items()}

    @cached_property
    def size(self) -> int:
        """How many numbers a device sends: by default one for each number of the model."""
        return sum(int(np.prod(shape)) for shape in self.shapes.values())

    @property
    def taste(self) -> int:
        """0 if vectors are summed. Otherwise they make a table: the sum of outer(vector[:taste], vector)."""
        return 0

    @property
    def bearable_noise(self) -> float:
        """The noise on each number of the mean, averaged over all its releases, beyond which it learns little."""
        return 0.03 if self.taste else 0.1

    def prepare(self, person: Person, earlier: Models) -> Any:
        """On the device: whatever `vector` needs that stays the same from round to round."""
        return person

    @abstractmethod
    def vector(self, prepared: Any, model: Model, rng: np.random.Generator) -> Floats:
        """On the device: its contribution, shape (size,). Anything longer than 1 is scaled down to 1."""

    @abstractmethod
    def next_model(self, model: Model, state: Model, release: Release) -> tuple[Model, Model]:
        """On the RSP: the model to publish, and the state to keep for next time (empty at first)."""

    def validate(self, model: Model) -> None:
        """Raise PeerError unless a downloaded or stored model is safe to use."""
        if model.keys() != self.shapes.keys():
            raise PeerError(f"the {self.name} model holds {sorted(model)}, not {sorted(self.shapes)}")
        for name, array in model.items():
            if array.shape != self.shapes[name] or array.dtype != np.float32:
                found = f"{array.dtype} {array.shape}"
                raise PeerError(f"{name} of the {self.name} model is {found}, not float32 {self.shapes[name]}")
            if not np.isfinite(array).all():
                raise PeerError(f"{name} of the {self.name} model is not finite")

    @abstractmethod
    def predict(self, model: Model, person: Person, earlier: Models) -> Any:
        """On the device: what the model says for this person."""

    def score(self, model: Model, people: Sequence[Person], earlier: Models) -> dict[str, float]:
        """Figures for a simulation's learning curve. It is only ever given people who took no part."""
        return {}

    @final
    def checked_vector(self, prepared: Any, model: Model, rng: np.random.Generator) -> Floats:
        vector = np.asarray(self.vector(prepared, model, rng), np.float64)
        if vector.shape != (self.size,):
            raise InputError(f"the vector of {self.name} has shape {vector.shape}, not {(self.size,)}")
        if not np.isfinite(vector).all():
            raise InputError(f"the vector of {self.name} is not finite")
        return vector

    @final
    def publishable(self, model: Model) -> Model:
        """The model as devices will get it. The RSP never publishes one that they would refuse."""
        model = {name: np.array(array, np.float32) for name, array in model.items()}
        self.validate(model)
        return model
