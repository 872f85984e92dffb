"""The cube as it was published, and how well it ranks by itself."""

from typing import TYPE_CHECKING

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.person import Person
from pripro_common.tasks.cube import Cube
from pripro_common.tasks.cube_layout import Layout
from pripro_simulations.assessments.assessment import Assessment
from pripro_simulations.federation import Record
from pripro_simulations.report.blocks import Block, Plot
from pripro_simulations.scenario import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN = 45


def assess(scenario: Scenario, record: Record, test: list[Person], participants: list[Person]) -> Assessment:
    task, model = scenario.publishing(record.models).tasks["cube"], record.models["cube"]
    assert isinstance(task, Cube)
    layout, decoded, noise = task.layout, task.decode(model), float(model["noise"][0])
    shown = [int(at) for at in np.argsort(-decoded.popularity)[:MOST_SHOWN]]
    names = [task.study.activities[at] for at in shown]
    scores = task.score(model, test, record.models)
    blocks: list[Block] = [
        f"The table has {task.taste} × {task.size} cells, each with noise of standard deviation {noise:.2g}. "
        + (
            f"By itself it ranks with an NDCG@5 of {scores['ndcg']:.4f}."
            if scores
            else "Not scored: no test person does two of the study's activities."
        ),
        _heat_map(
            "The table as published, noise and all: how strongly each activity goes with each other activity, group "
            "and trait. The most popular come first.",
            model["table"][np.ix_(shown, [*shown, *range(layout.activities.stop, layout.taste)])],
            names,
            [*names, *_other_parts(layout)],
        ),
    ]
    if layout.vocabulary.slices:
        lifts = np.array([decoded.context_lift([each])[shown] for each in layout.vocabulary.slices.values()])
        blocks.append(
            _heat_map(
                "Its slices, as a device reads them: log₂ of how much likelier each context makes each activity.",
                np.log2(lifts),
                [_slice_name(*each) for each in layout.vocabulary.slices],
                names,
            )
        )
    headline = f"NDCG@5 {scores['ndcg']:.4f}" if scores else ""
    return Assessment("cube", {"scores": scores, "noise": noise} if scores else {}, blocks, headline)


def _other_parts(layout: Layout) -> list[str]:
    groups = range(1, layout.groups.stop - layout.groups.start + 1)
    return [*(f"group {number}" for number in groups), *layout.trait_names, "constant"]


def _slice_name(axis: str, value: object) -> str:
    return f"{axis}: {value}" if axis != "office_hours" else "office hours" if value else "free time"


def _heat_map(caption: str, cells: Floats, rows: list[str], columns: list[str]) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        # A few large cells would otherwise leave the rest blank.
        limit = float(np.quantile(np.abs(cells), 0.99)) or 1
        image = axes.imshow(cells, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
        axes.set_xticks(range(len(columns)), [name[:24] for name in columns], rotation=90, size=7, parse_math=False)
        axes.set_yticks(range(len(rows)), [name[:24] for name in rows], size=7, parse_math=False)
        axes.grid(False)
        figure.colorbar(image, extend="both", fraction=0.03)

    return Plot(caption, draw, wide=True, height=1.6 + 0.13 * len(rows))
