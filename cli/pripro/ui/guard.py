"""Keeps out other sites and other users of the machine.

The token is the first part of every path. A cookie would not do: a browser sends it to every port of the host, and so
to any other user's server.
"""

from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pripro.ui.visit import Visit

STEPS_PATH = "/steps"
"""It has a key of its own."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def guarded(app: ASGIApp, visit: Visit) -> ASGIApp:
    refusal = PlainTextResponse("Open the link that `pripro device ui` printed. It is new at each start.", 403)
    origins = {visit.origin, visit.origin.replace("//127.0.0.1", "//localhost")}

    def admits(scope: Scope) -> bool:
        headers = Headers(scope=scope)
        origin = f"{scope['scheme']}://{headers.get('host', '').lower()}"
        token = scope["path"].removeprefix("/").partition("/")[0]
        has_token = scope["path"] == STEPS_PATH or same_secret(token, visit.token)
        return has_token and origin in origins and headers.get("origin", origin) == origin

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (app if admits(scope) else refusal)(scope, receive, with_headers)

    return guard


def same_secret(given: str, secret: str) -> bool:
    return compare_digest(given.encode(errors="replace"), secret.encode())


async def limited_body(request: Request, most: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise HTTPException(413, f"The request is over the limit of {most:,} bytes.")
    return bytes(body)
