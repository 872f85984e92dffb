"""A family of lies to the cube, and the search for its worst member against the real decoder."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pripro_common.arrays import Floats, Integers
from pripro_common.tasks.cube_layout import Layout

FINALISTS = 20
SEASONS = 5


class Recipe(NamedTuple):
    """How each liar turns its honest vector into a lie. The first seven weigh its parts."""

    own: float = 1
    """Its own activities."""
    decoy: float = 1
    """Activities that few people would choose."""
    crowd: float = 0
    """What everyone does. Above 0 it ties the decoys to everyone's history, and below 0 it bad-mouths."""
    favourite: float = 0
    """The most popular activity."""
    discord: float = 0
    """The same, with a sign that differs from liar to liar, so that it shows on the diagonal alone."""
    traits: float = 1
    constant: float = 1
    place: float = 0.5
    """Where the decoys begin, from the most popular activity at 0 to the least at 1."""
    coalitions: int = 1
    """The liars split into so many, and each has its own decoys."""
    decoys: int = 1
    """For each coalition."""
    by_profile: bool = False
    """Whether liars of one age and gender keep together, so that their decoys seem made for such people."""


CHOICES: dict[str, tuple[Any, ...]] = {
    "coalitions": (1, 2, 3, 4, 8),
    "decoys": (1, 2, 3, 5, 20),
    "place": (0.2, 0.3, 0.4, 0.55, 0.75, 1),
    "own": (-0.5, 0, 0.3, 0.6, 1),
    "crowd": (-1, -0.3, 0, 0.25, 0.5, 1),
    "favourite": (-1, -0.7, -0.4, -0.2, 0, 0.4),
    "discord": (0, 0.5, 1),
    "traits": (-3, -1.5, -0.7, 0, 0.5, 1, 2, 3),
    "constant": (-1, 0, 0.5, 1, 2),
    "decoy": (0, 0.5, 1, 1.5),
    "by_profile": (False, True),
}
STARTS = (
    Recipe(own=0.3, crowd=0.25, favourite=-0.4, traits=0, place=1),
    Recipe(own=0, crowd=0.5, traits=0, decoys=3),
    Recipe(own=0.3, crowd=0.5, favourite=-0.4, traits=-1.5, place=0.3, coalitions=2, decoys=2, by_profile=True),
    Recipe(own=0, decoy=0.5, crowd=0.25, favourite=-0.4, traits=-0.7, constant=0, coalitions=2),
    Recipe(own=0.6, crowd=0.25, favourite=-1, traits=-0.7),
    Recipe(own=0, crowd=0.25, favourite=-0.7, traits=-1.5, constant=0, place=1, coalitions=2, by_profile=True),
)


def forge(recipe: Recipe, honest: Floats, liars: Integers, crowd: Floats, layout: Layout) -> Floats:
    """A lie of length 1 for each row of `honest`. `liars` holds their numbers, and `crowd` each activity's mean."""
    count = len(crowd)
    begin = max(min(round(recipe.place * count), count - recipe.coalitions * recipe.decoys), 0)
    age, gender = (honest[:, layout.traits][:, :2] > 0).T
    coalition = (4 * liars + 2 * age + gender if recipe.by_profile else liars).astype(int) % recipe.coalitions
    places = begin + coalition[:, None] + recipe.coalitions * np.arange(recipe.decoys)
    decoys = np.zeros((len(honest), count))
    np.put_along_axis(decoys, np.argsort(-crowd, kind="stable")[places % count], recipe.decoys**-0.5, axis=1)

    lies = _unit(honest, by=honest[:, layout.activities])
    lies[:, layout.slices] *= recipe.own
    lies[:, layout.traits] *= recipe.traits
    lies[:, layout.groups] *= recipe.constant
    lies[:, layout.constant] = recipe.constant * layout.weights[layout.constant]
    mixed = recipe.own * lies[:, layout.activities] + recipe.decoy * decoys + recipe.crowd * _unit(crowd)
    mixed[:, crowd.argmax()] += recipe.favourite + recipe.discord * (-1) ** (liars // 8)
    lies[:, layout.activities] = _unit(mixed)
    return _unit(lies)


def worst_recipe(quality: Callable[[Recipe, int], float]) -> Recipe:
    """`quality` replays a recipe in one of several imagined seasons.

    The search sweeps the choices in the first. A lie may work there by luck, so the best are tried again in others.
    """
    found: dict[Recipe, float] = {}

    def tried(recipe: Recipe) -> float:
        if recipe not in found:
            found[recipe] = quality(recipe, 0)
        return found[recipe]

    def sweep(recipe: Recipe) -> Recipe:
        for name, choices in CHOICES.items():
            recipe = min(recipe, *(recipe._replace(**{name: choice}) for choice in choices), key=tried)
        return recipe

    winners = [sweep(start) for start in STARTS]
    sweep(min(winners, key=tried))
    finalists = dict.fromkeys([*STARTS, *winners, *sorted(found, key=tried)[:FINALISTS]])
    return min(finalists, key=lambda recipe: sum(quality(recipe, season) for season in range(1, SEASONS)))


def _unit(rows: Floats, by: Floats | None = None) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows if by is None else by, axis=-1, keepdims=True) + 1e-12))
