"""The sections of a simulation's report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from rich.filesize import decimal

from pripro_common import accounting
from pripro_common.describe import describe
from pripro_simulations.assessments.assessment import Assessment
from pripro_simulations.federation import Record
from pripro_simulations.report import plots
from pripro_simulations.report.blocks import Block, Section, Table, Tiles
from pripro_simulations.scenario import Scenario


def sections(
    scenario: Scenario,
    record: Record,
    metrics: Mapping[str, Any],
    assessments: Sequence[Assessment],
    extra: Sequence[Section],
) -> list[Section]:
    return [
        _summary(scenario, metrics, assessments),
        *extra,
        *(Section(each.task.capitalize(), each.blocks) for each in assessments),
        _privacy(scenario, record),
        _views(scenario, record),
        _costs(record),
    ]


def _summary(scenario: Scenario, metrics: Mapping[str, Any], assessments: Sequence[Assessment]) -> Section:
    tasks = metrics["tasks"]
    tiles = {
        f"phones ({scenario.phones.source})": f"{metrics['clients']:,}",
        f"ε spent, at δ = {metrics['delta']:g}": "no privacy"
        if metrics["epsilon"] is None
        else f"{metrics['epsilon']:.2f}",
        "rounds released": " of ".join(str(sum(t[key] for t in tasks.values())) for key in ("released", "rounds")),
        f"on the {metrics['engine']} engine": f"{metrics['seconds']:.0f} s",
    }
    shares = {name: f"{task['share']:.0%}" for name, task in tasks.items()}
    rows = [(each.task, shares.get(each.task, ""), each.headline or "not scored") for each in assessments]
    where = f"Every score in this report is exact, on {scenario.test_origin}."
    return Section("Summary", [Tiles(tiles), Table(["Task", "Budget", "Result"], rows), where, *scenario.notes])


def _privacy(scenario: Scenario, record: Record) -> Section:
    if not scenario.protection.has("noise"):
        return Section("Privacy budget", ["No privacy: this research run added no noise, so no ε bounds it."])
    study = scenario.plan.study
    costs = accumulate(accounting.cost(outcome.round) for outcome in record.outcomes)
    spent = [accounting.epsilon(cost, study.delta) for cost in costs]
    return Section("Privacy budget", [*describe(scenario.plan), plots.spending(spent, study.epsilon)])


def _views(scenario: Scenario, record: Record) -> Section:
    if scenario.protection.rival:
        return Section("What each role saw", [f"No privacy: the server read all {record.views.uploads:,} uploads."])
    views, released = record.views, sum(outcome.model is not None for outcome in record.outcomes)
    rows = [
        ("Device", f"its own data, and {released} published models", "anyone else's data"),
        (
            "RSP",
            f"{views.uploads:,} masked uploads from {len(views.pseudonyms):,} pseudonyms, their sealed seeds, "
            f"and {released} noisy totals",
            "an unmasked upload, a seed, or whose a pseudonym is",
        ),
        (
            "PPA",
            f"{len(views.enrolled):,} invitations with their blinded requests, and the mask seeds of each pseudonym",
            "a masked upload, or whose a pseudonym is",
        ),
    ]
    blocks: list[Block] = [Table(["Role", "Saw", "Was never shown"], rows)]
    if dropped := sum((Counter(outcome.dropped) for outcome in record.outcomes), Counter()):
        blocks.append(Table(["Uploads dropped because", "Count"], dropped.most_common()))
    if views.sample_upload is not None:
        blocks.append(plots.masked_upload(views.sample_upload))
    return Section("What each role saw", blocks)


def _costs(record: Record) -> Section:
    meter = record.meter
    rows = [
        (name, f"{seconds:.2f}", decimal(meter.bytes[name]) if meter.bytes[name] else "")
        for name, seconds in meter.seconds.items()
    ]
    note = (
        "Times are wall-clock, and add up to the run. The devices' time is what the RSP spent waiting for them, and "
        "includes starting the engine. Bytes are those of the messages, for all phones together."
    )
    return Section("Time and bytes by stage", [Table(["Stage", "Seconds", "Bytes"], rows), note])
