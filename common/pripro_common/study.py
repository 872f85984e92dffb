"""A study: the one file that the simulator, the servers and the devices all work from."""

import hashlib
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

MAX_COHORT = 100_000
"""More uploads than this could overflow a sum modulo 2^32."""


class Study(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=200, description="Shown to participants.")] = "Move more"
    epsilon: Annotated[
        float, Meta(gt=0, le=100, description="Each person's privacy budget for a season, over all tasks together.")
    ] = 4.0
    delta: Annotated[float, Meta(ge=1e-10, le=1e-3, description="The chance that the ε bound fails.")] = 1e-5
    participants: Annotated[
        int, Meta(ge=2, le=MAX_COHORT, description="How many people you expect. Defaults are fitted to it.")
    ] = 300
    minimum_cohort: Annotated[
        int, Meta(ge=2, le=MAX_COHORT, description="A round with fewer uploads releases nothing.")
    ] = 10
    tasks: dict[str, dict[str, Any]] = {}

    def digest(self) -> bytes:
        """Invitations and uploads carry it, so that nobody can swap the study unseen."""
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).digest()
