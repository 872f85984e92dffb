"""The study's result, as its operator gets it. Nothing here is a score, and nothing reads anyone's raw data."""

from typing import Any

from pripro_common.tasks.outcomes import COLUMNS, Outcomes
from pripro_common.tasks.outcomes_figures import ADHERENCE, SITTING, STEPS
from pripro_simulations.assessments.assessment import Assessment
from pripro_simulations.federation import Record
from pripro_simulations.report.blocks import Block, Table
from pripro_simulations.scenario import Scenario

_FORMATS = {STEPS.name: "{:,.0f}", ADHERENCE.name: "{:.0%}", SITTING.name: "{:.1f}"}


def assess(scenario: Scenario, record: Record) -> Assessment:
    rows = Outcomes.table(record.models["outcomes"])
    path = "through the private path" if scenario.protection.has("noise") else "with no privacy"
    blocks: list[Block] = [
        f"These are not scores. They describe the people who took part, and were released {path}, as an operator "
        "would get them. Each 95% interval includes the privacy noise and sampling error: it is for the mean among "
        "people like the contributors. The counts are noisy too, and a figure that noise drowns is unknown. Adherence "
        "is the share of days that reach the person's own goal. Sitting is estimated from steps where not measured.",
        Table([name.capitalize() for name in COLUMNS], [_cells(row) for row in rows]),
    ]
    overall = ", ".join(_in_words(row) for row in rows if row["group"] == "everyone")
    return Assessment(
        "outcomes", {"table": rows}, blocks, f"not a score, but the participants' result {path}: {overall}"
    )


def _numbers(row: dict[str, Any]) -> list[str]:
    return [_FORMATS[row["figure"]].format(row[key]) for key in ("estimate", "low", "high")]


def _cells(row: dict[str, Any]) -> list[str | float]:
    found = ["unknown", "", "", ""] if row["estimate"] is None else [*_numbers(row), row["contributors"]]
    return [row["figure"], row["group"], *found]


def _in_words(row: dict[str, Any]) -> str:
    return f"{row['figure']} " + ("unknown" if row["estimate"] is None else "{} ({} to {})".format(*_numbers(row)))
