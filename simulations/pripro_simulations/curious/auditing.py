"""A lower bound on ε from one run (Steinke, Nasr and Jagielski, "Privacy Auditing with One (1) Training Run")."""

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Floats

CONFIDENCE = 0.95
GUESSED_SHARES = 0.03, 0.1, 0.3, 1.0
"""The attacker guesses only where it is surest. Each of these tries pays its part of the 5%."""
_MOST_EPSILON = 30.0


def audit(scores: Floats, present: NDArray[np.bool_], delta: float) -> tuple[float, int, int]:
    """The best bound, with its right guesses and its guesses. A score is positive for a canary that seems present."""
    right = ((scores > 0) == present)[np.argsort(-np.abs(scores), kind="stable")]
    doubt = (1 - CONFIDENCE) / len(GUESSED_SHARES)
    tries = [right[: max(1, round(share * len(right)))] for share in GUESSED_SHARES]
    counts = [(int(each.sum()), len(each)) for each in tries]
    return max((lower_bound(*each, len(right), delta, doubt), *each) for each in counts)


def lower_bound(right: int, guesses: int, canaries: int, delta: float, doubt: float) -> float:
    """The ε below which so many right guesses have a chance of less than `doubt`."""
    from scipy.optimize import brentq
    from scipy.special import expit
    from scipy.stats import binom

    def excess(epsilon: float) -> float:
        hits, fewer = binom(guesses, expit(epsilon)), np.arange(1, right + 1)
        through_delta = 2 * canaries * delta * np.max(np.cumsum(hits.pmf(right - fewer)) / fewer, initial=0)
        return float(hits.sf(right - 1) + through_delta - doubt)

    return 0.0 if excess(0) >= 0 else float(brentq(excess, 0, _MOST_EPSILON))
