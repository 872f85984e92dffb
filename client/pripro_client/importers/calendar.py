"""When an iCalendar file says that the owner is busy. Titles, places and people are never read."""

from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from pathlib import Path
from typing import Any

from pripro_common.errors import InputError

MAX_BYTES = 20_000_000
MAX_EVENTS = 50_000
YEARS_BACK, YEARS_AHEAD = 5, 2


def busy_times(path: Path, zone: tzinfo | None, now: datetime) -> list[tuple[datetime, datetime]]:
    """On the owner's wall clock, with repeats spelled out. All-day, free and cancelled events are left out."""
    import icalendar
    import recurring_ical_events

    def local(moment: datetime) -> datetime:
        return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment

    found, end = [], now + timedelta(days=366 * YEARS_AHEAD)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes")
        calendar = icalendar.Calendar.from_ical(path.read_text("utf-8-sig").strip())
        if any(
            "SECONDLY" in str(rule) or "MINUTELY" in str(rule)
            for each in calendar.walk("VEVENT")
            for rule in [each.get("RRULE")]
        ):
            raise InputError(f"{path} has an event that repeats more often than hourly")
        events: Iterator[Any] = recurring_ical_events.of(calendar).after(now - timedelta(days=366 * YEARS_BACK))
        for number, event in enumerate(islice(events, MAX_EVENTS + 1)):
            if number == MAX_EVENTS:
                raise InputError(f"{path} has more than {MAX_EVENTS:,} events")
            start = event["DTSTART"].dt
            if (start.date() if isinstance(start, datetime) else start) > end.date():
                break
            free = event.get("TRANSP", "").upper() == "TRANSPARENT" or event.get("STATUS", "").upper() == "CANCELLED"
            if isinstance(start, datetime) and not free:
                found.append((local(start), local(event["DTEND"].dt)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is not a whole iCalendar file: {error!s:.200}") from None
    if not found:
        raise InputError(f"{path} has no timed events from the last {YEARS_BACK} years on")
    return found
