"""The groups that devices work out from the published counts, and how well the forests place new people."""

import calendar
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pripro_common.arrays import Floats, Model
from pripro_common.cleaning import clean
from pripro_common.day_curves import NAMES, hourly_shares
from pripro_common.patterns import usual_day
from pripro_common.person import HOURS, Person
from pripro_common.tasks.groups import derived, group_of
from pripro_common.tasks.groups_fit import Grouping, grouping
from pripro_common.tasks.groups_grid import cell_of
from pripro_simulations.assessments.assessment import Assessment
from pripro_simulations.federation import Record
from pripro_simulations.report.blocks import Block, Plot, Table
from pripro_simulations.scenario import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LEAVES = 24
_FORECAST_PEOPLE = 200


def assess(scenario: Scenario, record: Record, test: list[Person], participants: list[Person]) -> Assessment:
    return _assess(record.models["groups"], test)


def _assess(model: Model, test: list[Person]) -> Assessment:
    found, counts = grouping(model), model["counts"]
    own = found.labels[[cell_of(person, counts.shape) for person in test]]
    accuracy = {
        "full": float(np.mean(own == [group_of(model, person) for person in test])),
        "profile": float(np.mean(own == [group_of(model, Person(person.profile)) for person in test])),
        "largest_group": float(np.mean(own == 0)),
    }
    count, shares = len(found.shares), found.shares.tolist()
    tested = np.bincount(own, minlength=count) / len(test)
    blocks: list[Block] = [
        f"Devices reported one of {counts.size} public micro-clusters. {len(np.unique(found.stand_ins))} of them count "
        f"towards the groups; each count has noise of about ±{model['noise'][0]:.0f} people.",
        Table(
            ["Group", "Against the cohort", "Published share", "Share of test people"],
            [
                (str(each), found.descriptions[each], f"{shares[each]:.0%}", f"{tested[each]:.0%}")
                for each in range(count)
            ],
        ),
        _dendrogram(found),
        _silhouettes(found),
        "A forest is right when it gives a person the group of their own micro-cluster.",
        Table(
            ["Method", "Accuracy"],
            [
                ("forest on all features", accuracy["full"]),
                ("forest on the profile alone, for a newcomer", accuracy["profile"]),
                ("always the largest group", accuracy["largest_group"]),
            ],
        ),
    ]
    figures: dict[str, Any] = {
        "groups": [
            {"description": text, "share": share} for text, share in zip(found.descriptions, shares, strict=True)
        ],
        "silhouettes": {str(groups): value for groups, value in found.silhouettes.items()},
        "accuracy": accuracy,
    }
    if errors := _forecast_errors(model, test):
        blocks += _pattern_blocks(model, errors)
        figures["pattern_errors"] = errors
    headline = (
        f"{count} groups, silhouette {found.silhouettes[count]:.2f}; "
        f"forest accuracy {accuracy['full']:.2f}, from the profile alone {accuracy['profile']:.2f}"
    )
    return Assessment("groups", figures, blocks, headline)


def _forecast_errors(model: Model, test: list[Person]) -> dict[str, float]:
    """For each person's last clean day, from their earlier days. Empty if nobody has two."""
    waking = (np.arange(HOURS) >= 7) & (np.arange(HOURS) < 22)
    errors = []
    for person in test:
        if len(days := clean(person.days)) < 2:
            continue
        weekday, shares = days.weekdays[-1], hourly_shares(days)
        earlier = replace(person, days=person.days[person.days.dates < days.dates[-1]])
        forecasts = {
            "the person's usual day": usual_day(earlier, weekday, model).shares,
            "plain mean of their own days": shares[:-1].mean(axis=0),
            "their group's commonest pattern, for a newcomer": usual_day(Person(person.profile), weekday, model).shares,
            "even split from 07:00 to 22:00": waking / waking.sum(),
        }
        errors.append([100 * np.mean((forecast - shares[-1]) ** 2) ** 0.5 for forecast in forecasts.values()])
        if len(errors) == _FORECAST_PEOPLE:
            break
    return dict(zip(forecasts, np.mean(errors, axis=0).tolist(), strict=True)) if errors else {}


