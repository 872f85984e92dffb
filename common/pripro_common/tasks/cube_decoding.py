"""What a device makes of the published table.

Each figure is shrunk towards "no effect" by as much as its noise calls for, and kept within what honest vectors can
give. An activity's chance is then its popularity, plus the effects of the person's traits, group and other activities.
"""

from typing import NamedTuple

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.tasks.cube_layout import TRAITS, Layout
from pripro_common.tasks.cube_screening import screened

LEAST_NOISE = 1e-4
FACTORS = 8
TRAIT_EFFECT = 0.08
"""The usual effect of a major trait, over the square root of the activity's popularity. Likewise the next two."""
MINOR_TRAIT_EFFECT = 0.032
GROUP_EFFECT = 0.05
RIDGE = 0.036
SELF_RIDGE = 2.4
"""A further ridge, in proportion to the activity's own size."""
TRAIT_RIDGE = 0.1
RELATED_GAIN = 2.1
"""It makes up for the ridges, which would otherwise leave too much to popularity."""
TRAIT_GAIN = 1.25
CENTRING = 0.5
"""How far not doing an activity counts against those that go with it."""
PAIRING_SLACK = 3
"""Popularity is capped near this many times what pairs of activities show."""


class Effects(NamedTuple):
    """The parts of each activity's chance, (activities,) each. `related` has a row for each activity of the person."""

    popularity: Floats
    profile: Floats
    group: Floats
    related: Floats


