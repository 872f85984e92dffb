"""A study's public list of activities and contexts, and where a person's rows fall in it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from pripro_common.errors import InputError
from pripro_common.person import Activity, Person
from pripro_common.settings import SettingError
from pripro_common.study import Study

OFFICE_DAYS, OFFICE_HOURS = range(5), range(9, 17)


@lru_cache(4096)
def canonical(name: str) -> str:
    """Names are compared without regard to case or spacing."""
    return " ".join(name.casefold().split())


def recent(rows: Sequence[Activity], days: int) -> Sequence[Activity]:
    """The rows within that many days of the latest, so a break loses no history. Rows with no date always count."""
    latest = max((row.date for row in rows if row.date), default=None)
    return [row for row in rows if not row.date or (latest - row.date).days < days] if latest else rows


class Context(NamedTuple):
    """The occasion of an activity. None means unknown."""

    office_hours: bool | None = None
    place: str | None = None
    weather: str | None = None

    @classmethod
    def of(cls, row: Activity) -> "Context":
        weekday = row.date.weekday() if row.weekday is None and row.date else row.weekday
        parts = [
            None if value is None else value in office
            for value, office in ((weekday, OFFICE_DAYS), (row.hour, OFFICE_HOURS))
        ]
        office_hours = False if False in parts else None if None in parts else True
        return cls(office_hours, row.place and canonical(row.place), row.weather and canonical(row.weather))


UNKNOWN_CONTEXT = Context()


class Vocabulary:
    def __init__(self, study: Study) -> None:
        self.names = study.activities
        self._activities = _positions("activities", study.activities)
        values = [
            *(("office_hours", value) for value in ((True, False) if study.office_hours else ())),
            *(("place", value) for value in _positions("places", study.places)),
            *(("weather", value) for value in _positions("weather", study.weather)),
        ]
        self.slices: dict[tuple[str, object], int] = {value: position for position, value in enumerate(values)}
        """Each (axis, value) of `Context` that the study tells apart, and its position."""
        self.axes: dict[str, list[int]] = {}
        """The positions of each axis's slices."""
        for (axis, _), position in self.slices.items():
            self.axes.setdefault(axis, []).append(position)

    def position(self, activity: str) -> int | None:
        return self._activities.get(canonical(activity))

    def listed(self, activity: str) -> int:
        """The position of an activity that must be one of the study's."""
        if (position := self.position(activity)) is None:
            raise InputError(f"the study does not list the activity {activity!r}")
        return position

    def slices_of(self, context: Context) -> list[int]:
        """One position for each axis on which the context is known to the study."""
        values = (canonical(value) if isinstance(value, str) else value for value in context)
        return [self.slices[each] for each in zip(Context._fields, values, strict=True) if each in self.slices]

    def unknown(self, person: Person) -> Counter[tuple[str, str]]:
        """How many of the person's rows name each activity, place or weather that the study does not list."""
        found: Counter[tuple[str, str]] = Counter()
        for row in person.activities:
            if self.position(row.name) is None:
                found["activity", row.name] += 1
            for axis, value in zip(Context._fields, Context.of(row), strict=True):
                if value is not None and axis in self.axes and (axis, value) not in self.slices:
                    found[axis, str(value)] += 1
        return found


def _positions(setting: str, names: Iterable[str]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for name in names:
        if canonical(name) in positions:
            raise SettingError((setting,), f"{name!r} is listed twice")
        positions[canonical(name)] = len(positions)
    return positions
