"""The exports of many people."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from zoneinfo import ZoneInfo

from pripro_client.diary import activities, resolved
from pripro_client.importers import files
from pripro_client.importers.exports import days_of, read_export
from pripro_client.importers.hours import Table, by_hour, tabled
from pripro_client.importers.imported import new_workouts
from pripro_client.importers.samples import LOCAL, Reading
from pripro_client.importers.sources import fitabase
from pripro_client.owner import Owner, parse
from pripro_common.catalogue.entries import default_catalogue
from pripro_common.errors import InputError
from pripro_common.person import Person


def read_people(path: Path, zone: ZoneInfo | None) -> Iterator[tuple[str, Person]]:
    """Each with where they were found. Everything in a folder is one person's export, except merged Fitabase files."""
    entries = sorted(each for each in path.iterdir() if not files.is_litter(each.name)) if path.is_dir() else [path]
    merged = [entry for entry in entries if _is_merged(entry)]
    if merged:
        yield from _fitabase_people(merged)
    for entry in entries:
        if entry not in merged:
            yield str(entry), _person(entry, zone)


def _is_merged(entry: Path) -> bool:
    """Fitabase's other tables, of sleep and so on, count too: they are nobody's export."""
    with files.opened(entry, files.Progress()) as found:
        return any(
            file.header()[0] == "id" and (fitabase.wants(file) or file.name.endswith("_merged.csv")) for file in found
        )


def _fitabase_people(paths: list[Path]) -> Iterator[tuple[str, Person]]:
    reading = Reading()
    people: dict[str, dict[int, Table]] = defaultdict(dict)
    for path in paths:
        with files.opened(path, files.Progress()) as found:
            samples = (
                (start, start, steps, LOCAL, reading.source((person, file)))
                for person, file, start, steps in fitabase.rows(found)
            )
            tables = tabled(samples, reading)
        keys = list(reading.sources)
        for source, table in tables.items():
            people[keys[source][0]][source] = table  # type: ignore[index]
    if not people:
        raise InputError(f"{paths[0]} holds no steps by the hour or minute; use hourlySteps_merged.csv")
    for person, tables in people.items():
        yield f"Id {person!r}", Person(days=days_of(by_hour(tables, reading)))


def _person(path: Path, zone: ZoneInfo | None) -> Person:
    catalogue = default_catalogue()
    try:
        export = read_export(path, zone, catalogue)
    except InputError as error:
        raise type(error)(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    profile = Owner.of(dict(parse(key, text) for key, text in export.profile.items())).profile
    return Person(profile, export.days, activities(resolved(new_workouts(export.workouts, []), catalogue), None, {}))
