"""Takes out of a table what no honest vectors could have put there.

Liars who send one vector z add a multiple of outer(z, z). If the table blatantly breaks the rules that honest
tables keep, the strongest such pattern is fitted, and removed if that mends it. An honest table is left alone.
"""

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.ranking_quality import TOP
from pripro_common.tasks.cube_layout import TRAITS, Layout

FITTING_STEPS = 25
TOLERANCE = 3
"""A rule is broken only beyond this many standard deviations of the noise."""
EVIDENCE = 1500
"""The squared excess, in standard deviations, that makes a lie blatant. A slighter one cannot be fitted safely."""
MENDED = 0.01
"""A pattern is removed only if less than this share of the excess is left."""
SPARED = 0.35
"""And only if the largest activities keep this share of their diagonal."""
USUAL_SPREAD = 0.15
"""Of an honest cell around its plain value, over the root of its row's and its column's diagonal."""


def screened(square: Floats, noise: float, layout: Layout) -> Floats:
    """`square` is the symmetric table of tastes."""
    if (excess := _excess(square, noise, layout)) < EVIDENCE:
        return square
    # Only one pattern: a second would fit how tastes truly vary with age, and liars could have that removed.
    rest = square - _pattern(square, noise, layout)
    mended = _excess(rest, noise, layout) < MENDED * excess
    return rest if mended and _spares_favourites(square, rest, layout) else square


def _spares_favourites(square: Floats, rest: Floats, layout: Layout) -> bool:
    """Liars can make a true favourite look like their own work, so that screening would sink it for them."""
    favourites = np.argsort(-square.diagonal()[layout.activities], kind="stable")[:TOP]
    return bool((rest.diagonal() >= SPARED * square.diagonal())[favourites].all())


def _excess(square: Floats, noise: float, layout: Layout) -> float:
    """Every value lies within ±1, only traits are negative, and activities have the length of the constant."""
    weights = layout.weights[: layout.taste]
    means = square / np.outer(weights, weights)
    noises = noise / np.outer(weights, weights) * np.sqrt((1 + np.eye(layout.taste)) / 2)
    plain = np.ones(layout.taste, bool)
    plain[layout.traits] = False
    bounds = np.where(plain, np.arange(layout.taste), layout.constant)
    negative = (-means / noises)[np.ix_(plain, plain)]
    large = (np.abs(means) - means[layout.constant, bounds]) / np.hypot(noises, noises[layout.constant, bounds])
    length = np.trace(means[layout.activities, layout.activities]) - means[layout.constant, layout.constant]
    uneven = abs(length) / np.hypot(noise * layout.activities.stop**0.5, noises[layout.constant, layout.constant])
    return float(sum(np.sum(np.maximum(each - TOLERANCE, 0) ** 2) for each in (negative, large, uneven)))


def _pattern(square: Floats, noise: float, layout: Layout) -> Floats:
    """The outer product that best explains how the table differs from a plain one."""
    found = np.zeros_like(square)
    for _ in range(FITTING_STEPS):
        plain = _plain(square - found, layout)
        # Honest cells of popular activities stray the furthest, so they weigh the least.
        sizes = np.sqrt(USUAL_SPREAD * plain.diagonal() + noise)
        scale = np.outer(sizes, sizes)
        values, vectors = np.linalg.eigh((square - plain) / scale)
        found = scale * max(values[-1], 0) * np.outer(vectors[:, -1], vectors[:, -1])
    return found


def _plain(square: Floats, layout: Layout) -> Floats:
    """The table of people with the same means, if nothing about them went with anything else."""
    activities, weights = layout.activities, layout.weights[: layout.taste]
    apart = square - np.diag(square.diagonal())
    sizes = np.maximum(square.diagonal()[activities], 1e-9)
    unit = sizes.sum()
    shared = np.maximum(apart[activities, activities].sum(axis=1), 1e-9)
    popular = np.minimum(sizes / unit, shared / shared.sum())
    popular /= popular.sum()
    breadth = np.sqrt(1 + shared.sum() / unit)
    means = np.clip(apart[:, activities].sum(axis=1) / (unit * breadth * weights), -1, 1)
    means[activities], means[layout.constant] = popular * breadth, 1
    means[layout.groups] = np.maximum(means[layout.groups], 0)
    plain = np.outer(means, means)
    plain[activities, activities] *= 1 - breadth**-2
    plain[layout.groups, layout.groups] = np.diag(means[layout.groups])
    plain[layout.traits, layout.traits] = np.diag([TRAITS[name].variance for name in layout.trait_names])
    np.fill_diagonal(plain[activities, activities], popular)
    return np.asarray(unit * plain * np.outer(weights, weights))
