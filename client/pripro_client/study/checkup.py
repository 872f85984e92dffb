"""`device doctor`: whatever could keep this device from taking part."""

from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from typing import NamedTuple

from pripro_client.home import Home
from pripro_client.ledger import LedgerFile
from pripro_client.planning.today import plan_today
from pripro_client.study.enrolling import is_enrolled
from pripro_client.study.link import Link
from pripro_client.study.membership import Membership
from pripro_common.errors import PriProError
from pripro_common.messages import CLOCK_TOLERANCE, SeasonKey, decode

STALE = timedelta(days=3)


class Finding(NamedTuple):
    well: bool
    text: str


def findings(home: Home, file: LedgerFile) -> Iterator[Finding]:
    try:
        age = plan_today(home.situation()).data_age
        if age is None:
            yield Finding(False, "Data: there are no steps. Import some with `pripro device import`.")
        else:
            yield Finding(age < STALE, f"Data: the newest steps are {age / timedelta(days=1):.1f} days old.")
    except PriProError as error:
        yield Finding(False, f"Data: {error}")
    if not (membership := Membership.of(file)) or membership.state == "left":
        yield Finding(True, "Study: none, so there is no server or clock to check.")
        return
    yield Finding(True, f"Study: {membership.state}.")
    with closing(Link(membership.card)) as link:
        try:
            link.study()
            yield Finding(True, f"RSP: {membership.card.rsp.address} answers, with the agreed study.")
            ahead = link.clock_error()
            well = abs(ahead) < CLOCK_TOLERANCE / 2
            advice = "" if well else " Set this device's clock, or it may miss rounds."
            yield Finding(
                well, f"Clock: {abs(ahead):,.0f} s {'ahead of' if ahead > 0 else 'behind'} the RSP's.{advice}"
            )
        except PriProError as error:
            yield Finding(False, f"RSP: {error}")
        try:
            season = decode(link.season_key().body, SeasonKey).season
            state = "enrolled" if is_enrolled(season, membership.card.invitation, file) else "not yet enrolled"
            yield Finding(
                True, f"PPA: {membership.card.ppa.address} answers. This device is {state} for season {season}."
            )
        except PriProError as error:
            yield Finding(False, f"PPA: {error}")
