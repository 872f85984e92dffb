"""Which function answers which request."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from pripro.ui import first_use, history, live, plans, privacy, takeout, uploads
from pripro.ui.guard import STEPS_PATH, guarded, limited_body
from pripro.ui.rendering import render
from pripro.ui.visit import Form, Visit
from pripro_common.errors import PriProError

Page = Callable[[Visit, Form], dict[str, Any]]
"""Gives what the template of the same name shows."""
Action = Callable[[Visit, Form], Sequence[str]]
"""Changes something, and says what."""

_MOST_FORM_BYTES = 100_000
_PAGES: dict[str, Page] = {
    "today": plans.today,
    "week": plans.week,
    "history": history.history,
    "import": first_use.importing,
    "profile": first_use.profile,
    "health": first_use.health,
    "tastes": first_use.tastes,
    "privacy": privacy.privacy,
}
_ACTIONS: dict[str, tuple[Action, str, str]] = {
    # With the page that holds its form, and the page that follows.
    "today-surroundings": (plans.set_surroundings, "today", "today"),
    "today-feedback": (plans.feedback, "today", "today"),
    "week-surroundings": (plans.set_surroundings, "week", "week"),
    "week-feedback": (plans.feedback, "week", "week"),
    "take-offers": (first_use.take_offers, "import", "profile"),
    "steps-key": (live.set_key, "import", "import"),
    "save-profile": (first_use.save_profile, "profile", "health"),
    "save-health": (first_use.save_health, "health", "tastes"),
    "save-taste": (first_use.save_taste, "tastes", "tastes"),
    "join": (privacy.join, "privacy", "privacy"),
    "membership": (privacy.set_state, "privacy", "privacy"),
    "cap": (privacy.set_cap, "privacy", "privacy"),
    "forget": (privacy.forget, "privacy", "import"),
}


def application(visit: Visit) -> ASGIApp:
    routes = [
        Route("/", partial(_start, visit)),
        *(Route(f"/{name}", partial(_show, visit, name)) for name in _PAGES),
        *(Route(f"/{name}", _posted(partial(_act, visit, *row)), methods=["POST"]) for name, row in _ACTIONS.items()),
        Route("/consent", _posted(partial(_consent, visit)), methods=["POST"]),
        Route("/upload", partial(uploads.receive, visit), methods=["POST"]),
        Route("/progress", lambda _: JSONResponse(visit.progress)),
        Route("/everything.zip", lambda _: Response(takeout.everything(visit.home), media_type="application/zip")),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    app = Starlette(
        routes=[
            Route(STEPS_PATH, partial(live.receive, visit), methods=["POST"]),
            Mount(f"/{visit.token}", routes=routes),
        ],
        exception_handlers={PriProError: partial(_trouble, visit)},
    )
    return guarded(app, visit)


def _start(visit: Visit, _: Request) -> Response:
    return RedirectResponse("today" if visit.home.owner().values or len(visit.home.days()) else "import", 303)


def _show(visit: Visit, page: str, request: Request) -> Response:
    return HTMLResponse(render(visit, page, _PAGES[page](visit, request.query_params)))


def _posted(answer: Callable[[Form], Response]) -> Callable[[Request], Any]:
    async def endpoint(request: Request) -> Response:
        text = (await limited_body(request, _MOST_FORM_BYTES)).decode(errors="replace")
        return await run_in_threadpool(answer, dict(parse_qsl(text, keep_blank_values=True)))

    return endpoint


def _act(visit: Visit, action: Action, page: str, following: str, form: Form) -> Response:
    try:
        visit.notices = action(visit, form)
    except PriProError as error:
        return _refused(visit, page, form, error)
    return RedirectResponse(following, 303)


def _consent(visit: Visit, form: Form) -> Response:
    try:
        return HTMLResponse(render(visit, "consent", privacy.consent(visit, form), form))
    except PriProError as error:
        return _refused(visit, "privacy", form, error)


def _refused(visit: Visit, page: str, form: Form, error: PriProError) -> Response:
    """The page again, with what was typed."""
    return HTMLResponse(render(visit, page, _PAGES[page](visit, {}), form, error), 422)


def _trouble(visit: Visit, _: Request, error: Exception) -> Response:
    return HTMLResponse(render(visit, "trouble", {}, error=error), 500)
