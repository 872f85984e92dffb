"""Step samples that a phone posts. Its key can add steps, and nothing else."""

from datetime import datetime
from typing import Annotated

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from pripro.ui import keys
from pripro.ui.guard import limited_body, same_secret
from pripro.ui.visit import Form, Visit
from pripro_common.errors import InputError

MOST_BYTES, MOST_SAMPLES = 2_000_000, 10_000


class Sample(msgspec.Struct, forbid_unknown_fields=True):
    start: datetime
    steps: float
    end: datetime | None = None


class Samples(msgspec.Struct):
    samples: Annotated[list[Sample], msgspec.Meta(min_length=1, max_length=MOST_SAMPLES)]


async def receive(visit: Visit, request: Request) -> Response:
    key, (scheme, _, given) = keys.steps_key(visit.home), request.headers.get("authorization", "").partition(" ")
    if not (key and scheme.lower() == "bearer" and same_secret(given.strip(), key)):
        return JSONResponse(
            {"error": "this needs the key from the app's Steps page"}, 401, {"WWW-Authenticate": "Bearer"}
        )
    try:
        # Not strictly, because automation apps send numbers as text.
        samples = msgspec.json.decode(await limited_body(request, MOST_BYTES), type=Samples, strict=False).samples
        new = await run_in_threadpool(visit.home.record_steps, [(each.start, each.end, each.steps) for each in samples])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, InputError) as error:
        return JSONResponse({"error": str(error)}, 422)
    return JSONResponse({"samples": len(samples), "new": new})


def set_key(visit: Visit, form: Form) -> list[str]:
    if "revoke" in form:
        keys.revoke_steps_key(visit.home)
        return ["The key no longer works."]
    keys.new_steps_key(visit.home)
    return ["Your phone's key is below."]
