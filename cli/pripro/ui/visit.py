"""What one run of the app holds in memory. It has a single user."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from pripro_client import store
from pripro_client.home import Home
from pripro_client.planning.today import Today, plan_today
from pripro_client.recommending.outdoors import Outdoors
from pripro_client.situation import Situation
from pripro_common.errors import InputError

Form = Mapping[str, str]
_SURROUNDINGS_LAST = timedelta(hours=6)


@dataclass(frozen=True)
class Surroundings:
    place: str | None = None
    outdoors: Outdoors = field(default_factory=Outdoors)
    stated: datetime = field(default_factory=datetime.now)


@dataclass
class _Snapshot:
    key: object
    situation: Situation

    @cached_property
    def today(self) -> Today:
        return plan_today(self.situation)


@dataclass
class Visit:
    home: Home
    origin: str
    demo: bool = False
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    notices: Sequence[str] = ()
    """For the next page that is shown."""
    offers: Mapping[str, str] = field(default_factory=dict)
    """Profile values from the last import."""
    progress: float = 0
    """The share of the present import that has been read."""
    stated: Surroundings = field(default_factory=Surroundings)
    _latest: _Snapshot | None = None

    @property
    def link(self) -> str:
        return f"{self.origin}/{self.token}/"

    @property
    def surroundings(self) -> Surroundings:
        return self.stated if datetime.now() - self.stated.stated < _SURROUNDINGS_LAST else Surroundings()

    def situation(self) -> Situation:
        return self._present().situation

    def today(self) -> Today:
        return self._present().today

    def forget(self) -> None:
        self.offers, self.stated, self._latest = {}, Surroundings(), None

    def _present(self) -> _Snapshot:
        """Reading years of history takes most of a page's time, so it is kept until the store or the minute changes."""
        path, around, latest = self.home.path / store.FILE, self.surroundings, self._latest
        changed = path.stat().st_mtime_ns if path.exists() else None
        key = changed, time.time() // 60, around.place, around.outdoors
        if latest is None or latest.key != key:
            latest = self._latest = _Snapshot(key, self.home.situation(None, around.place, around.outdoors))
        return latest


def number(form: Form, key: str) -> float | None:
    text = form.get(key, "").strip()
    try:
        return float(text) if text else None
    except ValueError:
        raise InputError(f"{key.replace('_', ' ')} must be a number, not {text[:60]!r}") from None
