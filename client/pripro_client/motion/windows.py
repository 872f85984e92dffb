"""From a recording, however it was sampled, to even windows in g."""

import math
from dataclasses import dataclass

import numpy as np

from pripro_client.motion.recording import Labels, Recording
from pripro_common.arrays import Floats, Integers
from pripro_common.errors import InputError

RATE = 50
LOWEST_RATE = 20
HIGHEST_RATE = 2000
HOLE_SECONDS = 0.3
"""About a step. Samples that are closer are interpolated."""
GAP_SECONDS = 300
GRAVITY = {"g": 1, "m/s²": 9.80665, "mg": 1000}


@dataclass(frozen=True, eq=False)
class Windows:
    samples: Floats
    """(windows, samples, 3), in g."""
    starts: Floats
    ends: Floats
    """The last window before a hole also stands for the few seconds that are left over."""
    streams: Integers
    """Counts the gaps before each window."""
    labels: Labels
    """Empty unless the whole window has one."""
    origin: float
    """The time of the recording's first sample."""


def windows_of(recording: Recording, seconds: int) -> Windows | None:
    """None if no stretch without a hole is that long."""
    times, samples, labels = _in_order(recording)
    if len(times) < 2:
        return None
    steps = np.diff(times)
    step = _step(steps, recording.name)
    # Averaging a finer grid keeps fast vibration from posing as slow movement.
    finer, length = max(1, round(1 / step / RATE)), seconds * RATE
    edges = np.array([0, *np.flatnonzero(steps > HOLE_SECONDS) + 1, len(times)])
    begins, finishes = times[edges[:-1]], times[edges[1:] - 1] + step
    counts = ((finishes - begins + step / 2) // seconds).astype(int)
    if not counts.any():
        return None
    starts = np.concatenate([begins[at] + seconds * np.arange(counts[at]) for at in np.flatnonzero(counts)])
    ends = starts + seconds
    ends[np.cumsum(counts[counts > 0]) - 1] = finishes[counts > 0]
    grid = starts[:, None] + np.arange(length * finer) / (RATE * finer)
    even = np.stack([np.interp(grid, times, axis).reshape(-1, length, finer).mean(axis=2) for axis in samples.T], 2)
    first, last = np.searchsorted(times, starts), np.searchsorted(times, starts + seconds - step / 2) - 1
    runs, gaps = (np.cumsum(np.r_[0, changes]) for changes in (labels[1:] != labels[:-1], steps >= GAP_SECONDS))
    whole = np.where(runs[first] == runs[last], labels[first], "")
    return Windows(even / _gravity(even, recording.name), starts, ends, gaps[first], whole, float(times[0]))


def _in_order(recording: Recording) -> tuple[Floats, Floats, Labels]:
    """Sorted, without repeats, and without rows that lack a value."""
    rows = np.argsort(recording.seconds, kind="stable")
    rows = rows[np.isfinite(recording.seconds[rows]) & np.isfinite(recording.samples[rows]).all(axis=1)]
    times, samples = recording.seconds[rows], recording.samples[rows]
    ticks, firsts, counts = np.unique(times, return_index=True, return_counts=True)
    if len(ticks) > 1 and not (ticks % 1).any() and np.median(counts) > 1 and (np.diff(rows) > 0).all():
        # The fractions of a second were lost, as in a spreadsheet, but the order of the rows tells them.
        fractions = (np.arange(len(rows)) - firsts.repeat(counts)) / counts.repeat(counts)
        return times + fractions, samples, recording.labels[rows]
    clashes = (samples != samples[firsts].repeat(counts, axis=0)).any(axis=1).sum()
    # Where the clock starts again, sorting shuffles two recordings together like halves of a pack of cards.
    interleaved = (np.diff(rows[firsts]) < 0).sum() > 10 * (np.diff(times[np.argsort(rows)]) < 0).sum() + 100
    if clashes > len(rows) / 5 or interleaved:
        raise InputError(
            f"{recording.name}: rows with different values repeat the same times. "
            "If there are several recordings, tell them apart by a person or trial column"
        )
    return ticks, samples[firsts], recording.labels[rows[firsts]]


def _step(steps: Floats, name: str) -> float:
    """The usual seconds from one sample to the next. A mean, because some phones deliver samples in bursts."""
    step = float(steps[steps <= max(HOLE_SECONDS, float(np.median(steps)))].mean())
    if not 0.95 * LOWEST_RATE <= 1 / step <= HIGHEST_RATE:
        raise InputError(
            f"{name} is sampled at {1 / step:.3g} Hz, but recognition needs {LOWEST_RATE} to {HIGHEST_RATE:,} Hz. "
            "If that rate is wrong, name the unit in the header, such as time_ms"
        )
    return step


def _gravity(windows: Floats, name: str) -> float:
    """In the recording's unit. Whatever a person does, their mean acceleration is about 1 g."""
    steady = float(np.median(np.linalg.norm(windows.mean(axis=1), axis=1)))
    moving = float(np.median(np.linalg.norm(windows, axis=2).mean(axis=1)))
    for gravity in GRAVITY.values():
        if math.isclose(steady, gravity, rel_tol=0.3) and moving < 2.5 * gravity:
            return gravity
    raise InputError(
        f"{name}: the mean acceleration is {steady:.3g}, which is not gravity in {', '.join(GRAVITY)}. "
        "Either gravity was removed (linear or user acceleration), or the unit is another; record the total"
    )
