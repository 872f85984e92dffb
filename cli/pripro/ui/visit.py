"""What one run of the app holds in memory. It has a single user."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pripro_client.home import Home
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

    @property
    def link(self) -> str:
        return f"{self.origin}/{self.token}/"

    @property
    def surroundings(self) -> Surroundings:
        return self.stated if datetime.now() - self.stated.stated < _SURROUNDINGS_LAST else Surroundings()

    def situation(self) -> Situation:
        return self.home.situation(None, self.surroundings.place, self.surroundings.outdoors)


def number(form: Form, key: str) -> float | None:
    text = form.get(key, "").strip()
    try:
        return float(text) if text else None
    except ValueError:
        raise InputError(f"{key.replace('_', ' ')} must be a number, not {text[:60]!r}") from None