class Decoded:
    def __init__(self, table: Floats, noise: float, layout: Layout) -> None:
        self.layout = layout
        activities, taste = layout.activities, layout.taste
        noise = max(noise, LEAST_NOISE)
        square = screened((table[:, :taste] + table[:, :taste].T) / 2, noise, layout)
        # Every person's activities have length 1, so their trace turns the table into means of unweighted values.
        unit = max(np.trace(square[activities, activities]), 3 * noise * np.sqrt(activities.stop + 1))
        scale = unit * np.outer(layout.weights[:taste], layout.weights)
        means, variances = table / scale, (noise / scale) ** 2
        self._means = square / scale[:, :taste]
        self._variances = variances[:, :taste] * (1 + np.eye(taste)) / 2

        self.popularity, self._breadth, self._pairing = self._popularity()
        self._trait_means, self._by_trait, explained = self._traits()
        self._by_group = self._groups()
        pairs = self._pairs(explained)
        self._by_activity = self._regression(pairs)
        together = np.maximum(self._pairing * np.outer(self.popularity, self.popularity) + explained + pairs, 0)
        np.fill_diagonal(together, self.popularity / self._breadth)
        self.factors = _factors(together)
        """(activities, factors), rows of length 1: activities that the same people do point the same way."""
        self.context_shares, self._context_lifts = self._contexts(
            together, means[:, layout.slices], variances[:, layout.slices]
        )
        """(slices, activities): how an activity's occasions divide among the values of each axis."""

    def effects(self, values: Floats) -> Effects:
        layout = self.layout
        traits = values[layout.traits]
        profile = np.where(traits != 0, traits - self._trait_means, 0) @ self._by_trait
        own = values[layout.activities]
        expected = CENTRING * own.any() * self._by_activity.T
        return Effects(
            self.popularity - expected @ self.popularity,
            TRAIT_GAIN * profile - expected @ profile,
            values[layout.groups] @ self._by_group,
            own[own > 0, None] * self._by_activity[own > 0],
        )

    def chances(self, values: Floats) -> Floats:
        """How likely people like this one are to choose each activity. All are positive, and they sum to 1."""
        effects = self.effects(values)
        total = effects.popularity + effects.profile + effects.group + effects.related.sum(axis=0)
        # A hyperbola keeps the order of sums that fall below zero.
        positive = (total + np.hypot(total, 0.3 * self.popularity.mean())) / 2
        return np.asarray(positive / positive.sum())

    def context_lift(self, slices: list[int]) -> Floats:
        """How many times likelier than usual each activity is in a context. Axes are taken to be independent."""
        return np.asarray(self._context_lifts[slices].prod(axis=0))

    def _popularity(self) -> tuple[Floats, float, float]:
        """Each activity's mean; its usual ratio to the mean square; a pair's usual ratio to the product of means.

        The table tells popularity three times: on the diagonal, against the constant, and against other activities.
        """
        activities, constant = self.layout.activities, self.layout.constant
        squares, direct = self._means.diagonal()[activities], self._means[activities, constant]
        pairs = self._means[activities, activities] - np.diag(squares)
        square_noise, direct_noise = self._variances[0, 0], self._variances[0, constant]
        sizes = np.maximum(squares, 0)
        breadth = float(np.sqrt(np.clip(1 + pairs.sum(axis=1) @ sizes / (sizes @ sizes + 1e-9), 1.7, 9)))
        estimates = np.stack([squares * breadth, direct, direct])
        noises = np.ones_like(estimates) * [[square_noise * breadth**2], [direct_noise], [direct_noise]]
        means = (
            np.minimum(sizes * breadth, np.maximum(pairs.sum(axis=1), 0) + np.sqrt(len(pairs) * square_noise)) + 1e-4
        )
        pairing = 1.0
        for _ in range(3):
            others = means @ means - means**2 + 1e-9
            pairing = float(np.clip(means @ pairs @ means / (means**2 @ others), 0.2, 2))
            estimates[2], noises[2] = pairs @ means / (others * pairing), 0.8 * square_noise / (others * pairing**2)
            # An activity that nobody does beside others is no guide to anyone, however many claim it.
            most = PAIRING_SLACK * np.maximum(estimates[2], 0) + 2 * np.sqrt(noises[2])
            means = _agreed(estimates, noises)
            means = np.minimum(means, most + 0.02 * means)
        return means, breadth, pairing

    def _traits(self) -> tuple[Floats, Floats, Floats]:
        """Each trait's mean, its effect on each activity, and the covariance of activities that traits explain."""
        traits = self.layout.traits
        known = [TRAITS[name] for name in self.layout.trait_names]
        means = np.clip(self._mean_of(traits), -1, 1)
        usual = np.array([TRAIT_EFFECT if trait.major else MINOR_TRAIT_EFFECT for trait in known])
        crossed = _shrunk(
            self._means[traits, self.layout.activities] - np.outer(means, self.popularity),
            np.outer(usual**2, self.popularity),
            self._variances[traits, self.layout.activities],
        )
        crossed = np.clip(crossed, -self.popularity, self.popularity)
        even = np.diag([trait.variance for trait in known])
        uneven = np.clip(self._means[traits, traits], -1, 1) - np.outer(means, means) - even
        effects = _inverse(even + _shrunk(uneven, 0.02, self._variances[traits, traits]), 0, TRAIT_RIDGE) @ crossed
        return means, effects, crossed.T @ effects

    def _groups(self) -> Floats:
        """(groups, activities): what each group does beyond what its members' traits explain."""
        groups, activities = self.layout.groups, self.layout.activities
        shares = np.clip(self._mean_of(groups), 0, 1)[:, None]
        traits = np.clip(self._means[groups, self.layout.traits], -shares, shares) - shares * self._trait_means
        left = self._means[groups, activities] - shares * self.popularity - traits @ self._by_trait
        usual = GROUP_EFFECT**2 * self.popularity
        effects = left * shares * usual / (shares**2 * usual + self._variances[groups, activities])
        return np.asarray(np.clip(effects, -self.popularity, self.popularity))

    def _pairs(self, explained: Floats) -> Floats:
        """The covariance of each two activities, beyond popularity and traits."""
        activities = self.layout.activities
        chance = np.outer(self.popularity, self.popularity)
        left = np.maximum(self._means[activities, activities], -3 * np.sqrt(self._variances[0, 0] / 2))
        left = left - self._pairing * chance - 0.7 * explained
        np.fill_diagonal(chance, 0)
        noise = self._variances[0, 0] / 2
        strength = max(np.sum((left**2 - noise) * chance) / (np.sum(chance**2) + 1e-12), 0)
        return _shrunk(left, (0.65 * strength + 5e-4) * chance, noise)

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
            share = _softly_positive(usual + _shrunk(left, spread, noises[axis]), doubt / 2 + 0.05 * usual) + 1e-3
            shares[axis] = share / share.sum(axis=0)
            lifts[axis] = shares[axis] / np.average(shares[axis], axis=1, weights=self.popularity)[:, None]
        return shares, lifts

    def _mean_of(self, part: slice) -> Floats:
        """The mean of each value of a part, from its cells against the constant and against activities."""
        constant, activities = self.layout.constant, self.layout.activities
        direct, through = 1 / self._variances[part, constant], 1 / self._variances[part, 0]
        total = direct * self._means[part, constant] + through * (self._means[part, activities] @ self.popularity)
        return np.asarray(total / (direct + through * (self.popularity @ self.popularity) + 10))


def _agreed(estimates: Floats, noises: Floats) -> Floats:
    """A positive mean of the rows by their precision. One that is far from the median is first pulled in."""
    middle = np.median(estimates, axis=0)
    reach = 2 * np.sqrt(noises) + 0.3 * np.abs(middle)
    mean = np.average(np.clip(estimates, middle - reach, middle + reach), axis=0, weights=1 / noises)
    return _softly_positive(mean, (1 / noises).sum(axis=0) ** -0.5) + 1e-4


def _shrunk(found: Floats, usual: Floats | float, noise: Floats | float) -> Floats:
    """The best guess at something of variance `usual` around 0, that was `found` with that variance of noise."""
    return np.asarray(found * usual / (usual + noise))


def _softly_positive(values: Floats, width: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, values / width) * width)


def _inverse(matrix: Floats, least: float, ridge: float) -> Floats:
    """Noise can make eigenvalues negative, so they are raised to `least` before the ridge is added."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors / (np.maximum(values, least) + ridge) @ vectors.T)


def _factors(together: Floats) -> Floats:
    sizes = np.sqrt(together.diagonal())
    values, vectors = np.linalg.eigh(together / np.outer(sizes, sizes))
    factors = (vectors * np.sqrt(np.maximum(values, 0)))[:, -FACTORS:]
    return np.asarray(factors / (np.linalg.norm(factors, axis=1, keepdims=True) + 1e-9))