def _pattern_blocks(model: Model, errors: dict[str, float]) -> list[Block]:
    curves, shares = (derived(model)[name] for name in ("pattern_curves", "pattern_shares"))
    return [
        "Each group is clustered again on each weekday, by when its people walk. The published counts of daily curves "
        f"have noise of about ±{model['marks_noise'][0]:.0f} people, so groups and weekdays lean on the whole cohort. "
        "The table gives the commonest pattern and the part of the group that follows it.",
        Table(
            ["Group", *calendar.day_abbr],
            [
                (str(group), *(f"{NAMES[day.argmax()]} {day.max():.0%}" for day in week))
                for group, week in enumerate(shares)
            ],
        ),
        _patterns(curves, shares),
        f"Forecasts of how up to {_FORECAST_PEOPLE} test people spread the steps of their last day.",
        Table(["Forecast", "RMS error of an hour's share, in points"], list(errors.items())),
    ]


def _patterns(curves: Floats, shares: Floats) -> Plot:
    def draw(figure: "Figure") -> None:
        # One panel holds a group's whole week, since a panel for each day takes seconds to draw.
        panels = figure.subplots(len(curves), sharex=True, sharey=True)
        legend = {}
        for group, weekday, kind in np.argwhere(shares):
            (legend[kind],) = panels[group].plot(
                weekday + (np.arange(HOURS) + 0.5) / HOURS,
                100 * curves[group, weekday, kind],
                color=f"C{kind}",
                linewidth=0.5 + 3 * shares[group, weekday, kind],
            )
        for group, axes in enumerate(panels):
            axes.set(ylabel=f"group {group}", xlim=(0, 7), xticks=np.arange(7) + 0.5, xticklabels=calendar.day_abbr)
        kinds = sorted(legend)
        figure.legend(
            [legend[kind] for kind in kinds], [NAMES[kind] for kind in kinds], loc="outside upper right", ncols=4
        )

    caption = "Daily patterns: the percentage of the day's steps in each hour. Ticks mark noon; thicker is commoner."
    return Plot(caption, draw, wide=True, height=0.8 + 0.9 * len(curves))


def _dendrogram(found: Grouping) -> Plot:
    def draw(figure: "Figure") -> None:
        from scipy.cluster.hierarchy import dendrogram

        groups = found.labels[found.stand_ins].tolist()
        for left, right in found.merges[:, :2].astype(int):
            groups.append(groups[left] if groups[left] == groups[right] else None)
        axes = figure.subplots()
        dendrogram(
            found.merges,
            min(len(np.unique(found.stand_ins)), _MOST_LEAVES),
            "lastp",
            leaf_label_func=lambda node: str(groups[node]),
            link_color_func=lambda node: "0.6" if groups[node] is None else f"C{groups[node]}",
            leaf_rotation=0,
            leaf_font_size=9,
            ax=axes,
        )
        count = len(found.shares)
        axes.axhline(found.merges[[-count, 1 - count], 2].mean(), color="0.3", linestyle=":")
        axes.set(xlabel="micro-clusters or branches of them, by group", ylabel="Ward's distance")
        axes.grid(False)

    return Plot("Dendrogram of the published counts. The dotted line cuts it into the groups.", draw)


def _silhouettes(found: Grouping) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        colours = ["C0" if count == len(found.shares) else "0.75" for count in found.silhouettes]
        axes.bar(list(found.silhouettes), list(found.silhouettes.values()), color=colours)
        axes.set(xlabel="groups", ylabel="silhouette", xticks=list(found.silhouettes))

    return Plot("Silhouette of the published counts by number of groups. The highest is chosen.", draw)
