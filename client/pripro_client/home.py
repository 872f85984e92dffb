"""What an owner can do with their device. The command line is a thin layer over this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import platformdirs
import safetensors.numpy

from pripro_client import store
from pripro_client.importers.typed import Found, read_typed
from pripro_client.owner import Owner, parse
from pripro_client.planning.today import Today, plan_today
from pripro_common.errors import InputError, PeerError
from pripro_common.model_folder import Published, model_bytes
from pripro_common.person import Person
from pripro_common.tasks import groups
from pripro_common.tasks.registry import known_tasks

_DERIVED = "groups.derived"
"""The forests and patterns, fitted once when a model is loaded, because that takes seconds."""


@dataclass(frozen=True)
class Home:
    path: Path = field(default_factory=lambda: platformdirs.user_data_path("pripro", appauthor=False))

    def owner(self) -> Owner:
        with store.opened(self.path) as opened:
            return opened.owner()

    def person(self) -> Person:
        """As every task reads it."""
        with store.opened(self.path) as opened:
            return Person(opened.owner().profile, opened.days())

    def set_profile(self, typed: Mapping[str, str]) -> Owner:
        """All of the values, or none if one is refused."""
        values = dict(parse(key, text) for key, text in typed.items())
        with store.opened(self.path, writing=True) as opened:
            opened.set_profile(values)
            return opened.owner()

    def import_file(self, path: Path, timezone: str | None = None) -> tuple[Found, store.Added]:
        named = parse("timezone", timezone or "")[1]
        found = read_typed(path, ZoneInfo(named) if named else self.owner().zone)
        with store.opened(self.path, writing=True) as opened:
            return found, opened.add_days(found.days)

    def load(self, folder: Path) -> Published:
        """The folder's models take the place of all that the device held."""
        published = Published.load(folder, known_tasks())
        if published.switched_off:
            raise InputError(
                f"{folder} is from a research run without {', '.join(published.switched_off)}; no device may use it"
            )
        if not published.models:
            raise InputError(f"{folder} holds no model that this device can use")
        files = published.files()
        if "groups" in published.models:
            files[_DERIVED] = model_bytes(groups.derived(published.models["groups"]))
        with store.opened(self.path, writing=True) as opened:
            opened.set_model_files(files)
        return published

    def today(self, at: datetime | None = None) -> Today:
        """As of now, or of `at`. An hour that was not over by `at` is left out, since its steps may be later."""
        with store.opened(self.path) as opened:
            owner = opened.owner()
            now = at or datetime.now().astimezone()
            now = now.astimezone(owner.zone).replace(tzinfo=None) if now.tzinfo else now
            days = opened.days(before=np.datetime64(now, "h") + (at is None))
            published = _published(opened.model_files())
        return plan_today(owner, days, published, now)

    def forget(self) -> bool:
        """Erases the profile, the steps and the models. False if there was nothing."""
        return store.erase(self.path)


def _published(files: dict[str, bytes]) -> Published | None:
    if not files:
        return None
    try:
        published = Published.of_files(files.__getitem__, known_tasks())
    except (InputError, PeerError) as error:
        raise InputError(f"the stored models cannot be used, so load them again: {error}") from None
    if _DERIVED in files:
        groups.remember(published.models["groups"], safetensors.numpy.load(files[_DERIVED]))
    return published
