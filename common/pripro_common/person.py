"""One person's data, in the one shape that every task reads."""

import datetime
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from pripro_common.arrays import Floats

HOURS = 24
DEFAULT_GOAL = 8000
MAX_GOAL = 100_000


class Profile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Who the person is. None means unknown."""

    age: Annotated[float, Meta(ge=0, le=125)] | None = None
    age_group: str | None = None
    gender: Literal["female", "male", "other"] | None = None
    height_cm: Annotated[float, Meta(ge=40, le=275)] | None = None
    weight_kg: Annotated[float, Meta(ge=2, le=650)] | None = None
    bmi: Annotated[float, Meta(ge=7, le=250)] | None = None
    resting_hr: Annotated[float, Meta(ge=20, le=250)] | None = None
    vo2max: Annotated[float, Meta(ge=5, le=200)] | None = None
    smoking: Literal["never", "former", "current"] | None = None
    pregnant: bool | None = None
    asthma: bool | None = None
    copd: bool | None = None
    diabetes: bool | None = None
    hypertension: bool | None = None
    heart_disease: bool | None = None
    stroke: bool | None = None
    arthritis: bool | None = None
    walking_aid: bool | None = None
    goal: Annotated[int, Meta(ge=1, le=MAX_GOAL)] | None = None

    @property
    def body_mass_index(self) -> float | None:
        """The stated BMI, or else the one that height and weight give."""
        if self.bmi is None and self.height_cm and self.weight_kg:
            return self.weight_kg / (self.height_cm / 100) ** 2
        return self.bmi


@dataclass(frozen=True, slots=True, eq=False)
class Days:
    """Hourly records by local wall-clock time. NaN means unknown, which is not zero.

    `dates` is (days,), ascending, and may skip days. The rest are float32, (days, 24).
    """

    dates: NDArray[np.datetime64]
    steps: Floats
    wear_minutes: Floats
    sedentary_minutes: Floats
    calories: Floats

    @classmethod
    def of_steps(cls, dates: NDArray[np.datetime64], steps: Floats) -> "Days":
        """Days of which only the steps are known."""
        unknown = np.broadcast_to(np.float32("nan"), steps.shape)
        return cls(dates.astype("datetime64[D]"), steps.astype(np.float32), unknown, unknown, unknown)

    @classmethod
    def none(cls) -> "Days":
        return cls.of_steps(np.empty(0, "datetime64[D]"), np.empty((0, HOURS)))

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, days: slice | NDArray[np.bool_]) -> "Days":
        columns = self.steps, self.wear_minutes, self.sedentary_minutes, self.calories
        return Days(self.dates[days], *(column[days] for column in columns))

    @property
    def weekdays(self) -> NDArray[np.int64]:
        """Monday is 0."""
        return (self.dates.astype(np.int64) + 3) % 7  # 1970-01-01 was a Thursday.


class Activity(Struct, frozen=True):
    """Something that the person did `count` times, for `minutes` each time. None means unknown."""

    name: str
    count: float = 1
    minutes: float | None = None
    level: str | None = None
    met: float | None = None
    weekday: int | None = None  # Monday is 0.
    hour: int | None = None
    place: str | None = None
    weather: str | None = None
    date: datetime.date | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Person:
    """It holds no name or id, so no task can leak one."""

    profile: Profile = field(default_factory=Profile)
    days: Days = field(default_factory=Days.none)
    activities: tuple[Activity, ...] = ()
    places: tuple[tuple[np.datetime64, str], ...] = ()

    def has(self, kind: Literal["steps", "activities"]) -> bool:
        return bool(len(self.days) if kind == "steps" else self.activities)
