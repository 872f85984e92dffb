"""Plots that more than one part of a report may use."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Floats, Words
from pripro_simulations.report.blocks import Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def learning_curve(curve: Sequence[Mapping[str, float]], caption: str) -> Plot:
    """Of the task's first score."""
    name = next(key for key in curve[0] if key != "round")

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot([point["round"] for point in curve], [point[name] for point in curve], marker="o")
        axes.set(xlabel="round", ylabel=name.replace("_", " "))
        axes.locator_params("x", integer=True)

    return Plot(caption, draw)


def calibration(chances: Mapping[str, Floats], happened: NDArray[np.bool_]) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color="0.7", linestyle=":")
        for (name, chance), marker in zip(chances.items(), "os^", strict=False):
            bins = np.minimum(chance * 10, 9).astype(int)
            points = [(chance[bins == each].mean(), happened[bins == each].mean()) for each in np.unique(bins)]
            axes.plot(*zip(*points, strict=True), marker=marker, label=name)
        axes.set(xlabel="predicted chance", ylabel="share that happened")
        axes.legend()

    return Plot("Calibration: on the diagonal, a chance means what it says.", draw)


def masked_upload(words: Words) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.hist(words / 2**32, bins=32, range=(0, 1))
        axes.set(xlabel="value, as a share of 2³²", ylabel="numbers")

    return Plot(f"One upload of {len(words):,} numbers as the RSP received it: uniform, whatever the data.", draw)


def spending(epsilons: Sequence[float], budget: float) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.step(range(len(epsilons) + 1), [0, *epsilons], where="post", label="spent")
        axes.axhline(budget, color="0.5", linestyle=":", label="budget")
        axes.set(xlabel="rounds, of all tasks", ylabel="ε")
        axes.locator_params("x", integer=True)
        axes.legend(loc="lower right")

    return Plot("ε spent by a device that takes part in every round.", draw)
