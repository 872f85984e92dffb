"""The one gate that every suggestion passes, whatever the models say.

Each rule can only take away, so the strictest wins and a further condition never widens the list. No clinician has
reviewed these rules; docs/safety.md lists them.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum

from pripro_client.diary import Diary
from pripro_client.owner import Owner
from pripro_client.recommending import fitness
from pripro_client.recommending.outdoors import Outdoors
from pripro_common.catalogue.entries import Entry

FEVER_REST, LIGHT_RETURN = timedelta(hours=48), timedelta(days=7)
ANSWERS_LAST = timedelta(days=365)
_FIT_VO2MAX = 42
_YOGA_SESSIONS = 24
_SLOW_WALK = Entry("a slow walk", 2.0, "walking", (), frozenset({"indoor", "weight_bearing", "supported"}), "")
_STRAIN = "breath_hold forceful_breathing head_down heavy_lift"
_JARRING = "high_impact jumping running"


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


_BEGINNER = Rule(bans="advanced")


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
    def advice(self) -> list[str]:
        """When nothing may be done, only why."""
        rules = [rule for rule in self.rules if rule.most is Effort.NONE] or self.rules
        return list(dict.fromkeys(rule.advice for rule in rules if rule.advice))

    @property
    def allows_steps(self) -> bool:
        return self.allows(_SLOW_WALK)

    def allows(self, entry: Entry) -> bool:
        met = max(entry.met, self.mets.get(entry.name, 0))  # A rating may close the gate, but never open it.
        if not entry.tags and any(rule is not _BEGINNER for rule in self.rules):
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


def gate_for(owner: Owner, diary: Diary, mets: Mapping[str, float], outdoors: Outdoors, now: datetime) -> Gate:
    active, ended = fitness.is_active(owner, diary, now), owner.health.fever_ended
    since_fever = now - ended if ended and ended <= now else timedelta.max
    rules = [*_stops(owner, since_fever), *_screening(owner, active, now), *_conditions(owner, active)]
    rules += _weather(owner, outdoors)
    if sum(event.kind == "done" and "yoga" in entry.tags for event, entry in diary) < _YOGA_SESSIONS:
        rules.append(_BEGINNER)
    recovering = since_fever < FEVER_REST + LIGHT_RETURN
    if recovering:
        rules.append(Rule("You were ill lately: light activity only, at half the usual amount.", Effort.LIGHT))
    return Gate(tuple(rules), fitness.metmax(owner), mets, recovering)


def _stops(owner: Owner, since_fever: timedelta) -> Iterator[Rule]:
    health, age = owner.health, owner.profile.age
    stops = {
        "Stop exercising and see a doctor about your symptoms. If you have chest pain or feel faint now, call the "
        "emergency services.": health.symptoms,
        "Rest while you are ill. Goals are paused, with nothing to make up later. Contact a doctor if you have a "
        "lasting condition, trouble breathing, or do not get better.": health.fever
        or (health.infection and not health.head_cold),
        "Rest until you have been 48 hours without fever. Goals are paused.": since_fever < FEVER_REST,
        "Your blood pressure is too high to exercise. See a doctor soon.": _pressure_from(owner, 180, 110),
        "Exercise only as your supervising care team directs.": health.supervised_only,
        "PriPro plans for adults only. Under 18, aim for an hour of play and sport a day.": age is not None
        and age < 18,
    }
    return (Rule(advice, Effort.NONE) for advice, holds in stops.items() if holds)


def _screening(owner: Owner, active: bool | None, now: datetime) -> Iterator[Rule]:
    profile, health = owner.profile, owner.health

    def holds(answer: bool | None, given: datetime | None) -> bool:
        return bool(answer) and (given is None or now - given <= ANSWERS_LAST)

    if not holds(health.screened, health.screened_on):
        again = " again, as a year has passed" if health.screened else ""
        yield Rule(
            f"Light activity only until you answer the health questions{again}: run `device profile`.", Effort.LIGHT
        )
    if profile.heart_disease or profile.stroke or profile.diabetes or health.kidney_disease or health.foot_ulcer:
        cleared = holds(health.cleared, health.cleared_on)
        if not cleared and not active:
            yield Rule("See a doctor before doing more than light activity, then set cleared=1.", Effort.LIGHT)
        elif not cleared:
            yield Rule("Ask a doctor before doing anything vigorous, then set cleared=1.", Effort.MODERATE)
        elif not active:
            yield Rule("Build up with light to moderate activity.", Effort.MODERATE)
    # With no word on their habit, a high measured fitness speaks for it.
    if not (active or (active is None and (profile.vo2max or 0) >= _FIT_VO2MAX)):
        hint = " If you already exercise regularly, set active=1." if active is None else ""
        yield Rule(f"Vigorous activity comes after three months of regular exercise.{hint}", Effort.MODERATE)
    if not profile.vo2max and fitness.estimated_metmax(owner) < fitness.LEAST_ESTIMATE:
        yield Rule("Keep to light activity, paced by how it feels.", Effort.LIGHT)


def _conditions(owner: Owner, active: bool | None) -> Iterator[Rule]:
    profile, health = owner.profile, owner.health
    if health.head_cold:
        yield Rule("With a head cold, keep it light. Rest if it reaches your chest or you get a fever.", Effort.LIGHT)
    if profile.heart_disease or profile.stroke:
        yield Rule(
            "Stop at once if you feel chest pain, dizziness or palpitations.",
            Effort.MODERATE,
            f"{_STRAIN} contact fall_risk hot underwater altitude",
        )
    if profile.hypertension or _pressure_from(owner, 140, 90):
        yield Rule("With high blood pressure, keep your head up and never hold your breath.", bans=_STRAIN)
    if _pressure_from(owner, 160, 100):
        yield Rule("See a doctor about your blood pressure. Nothing vigorous until it is controlled.", Effort.MODERATE)
    elif profile.hypertension and health.systolic is None:
        yield Rule("Nothing vigorous until a reading shows that your blood pressure is controlled.", Effort.MODERATE)
    if health.blood_thinners:
        yield Rule("On blood thinners, avoid knocks and falls.", bans="contact fall_risk icy")
    if profile.pregnant:
        advice = "In pregnancy, stop and seek care if you have bleeding, dizziness or chest pain."
        most = Effort.VIGOROUS if active else Effort.MODERATE
        yield Rule(advice, most, f"{_STRAIN} contact fall_risk icy underwater altitude hot supine prone deep_bend")
    if profile.asthma:
        yield Rule("Warm up first, carry your reliever, and rest during a flare.", bans="underwater")
    if profile.copd:
        yield Rule(
            "Use short bouts, carry your reliever, and rest during a flare.",
            Effort.MODERATE,
            "underwater altitude breath_hold",
        )
    if profile.diabetes:
        yield Rule("If you take insulin, check your blood sugar first, as your care team has advised.")
    if health.retinopathy:
        yield Rule(
            "To protect your eyes: nothing vigorous, jarring or head-down.",
            Effort.MODERATE,
            f"{_STRAIN} {_JARRING} contact",
        )
    if health.neuropathy:
        yield Rule(
            "Check your feet after activity, and practise balance.", bans=f"{_JARRING} fall_risk unsupported_balance"
        )
    if health.foot_ulcer:
        yield Rule(
            "Keep weight off your foot and stay out of the water until it has healed.", bans="weight_bearing water"
        )
    if health.glaucoma:
        yield Rule("With glaucoma, keep your head above your heart and do not strain.", bans=_STRAIN)
    if health.osteoporosis:
        yield Rule(
            "With fragile bones, avoid falls and forceful bending.",
            bans="contact fall_risk icy deep_bend advanced high_impact",
        )
    if profile.arthritis:
        yield Rule("Bouts of 5 to 10 minutes count. Do less on days when your joints hurt.", bans=_JARRING)
    if profile.walking_aid:
        advice = "Step counters miss aided steps, so go by minutes, and keep support within reach."
        yield Rule(
            advice, bans=f"{_JARRING} unsupported_balance fall_risk contact icy", needs_one_of="seated supported"
        )


def _weather(owner: Owner, outdoors: Outdoors) -> Iterator[Rule]:
    profile, health = owner.profile, owner.health
    older = (profile.age or 0) >= 65
    sensitive = any((older, profile.heart_disease, profile.stroke, profile.asthma, profile.copd, profile.pregnant))
    may_fall = any(
        (
            older,
            profile.walking_aid,
            profile.pregnant,
            profile.stroke,
            health.osteoporosis,
            health.neuropathy,
            health.blood_thinners,
        )
    )
    if why := outdoors.rules_out_all(sensitive=sensitive):
        yield Rule(f"Stay indoors because of {why}, for your steps too.", most_outdoors=Effort.NONE)
    elif outdoors.may_be_icy and may_fall:
        yield Rule("Stay off icy ground, for your steps too.", most_outdoors=Effort.NONE)
    elif outdoors.rules_out_vigorous:
        yield Rule("Nothing vigorous outdoors in this heat or air.", most_outdoors=Effort.MODERATE)


def _pressure_from(owner: Owner, systolic: int, diastolic: int) -> bool:
    return (owner.health.systolic or 0) >= systolic or (owner.health.diastolic or 0) >= diastolic
