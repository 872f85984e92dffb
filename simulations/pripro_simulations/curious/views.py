"""Records what each role holds. It attaches to one federation's roles, so no other run pays for it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pripro_common.arrays import Floats, Words
from pripro_common.crypto import masking, noise
from pripro_common.messages import Round
from pripro_common.tasks.contract import Release
from pripro_server.rounds import Outcome
from pripro_simulations.defences.roles import NO_NOISE
from pripro_simulations.federation import Federation

RSP, PPA = "curious RSP", "curious PPA"
STUDYING = "Curious roles: study their views"


@dataclass(frozen=True)
class View:
    """One server's knowledge of one release. An honest vector has length 1."""

    shares: Floats
    """A row for each upload that counted: the RSP's masked vector, or the PPA's mask."""
    total: Floats
    """The noisy total, less the server's own dose."""
    noise: float
    """The standard deviation of what is left on each number of it."""

    @property
    def share_precision(self) -> float:
        """One over the variance of whatever hides the shares: all that honest vectors cannot account for.

        It is rounded to a millionth, because masks differ even between runs with one seed.
        """
        excess = float(np.mean(self.shares**2)) - 1 / self.shares.shape[1]
        return round(1 / max(excess, NO_NOISE**2), 6)


@dataclass(frozen=True)
class Sight:
    """One release, as each server saw it. Plain federated averaging has no PPA."""

    round: Round
    announcement: bytes
    pseudonyms: list[bytes]
    weights: Floats
    views: dict[str, View]


def overhear(role: object, method: str, listener: Callable[..., object]) -> None:
    """Tells the listener each answer of the role's method, followed by the request."""
    original = getattr(role, method)

    def call(*request: Any) -> Any:
        answer = original(*request)
        listener(answer, *request)
        return answer

    setattr(role, method, call)


def watch(federation: Federation, study: Callable[[Sight], None]) -> None:
    """Hands over each release as it happens, held back or not, so that a season's uploads are never kept."""
    rsp, ppa = federation.rsp, federation.ppa
    heard: dict[str, Any] = {}

    def view(role: str, shares: list[Words], release: Release) -> View:
        round = rsp.inbox.round
        total = release.mean * release.count - heard.get(role, 0) / noise.unit(round)
        left = noise.relative_noise(round) / math.sqrt(2) if federation.protection.has("noise") else NO_NOISE
        return View(masking.signed(np.stack(shares)) / masking.CLIP, total, left)

    def released(outcome: Outcome, _: Outcome, release: Release) -> None:
        with federation.record.meter.stage(STUDYING):
            masked = rsp.inbox.masked
            views = {RSP: view(RSP, list(masked.values()), release)}
            if "seeds" in heard:
                views[PPA] = view(PPA, [masking.mask(heard["seeds"][each], outcome.round) for each in masked], release)
            weights = heard.get("weights", dict.fromkeys(masked, noise.FULL_WEIGHT))
            parts = np.array([weights[each] for each in masked]) / noise.FULL_WEIGHT
            study(Sight(outcome.round, heard["announcement"], list(masked), parts, views))

    overhear(rsp, "open", lambda announcement, _: heard.update(announcement=announcement))
    overhear(rsp, "_weights", lambda weights, _: heard.update(weights=weights))
    overhear(rsp, "_dose", lambda dose: heard.update({RSP: dose}))
    overhear(ppa, "_dose", lambda dose, _: heard.update({PPA: dose}))
    overhear(ppa, "open_seeds", lambda _, round, __: heard.update(seeds=ppa._state(round).seeds))
    overhear(rsp, "_publish", released)
