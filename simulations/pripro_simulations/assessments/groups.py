"""The groups that devices work out from the published counts, and how well the forests place new people."""

from typing import TYPE_CHECKING

import numpy as np

from pripro_common.arrays import Model
from pripro_common.person import Person
from pripro_common.tasks.groups_fit import Grouping, grouping
from pripro_common.tasks.groups_grid import cell_of, place
from pripro_simulations.assessments.assessment import Assessment
from pripro_simulations.federation import Record
from pripro_simulations.report.blocks import Block, Plot, Table
from pripro_simulations.scenario import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LEAVES = 24


def assess(scenario: Scenario, record: Record, test: list[Person], participants: list[Person]) -> Assessment:
    return _assess(record.models["groups"], test)


def _assess(model: Model, test: list[Person]) -> Assessment:
    found, counts = grouping(model), model["counts"]
    own = found.labels[[cell_of(person, counts.shape) for person in test]]
    places = [place(person) for person in test]
    accuracy = {
        name: float(np.mean(own == [found.classify(each, newcomer=newcomer) for each in places]))
        for name, newcomer in (("full", False), ("profile", True))
    } | {"largest_group": float(np.mean(own == 0))}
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
    figures = {
        "groups": [
            {"description": text, "share": share} for text, share in zip(found.descriptions, shares, strict=True)
        ],
        "silhouettes": {str(groups): value for groups, value in found.silhouettes.items()},
        "accuracy": accuracy,
    }
    headline = (
        f"{count} groups, silhouette {found.silhouettes[count]:.2f}; "
        f"forest accuracy {accuracy['full']:.2f}, from the profile alone {accuracy['profile']:.2f}"
    )
    return Assessment("groups", figures, blocks, headline)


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
