"""A study in plain words."""

import math
from statistics import NormalDist

from pripro_common import accounting
from pripro_common.crypto.masking import CLIP
from pripro_common.plan import Plan, Stage


def describe(plan: Plan) -> list[str]:
    """Paragraphs on what is sent, what is released and what it costs."""
    study = plan.study
    season = sum(map(accounting.cost, plan.rounds(0)))
    return [
        f'"{study.name}" is planned for {study.participants:,} people. Their raw data stays on their devices.',
        *(_stage(name, stage, study.participants) for name, stage in plan.stages.items()),
        *_drowning(plan),
        f"Each season begins with {study.warm_up_days:g} days for enrolling and gathering data. Then a round opens "
        f"every {plan.round_seconds / 3600:.3g} hours, and a device that is away misses only that round.",
        f"Cost: a person who takes part in every round spends ε = {accounting.epsilon(season, study.delta):.2f} "
        f"(δ = {study.delta:g}) in a season of 13 weeks, over all tasks together, and "
        f"ε = {accounting.epsilon(4 * season, study.delta):.1f} in a year of four seasons. Suppose that a server knew "
        "everything about everyone else, and had to guess whether this person sent their data or only zeros in a "
        f"season: it would be right at most {NormalDist().cdf(math.sqrt(season) / 2):.0%} of the time, where a coin "
        "is right 50% of the time. Each device refuses any upload beyond the budget.",
        "The RSP learns the noisy totals, and which pseudonyms took part in each round. The PPA learns the same, and "
        "who enrolled. Neither learns any one upload, or whose a pseudonym is, as long as the two do not collude. "
        f"A round with fewer than {study.minimum_cohort} uploads releases nothing.",
    ]


def fewest_people(stage: Stage) -> int:
    """How many must take part in each round, or noise drowns the task."""
    return math.ceil(_noise_on_total(stage) / math.sqrt(stage.rounds) / stage.task.bearable_noise)


def _noise_on_total(stage: Stage) -> float:
    return math.sqrt(2) * stage.noise_scale / CLIP


def _drowning(plan: Plan) -> list[str]:
    people = plan.study.participants
    needs = {name: fewest for name, stage in plan.stages.items() if (fewest := fewest_people(stage)) > people}
    if not needs:
        return []
    tasks = ", ".join(f"{name} (it needs about {fewest:,})" for name, fewest in needs.items())
    remedies = (
        "Recruit more people, leave tasks out so that the others get their budget, raise the share of the one that "
        "matters most (four times its part of the budget halves the people it needs), or raise epsilon"
        if len(plan.stages) > 1
        else "Recruit more people, or raise epsilon"
    )
    return [
        f"Warning: with {people:,} people, noise would drown {tasks}. A drowned task spends budget and learns little. "
        f"People with no data, or who miss rounds, do not help. {remedies}, which weakens privacy."
    ]


def _stage(name: str, stage: Stage, people: int) -> str:
    noise = _noise_on_total(stage) / people
    times = "once" if stage.rounds == 1 else f"{stage.rounds} times"
    return (
        f"{name} takes {stage.share:.0%} of the budget. Each device sends, masked, {stage.task.sends}: "
        f"{stage.task.size:,} numbers, {times} a season. The study publishes {stage.task.publishes}. The noise on "
        f"each released average is about {noise:.2%} of the most that one person can send."
    )
