"""What the forest sees of a window.

Movement is measured along gravity and along the main swing, so it is the same however the phone lies. Only posture
uses the phone's own axes, without their signs: a pocket may hold it upside down or facing either way, and Apple's
signs are the opposite of Android's.
"""

from collections.abc import Iterator

import numpy as np

from pripro_client.motion.windows import RATE
from pripro_common.arrays import Floats

FEATURES = 215
_BANDS_HZ = 0.3, 0.7, 1.2, 1.6, 2, 2.5, 3.2, 4, 5, 6.5, 8, 10
"""Nothing faster is kept, because a recording at the lowest rate cannot show it."""
_SWING_HZ = 3
_LAGS = np.array([3, 6, 10, 15, 20, 25])
_STRIDES = slice(35, 90)
"""In samples, like the lags."""
_BATCH = 200


def features(windows: Floats) -> Floats:
    """(windows, FEATURES)."""
    batches = (windows[first : first + _BATCH] for first in range(0, len(windows), _BATCH))
    return np.concatenate([np.column_stack(list(_measures(batch))) for batch in batches], dtype=np.float32)


def _measures(windows: Floats) -> Iterator[Floats]:
    gravity = windows.mean(axis=1, keepdims=True)
    strength = np.linalg.norm(gravity, axis=2, keepdims=True)
    up = gravity / (strength + 1e-9)
    movement = _slower_than(windows - gravity, _BANDS_HZ[-1])
    vertical = (movement * up).sum(axis=2)
    level = movement - vertical[..., None] * up
    swing = _slower_than(level, _SWING_HZ)
    spreads, directions = np.linalg.eigh(swing.mT @ swing)
    _, sideways, forward = np.moveaxis(level @ directions, 2, 0)
    forward *= np.where((forward**3).sum(axis=1, keepdims=True) < 0, -1, 1)  # An eigenvector's sign is arbitrary.
    total = np.linalg.norm(movement + gravity, axis=2)
    yield from (np.abs(up[:, 0]), strength[:, 0], total.mean(axis=1), spreads[:, 1] / (spreads[:, 2] + 1e-9))

    signals = vertical, forward, total, np.linalg.norm(level, axis=2), np.abs(sideways)
    scores = [(each - each.mean(axis=1, keepdims=True)) / (each.std(axis=1, keepdims=True) + 1e-4) for each in signals]
    for signal, score in zip(signals, scores, strict=True):
        yield from (signal.std(axis=1), np.quantile(signal, [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98], axis=1).T)
        yield from _shape(score)
    yield from _rhythm(*scores[:4])


def _slower_than(signals: Floats, hertz: float) -> Floats:
    kept = np.fft.rfftfreq(signals.shape[1], 1 / RATE) <= hertz
    return np.fft.irfft(np.fft.rfft(signals, axis=1) * kept[:, None], signals.shape[1], axis=1)


def _shape(score: Floats) -> Iterator[Floats]:
    """Its moments, those of its slope, and its spectrum."""
    slope = np.diff(score)
    steepness = slope.std(axis=1) + 1e-4
    yield from ((score**2 * score).mean(axis=1), np.square(score**2).mean(axis=1))
    yield from (steepness, (slope**2 * slope).mean(axis=1) / steepness**3, (slope > 0).mean(axis=1))
    hertz = np.fft.rfftfreq(score.shape[1], 1 / RATE)
    power = np.abs(np.fft.rfft(score * np.hanning(score.shape[1]))) ** 2
    yield np.add.reduceat(power, np.searchsorted(hertz, _BANDS_HZ), axis=1) / (power.sum(axis=1, keepdims=True) + 1e-9)
    yield hertz[power.argmax(axis=1)]


def _rhythm(vertical: Floats, forward: Floats, total: Floats, level: Floats) -> Iterator[Floats]:
    """What follows what within a stride, which tells going up from going down."""
    length = vertical.shape[1]

    def correlation(one: Floats, other: Floats) -> Floats:
        return np.asarray(np.fft.irfft(np.fft.rfft(one, 2 * length) * np.fft.rfft(other, 2 * length).conj()) / length)

    for own in correlation(vertical, vertical), correlation(forward, forward):
        yield from (own[:, _LAGS], own[:, _STRIDES].argmax(axis=1), own[:, _STRIDES].max(axis=1))
    for one, other in (vertical, forward), (total, level), (vertical, level):
        yield correlation(one, other)[:, np.r_[0, _LAGS, -_LAGS]]
    for lag in 4, 8, 14:
        for one, other in (vertical, vertical), (forward, forward), (vertical, forward), (forward, vertical):
            yield (one[:, lag:] ** 2 * other[:, :-lag]).mean(axis=1)
            yield (one[:, :-lag] ** 2 * other[:, lag:]).mean(axis=1)
