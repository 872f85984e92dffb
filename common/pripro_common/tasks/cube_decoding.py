"""What a device makes of the published table.

Each figure is shrunk towards "no effect" by as much as its noise calls for, and kept within what honest vectors can
give. An activity's chance is then its popularity, plus the effects of the person's traits, group and other activities.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.tasks.cube_layout import TRAITS, Layout
from pripro_common.tasks.cube_popularity import read_popularity, softly_positive
from pripro_common.tasks.cube_screening import screened

LEAST_NOISE = 1e-4
FACTORS = 8
TRAIT_EFFECT = 0.13
"""The usual effect of a major trait, over the square root of the activity's popularity. Likewise the next two."""
MINOR_TRAIT_EFFECT = 0.032
GROUP_EFFECT = 0.04
RIDGE = 0.022
SELF_RIDGE = 1.9
"""A further ridge, in proportion to the activity's own size."""
TRAIT_RIDGE = 0.08
RELATED_GAIN = 2.3
"""It makes up for the ridges, which would otherwise leave too much to popularity."""
FIT_POWER, COUNT_POWER = 0.6, 0.3
"""Related activities count for more by these powers: of how well the profile fits, and of how many the person does."""
TRAIT_GAIN = 1.25
CENTRING = 0.4
"""How far not doing an activity counts against those that go with it."""
LEAST_LIFT, MOST_LIFT = -1.0, 3.0
"""How far two activities may go together beyond chance, as a share of it."""
MOST_TRAIT = 1.0
"""How far a trait may go with an activity, as a share of its popularity."""


class Effects(NamedTuple):
    """The parts of each activity's chance. Activities are the last axis of each."""

    popularity: Floats
    profile: Floats
    group: Floats
    related: Floats


