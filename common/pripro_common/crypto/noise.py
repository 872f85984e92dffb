"""The noise that each server adds to a release."""

import math

import numpy as np

from pripro_common.arrays import Integers
from pripro_common.crypto.masking import CLIP
from pripro_common.crypto.randomness import RandomBytes, gaussian
from pripro_common.messages import Round

FULL_WEIGHT = 16
"""Weights are whole numbers up to this, so that a table stays exact."""
_TABLE_SLACK = 1.01
"""For the error of CKKS."""


def unit(round: Round) -> int:
    """The most that one honest person can move the round's total, in its integer steps."""
    return FULL_WEIGHT * CLIP**2 if round.taste else CLIP


def relative_noise(round: Round) -> float:
    """The standard deviation of both doses together, in that unit."""
    return math.sqrt(2) * _scale(round) / unit(round)


def dose(round: Round, random_bytes: RandomBytes) -> Integers:
    """One server's noise. Rounding is post-processing, so the continuous Gaussian's guarantee holds."""
    shape = (round.taste, round.length) if round.taste else (round.length,)
    return np.rint(_scale(round) * gaussian(math.prod(shape), random_bytes)).astype(np.int64).reshape(shape)


def coarsened(table: Integers, round: Round) -> Integers:
    """Rounded to far less than its noise. That drops the error of CKKS, which depends on the PPA's secret key."""
    step = int(_scale(round) / 16)
    return (table + step // 2) // step * step


def _scale(round: Round) -> float:
    return round.noise_scale / CLIP * unit(round) * (_TABLE_SLACK if round.taste else 1)
