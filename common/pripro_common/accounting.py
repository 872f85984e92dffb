"""What releases cost.

Every release is a Gaussian mechanism at sample rate 1. Such releases compose exactly, and adaptively, by adding their
costs μ² = (clip / noise)² (Gaussian differential privacy). Opacus converts between μ and (ε, δ).
"""

import importlib.util
import math
import runpy
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from pripro_common.crypto.masking import CLIP
from pripro_common.messages import Round

_CHECK_SHARE = 0.1
"""The part of δ that is set aside for an honest upload failing the length check."""


def check_failure(share: float, delta: float) -> float:
    """The chance of that failure which is allowed in a round that takes `share` of the budget."""
    return min(1e-9, _CHECK_SHARE * delta * share)


def cost(round: Round) -> float:
    """The μ² of taking part, counting one server's noise alone: the other server knows its own."""
    return (CLIP / round.noise_scale) ** 2 + _surcharge(round.taste)


@cache
def allowance(epsilon: float, delta: float) -> float:
    """The greatest total cost that is (ε, δ)-differentially private."""
    from scipy.optimize import brentq

    delta *= 1 - _CHECK_SHARE
    mu = brentq(lambda mu: _opacus("delta_eps_mu")(eps=epsilon, mu=mu) - delta, 1e-12, 100, xtol=1e-15)
    return float(mu**2 * (1 - 1e-9))  # Rounding errors must fall on the safe side.


def noise_scale(cost: float, taste: int) -> float:
    """The least noise with which one release costs no more than `cost`; infinite if there is none."""
    left = cost - _surcharge(taste)
    return CLIP / math.sqrt(left) if left > 0 else math.inf


def _surcharge(taste: int) -> float:
    """A table shows each server a little more, as one more Gaussian release.

    The RSP sees through masks with noise multiplier 9,000, and the PPA through lanes with 4,000.
    """
    return 4000.0**-2 if taste else 0.0


def epsilon(total_cost: float, delta: float) -> float:
    mu, delta = math.sqrt(total_cost), delta * (1 - _CHECK_SHARE)
    if mu == 0 or _opacus("delta_eps_mu")(eps=0, mu=mu) <= delta:
        return 0.0
    return float(_opacus("eps_from_mu")(mu=mu, delta=delta))


def epsilon_of(rounds: Iterable[Round], delta: float) -> float:
    return epsilon(math.fsum(map(cost, rounds)), delta)


@cache
def _opacus(function: str) -> Callable[..., float]:
    # Importing the package would import torch, seconds and 200 MB on every device. This file needs only SciPy.
    package = importlib.util.find_spec("opacus")
    assert package and package.origin
    found: Callable[..., float] = runpy.run_path(str(Path(package.origin).parent / "accountants/analysis/gdp.py"))[
        function
    ]
    return found
