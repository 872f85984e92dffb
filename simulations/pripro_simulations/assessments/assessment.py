"""The result of assessing a task."""

from dataclasses import dataclass
from typing import Any

from pripro_simulations.report.blocks import Block

MOST_PEOPLE = 2000
"""Scores and baselines use no more people than this, so that they cost little beside a large run."""


@dataclass(frozen=True)
class Assessment:
    """What is known of one task's model: figures for metrics.json, and their part of the report."""

    task: str
    figures: dict[str, Any]
    blocks: list[Block]
    headline: str = ""
