"""A study: the one file that the simulator, the servers and the devices all work from."""

import hashlib
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

MAX_COHORT = 100_000
"""More uploads than this could overflow a sum modulo 2^32."""
DAY_SECONDS = 86_400
SEASON_SECONDS = 91 * DAY_SECONDS
MAX_ACTIVITIES = 200
MAX_CONTEXTS = 12

Name = Annotated[str, Meta(pattern=r"\S", max_length=200)]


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
    start: (
        Annotated[datetime, Meta(tz=True, description="When season 1 begins. Left out, it is when the RSP is set up.")]
        | None
    ) = None
    warm_up_days: Annotated[
        float, Meta(ge=0, le=84, description="Each season's first days, in which devices enrol and gather data.")
    ] = 14.0
    round_hours: (
        Annotated[
            float, Meta(ge=1e-4, le=2184, description="How long a round is open. Left out, they fill the season.")
        ]
        | None
    ) = None
    activities: Annotated[
        list[Name],
        Meta(
            max_length=MAX_ACTIVITIES,
            description="What the study ranks. If empty, a simulation takes these and the contexts from its people.",
        ),
    ] = []
    office_hours: Annotated[bool, Meta(description="Whether to tell office hours from free time.")] = False
    places: Annotated[list[Name], Meta(max_length=MAX_CONTEXTS, description="Places to tell apart.")] = []
    weather: Annotated[list[Name], Meta(max_length=MAX_CONTEXTS, description="Kinds of weather to tell apart.")] = []
    encryption: Annotated[
        Literal["ckks", "paillier"], Meta(description='How correlation tables are encrypted: "ckks" or "paillier".')
    ] = "ckks"
    tasks: dict[str, dict[str, Any]] = {}

    def digest(self) -> bytes:
        """Invitations and uploads carry it, so that nobody can swap the study unseen."""
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).digest()
