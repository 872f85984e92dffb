"""The one gate that every suggestion passes, whatever the models say.

Each rule can only take away, so the strictest wins and a further condition never widens the list.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from pripro_client.recommending import fitness
from pripro_common.catalogue.entries import Entry

_SLOW_WALK = Entry("a slow walk", 2.0, "walking", (), frozenset({"indoor", "weight_bearing", "supported"}), "")


class Effort(IntEnum):
    NONE = 0
    LIGHT = 1
    MODERATE = 2
    VIGOROUS = 3


@dataclass(frozen=True)
class Rule:
    advice: str = ""
    most: Effort = Effort.VIGOROUS
    bans: str = ""
    """Tags, separated by spaces."""
    needs_one_of: str = ""
    most_outdoors: Effort = Effort.VIGOROUS
    is_warning: bool = True
    """False if it is only about building up, and says nothing of the owner's health."""


BEGINNER = Rule(bans="advanced")


@dataclass(frozen=True)
class Gate:
    rules: tuple[Rule, ...]
    metmax: float
    mets: Mapping[str, float]
    recovering: bool
    """After an illness: half the usual volume."""

    @property
    def most(self) -> Effort:
        return min((rule.most for rule in self.rules), default=Effort.VIGOROUS)

    @property
    def warnings(self) -> list[str]:
        """When nothing may be done, only why."""
        rules = [rule for rule in self.rules if rule.most is Effort.NONE] or self.rules
        return [rule.advice for rule in rules if rule.advice and rule.is_warning]

    @property
    def advice(self) -> list[str]:
        """With how to build up, unless that would promise more than their health allows."""
        healthy_most = min((rule.most for rule in self.rules if rule.is_warning), default=Effort.VIGOROUS)
        return self.warnings + [rule.advice for rule in self.rules if rule.most < healthy_most]

    @property
    def allows_steps(self) -> bool:
        return self.allows(_SLOW_WALK)

    def allows(self, entry: Entry) -> bool:
        met = max(entry.met, self.mets.get(entry.name, 0))  # A rating may close the gate, but never open it.
        if not entry.tags and any(rule is not BEGINNER for rule in self.rules):
            return False
        for rule in self.rules:
            if entry.tags.intersection(rule.bans.split()) or (
                rule.needs_one_of and entry.tags.isdisjoint(rule.needs_one_of.split())
            ):
                return False
            if "indoor" not in entry.tags and met >= self._ceiling(rule.most_outdoors):
                return False
        return met < self._ceiling(self.most)

    def safe(self, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if self.allows(entry)]

    def _ceiling(self, effort: Effort) -> float:
        """A limit holds both in absolute METs and relative to the person's fitness."""
        absolute = 0, fitness.MODERATE_MET, fitness.VIGOROUS_MET, float("inf")
        reserve = 0, fitness.MODERATE, fitness.VIGOROUS, fitness.NEAR_MAXIMAL
        return min(absolute[effort], fitness.met_at(reserve[effort], self.metmax))
