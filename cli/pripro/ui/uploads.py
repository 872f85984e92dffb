"""An export on its way from the browser to the importer, through a private file that is deleted afterwards."""

import re
import shutil
import tempfile
from pathlib import Path

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from pripro.ui.rendering import worded
from pripro.ui.visit import Form, Visit
from pripro.views.text import counted
from pripro_client.home import Home
from pripro_client.importers import NeedsAnswerError
from pripro_common.errors import InputError, PriProError

MOST_BYTES = 32 * 10**9
_PREFIX = ".upload-"


async def receive(visit: Visit, request: Request) -> Response:
    # The importer's messages show the name, and its ending tells a calendar.
    name = re.sub(r"[^\w. ()-]", "_", request.query_params.get("name", ""))[-60:].strip(". ") or "export"
    visit.progress = 0
    try:
        visit.home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # In the home, because the system's temporary folder may be held in memory.
        with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=visit.home.path) as folder:
            try:
                await _copy(request, Path(folder, name))
                await run_in_threadpool(_import, visit, Path(folder, name), request.query_params)
            except PriProError as error:
                message = worded(str(error).replace(str(Path(folder, name)), f"“{name}”"))
                needs = error.option if isinstance(error, NeedsAnswerError) else None
                return JSONResponse({"error": message, "needs": needs}, 422)
    except ClientDisconnect:
        return Response(status_code=400)
    except OSError as error:
        return JSONResponse({"error": f"The file cannot be copied to {visit.home.path}: {error.strerror}"}, 507)
    return JSONResponse({"lines": visit.notices})


def sweep(home: Home) -> None:
    """Deletes what a killed run left behind."""
    for folder in home.path.glob(f"{_PREFIX}*"):
        shutil.rmtree(folder, ignore_errors=True)


async def _copy(request: Request, path: Path) -> None:
    # The server holds the body to its stated length.
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise InputError(f"an upload must state its size, which may be at most {MOST_BYTES / 1e9:g} GB")
    async with await anyio.open_file(path, "wb") as file:
        async for chunk in request.stream():
            await file.write(chunk)


def _import(visit: Visit, path: Path, answers: Form) -> None:
    timezone, person, column = (answers.get(key, "").strip() or None for key in ("timezone", "person", "column"))
    if path.suffix.lower() == ".ics":
        visit.notices = [f"Your calendar is now {counted(visit.home.import_calendar(path, timezone), 'busy time')}."]
        return
    imported = visit.home.import_file(
        path, timezone, lambda share: setattr(visit, "progress", share), person=person, column=column
    )
    visit.notices, visit.offers = imported.lines(), imported.offers