class Decoded:
    def __init__(self, table: Floats, noise: float, layout: Layout, *, wary: bool = True) -> None:
        self.layout = layout
        activities, taste = layout.activities, layout.taste
        noise = max(noise, LEAST_NOISE)
        claimed = (table[:, :taste] + table[:, :taste].T) / 2
        square = screened(claimed, noise, layout) if wary else claimed
        # Every person's activities have length 1, so their trace turns the table into means of unweighted values.
        unit = max(np.trace(square[activities, activities]), 3 * noise * np.sqrt(activities.stop + 1))
        scale = unit * np.outer(layout.weights[:taste], layout.weights)
        means, variances = table / scale, (noise / scale) ** 2
        self._means = square / scale[:, :taste]
        self._variances = variances[:, :taste] * (1 + np.eye(taste)) / 2

        self.popularity, self._breadth, self._pairing, self._paired, self._credit = read_popularity(
            self._means, self._variances, claimed.diagonal()[activities] / unit, layout, wary=wary
        )
        self._trait_means, self._by_trait, explained = self._traits()
        self._by_group = self._groups()
        pairs = self._pairs(explained)
        self.by_activity = self._regression(pairs)
        """(activities, activities): what doing the row's activity adds to the chance of the column's."""
        together = np.maximum(self._pairing * np.outer(self.popularity, self.popularity) + explained + pairs, 0)
        np.fill_diagonal(together, self.popularity / self._breadth)
        self.factors = _factors(together)
        """(activities, factors), rows of length 1: activities that the same people do point the same way."""
        self.context_shares, self._context_lifts = self._contexts(
            together, means[:, layout.slices], variances[:, layout.slices]
        )
        """(slices, activities): how an activity's occasions divide among the values of each axis."""

    def effects(self, values: Floats) -> Effects:
        """For one person's `Layout.values`, or for a row of them each. Likewise the next two."""
        layout = self.layout
        traits, own = values[..., layout.traits], values[..., layout.activities]
        profile = np.where(traits != 0, traits - self._trait_means, 0) @ self._by_trait
        centring = CENTRING * own.any(axis=-1, keepdims=True)
        profile = TRAIT_GAIN * profile - centring * (profile @ self.by_activity)
        group = values[..., layout.groups] @ self._by_group
        fit = np.maximum(1 + (profile + group) / self.popularity, 0.1)
        count = np.count_nonzero(own, axis=-1, keepdims=True)
        related = (own - centring * self.popularity) @ self.by_activity
        return Effects(self.popularity, profile, group, related * fit**FIT_POWER * (count / 2) ** COUNT_POWER)

    def chances(self, values: Floats) -> Floats:
        """How likely people like this one are to choose each activity. All are positive, and they sum to 1."""
        total = sum(self.effects(values))
        # A hyperbola keeps the order of sums that fall below zero.
        positive = total + np.sqrt(total**2 + (0.3 * self.popularity.mean()) ** 2)
        return np.asarray(positive / positive.sum(axis=-1, keepdims=True))

    def similarity_and_preference(self, values: Floats) -> Floats:
        """Two standardised scores for each activity, (..., 2, activities).

        One is the cosine between its factors and the person's, and the other the log of its chance for such people.
        """
        similarity = values[..., self.layout.activities] @ self.factors @ self.factors.T
        scores = np.stack([similarity, np.log(self.chances(values))], axis=-2)
        return np.asarray((scores - scores.mean(axis=-1, keepdims=True)) / (scores.std(axis=-1, keepdims=True) + 1e-6))

    @cached_property
    def anyone(self) -> Floats:
        """Those scores for someone of whom nothing is known."""
        return self.similarity_and_preference(np.zeros(self.layout.size))

    def context_lift(self, slices: list[int]) -> Floats:
        """How many times likelier than usual each activity is in a context. Axes are taken to be independent."""
        return np.asarray(self._context_lifts[slices].prod(axis=0))

    def _traits(self) -> tuple[Floats, Floats, Floats]:
        """Each trait's mean, its effect on each activity, and the covariance of activities that traits explain."""
        traits = self.layout.traits
        known = [TRAITS[name] for name in self.layout.trait_names]
        means = np.clip(self._mean_of(traits), -1, 1)
        usual = np.array([TRAIT_EFFECT if trait.major else MINOR_TRAIT_EFFECT for trait in known])
        crossed = _shrunk(
            self._credit * (self._means[traits, self.layout.activities] - np.outer(means, self._paired)),
            np.outer(usual**2, self.popularity),
            self._variances[traits, self.layout.activities],
        )
        crossed = np.clip(crossed, -MOST_TRAIT * self.popularity, MOST_TRAIT * self.popularity)
        even = np.diag([trait.variance for trait in known])
        uneven = np.clip(self._means[traits, traits], -1, 1) - np.outer(means, means) - even
        effects = _inverse(even + _shrunk(uneven, 0.02, self._variances[traits, traits]), 0, TRAIT_RIDGE) @ crossed
        return means, effects, crossed.T @ effects

    def _groups(self) -> Floats:
        """(groups, activities): what each group does beyond what its members' traits explain."""
        groups, activities = self.layout.groups, self.layout.activities
        shares = np.clip(self._mean_of(groups), 0, 1)[:, None]
        traits = np.clip(self._means[groups, self.layout.traits], -shares, shares) - shares * self._trait_means
        left = self._means[groups, activities] - shares * self._paired - traits @ self._by_trait
        # What all groups share is popularity, which has been checked. It must not come back this way.
        left -= shares * left.sum(axis=0) / max(shares.sum(), 0.5)
        usual = GROUP_EFFECT**2 * self.popularity
        effects = self._credit * left * shares * usual / (shares**2 * usual + self._variances[groups, activities])
        return np.asarray(np.clip(effects, -self.popularity, self.popularity))

    def _pairs(self, explained: Floats) -> Floats:
        """The covariance of each two activities, beyond popularity and traits."""
        activities = self.layout.activities
        chance = np.outer(self.popularity, self.popularity)
        left = self._means[activities, activities] - self._pairing * np.outer(self._paired, self._paired)
        left, doubt = left * np.outer(self._credit, self._credit), np.sqrt(self._variances[0, 0])
        left = np.clip(left, LEAST_LIFT * chance - 2 * doubt, MOST_LIFT * chance + 2 * doubt) - 0.6 * explained
        np.fill_diagonal(chance, 0)
        noise = self._variances[0, 0] / 2
        strength = max(np.sum((left**2 - noise) * chance) / (np.sum(chance**2) + 1e-12), 0)
        return _shrunk(left, (0.3 * strength + 5e-4) * chance, noise)

    def _regression(self, pairs: Floats) -> Floats:
        """Ridge regression of each activity on the others, all from one inverse (Steck's EASE)."""
        inverse = _inverse(pairs + np.diag(SELF_RIDGE * self.popularity / self._breadth), -RIDGE / 2, RIDGE)
        return np.asarray(RELATED_GAIN * (np.eye(len(pairs)) - inverse / inverse.diagonal()))

    def _contexts(self, together: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """A slice's column is the activity's own column, times the share of its occasions in that context."""
        layout = self.layout
        means, variances = (each.reshape(layout.taste, *layout.cube_shape) for each in (means, variances))
        rows = np.r_[layout.activities, layout.constant]
        columns = np.vstack([together, self.popularity])[:, None, :]
        noises = 1 / (columns**2 / variances[rows]).sum(axis=0)
        found = (columns * means[rows] / variances[rows]).sum(axis=0) * noises
        shares, lifts = np.ones(layout.cube_shape), np.ones(layout.cube_shape)
        for axis in layout.vocabulary.axes.values():
            usual = np.maximum(np.average(found[axis], axis=1, weights=1 / (noises[axis] + 0.02)), 0.02)[:, None]
            # An error that all values share says how often the axis is known, not which value it has.
            left = found[axis] - usual
            left -= left.mean(axis=0)
            spread = np.average(left**2 - noises[axis], weights=(noises[axis] + 0.02) ** -2)
            spread = np.clip(spread, 0.003, 0.25) * usual / usual.mean()
            doubt = np.sqrt(spread * noises[axis] / (spread + noises[axis]))
            share = softly_positive(usual + _shrunk(left, spread, noises[axis]), doubt / 2 + 0.05 * usual) + 1e-3
            shares[axis] = share / share.sum(axis=0)
            lifts[axis] = shares[axis] / np.average(shares[axis], axis=1, weights=self.popularity)[:, None]
        return shares, lifts

    def _mean_of(self, part: slice) -> Floats:
        """The mean of each value of a part, from its cells against the constant and against activities."""
        constant, activities = self.layout.constant, self.layout.activities
        direct, through = 1 / self._variances[part, constant], 1 / self._variances[part, 0]
        total = direct * self._means[part, constant] + through * (self._means[part, activities] @ self.popularity)
        return np.asarray(total / (direct + through * (self.popularity @ self.popularity) + 10))


def _shrunk(found: Floats, usual: Floats | float, noise: Floats | float) -> Floats:
    """The best guess at something of variance `usual` around 0, that was `found` with that variance of noise."""
    return np.asarray(found * usual / (usual + noise))


def _inverse(matrix: Floats, least: float, ridge: float) -> Floats:
    """Noise can make eigenvalues negative, so they are raised to `least` before the ridge is added."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors / (np.maximum(values, least) + ridge) @ vectors.T)


def _factors(together: Floats) -> Floats:
    sizes = np.sqrt(together.diagonal())
    values, vectors = np.linalg.eigh(together / np.outer(sizes, sizes))
    factors = (vectors * np.sqrt(np.maximum(values, 0)))[:, -FACTORS:]
    return np.asarray(factors / (np.linalg.norm(factors, axis=1, keepdims=True) + 1e-9))
