"""The serving side: TLS, limits, health checks and metrics. Nothing here records who called."""

import asyncio
import hmac
import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from prometheus_client import Counter, Histogram

from pripro_common.certificates import Identity
from pripro_common.errors import InputError, PeerError, UnavailableError
from pripro_protos import services_pb2

log = logging.getLogger(__name__)

CALLS_A_SECOND, BURST = 10, 40
"""For one connection."""
READ_SECONDS = 20
_MOST_CONNECTIONS_REMEMBERED = 20_000
_Code = grpc.StatusCode

_CALLS = Counter("pripro_calls", "Calls answered.", ["method", "status"])
_SECONDS = Histogram("pripro_call_seconds", "Time to answer a call.", ["method"])


@dataclass(frozen=True)
class Service:
    name: str
    answers: object
    """It has a method for each call, which takes the request and gives the reply."""
    secret_digest: bytes = b""
    """If given, only a caller with that secret is answered, and it is not rate-limited."""


class _Rates:
    """A token bucket for each connection, in memory only."""

    def __init__(self) -> None:
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def allows(self, connection: str) -> bool:
        now = time.monotonic()
        tokens, then = self._buckets.pop(connection, (BURST, now))
        tokens = min(BURST, tokens + (now - then) * CALLS_A_SECOND)
        self._buckets[connection] = tokens - (tokens >= 1), now
        if len(self._buckets) > _MOST_CONNECTIONS_REMEMBERED:
            self._buckets.popitem(last=False)
        return tokens >= 1


@contextmanager
def serving(listen: str, identity: Identity, services: Sequence[Service], most_bytes: int) -> Iterator[None]:
    """Serves from a thread of its own. Waiting for a slow caller ties up no worker."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        with ThreadPoolExecutor(4) as workers:
            starting = _start(listen, identity, services, most_bytes, workers)
            server = asyncio.run_coroutine_threadsafe(starting, loop).result()
            try:
                yield
            finally:
                asyncio.run_coroutine_threadsafe(server.stop(grace=2), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


async def _start(
    listen: str, identity: Identity, services: Sequence[Service], most_bytes: int, workers: ThreadPoolExecutor
) -> grpc.aio.Server:
    options = {
        "grpc.max_receive_message_length": most_bytes,
        "grpc.max_concurrent_streams": 8,
        "grpc.server_handshake_timeout_ms": 1000 * READ_SECONDS // 2,
        "grpc.max_connection_idle_ms": 1000 * READ_SECONDS,
        "grpc.so_reuseport": 0,  # A second copy of the server must fail to start.
    }
    server, rates, checks = grpc.aio.server(options=list(options.items())), _Rates(), health.aio.HealthServicer()
    for service in services:
        described = services_pb2.DESCRIPTOR.services_by_name[service.name]
        handlers = {method.name: _handler(service, method, rates, workers) for method in described.methods}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(described.full_name, handlers)])
        await checks.set(described.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    try:
        server.add_secure_port(listen, grpc.ssl_server_credentials([(identity.key, identity.certificate)]))
    except RuntimeError:
        raise InputError(f"cannot listen on {listen}: it is in use, or is not an address of this machine") from None
    await server.start()
    return server


def _handler(service: Service, method: Any, rates: _Rates, workers: ThreadPoolExecutor) -> Any:
    kind: Any = GetMessageClass(method.input_type)
    answer: Callable[[Any], Any] = getattr(service.answers, _snake_case(method.name))

    async def respond(context: Any) -> tuple[grpc.StatusCode, bytes | str]:
        if service.secret_digest and not _has_secret(context, service.secret_digest):
            return _Code.UNAUTHENTICATED, "only this study's RSP may ask that"
        if not service.secret_digest and not rates.allows(context.peer()):
            return _Code.RESOURCE_EXHAUSTED, "too many calls"
        try:
            request = kind.FromString(await _read(context))
            while method.client_streaming and (part := await _read(context)) is not grpc.aio.EOF:
                request.MergeFromString(part)
        except TimeoutError:
            return _Code.DEADLINE_EXCEEDED, "the request stalled"
        except (DecodeError, TypeError):
            return _Code.INVALID_ARGUMENT, "the request is cut off or malformed"
        try:
            reply = await asyncio.get_running_loop().run_in_executor(workers, answer, request)
        except PeerError as refusal:
            return _Code.FAILED_PRECONDITION, str(refusal)
        except UnavailableError as error:
            log.warning("%s must wait: %s", method.name, error)
            return _Code.UNAVAILABLE, "try again later"
        except Exception:
            log.exception("%s failed", method.name)
            return _Code.INTERNAL, "the server failed"
        return _Code.OK, reply.SerializeToString()

    async def handle(_requests: Any, context: Any) -> bytes | str:
        with _SECONDS.labels(method.name).time():
            code, result = await respond(context)
        _CALLS.labels(method.name, code.name).inc()
        if code is not _Code.OK:
            await context.abort(code, result)
        return result

    # A unary call is a stream of one. Taken as such, its caller can be checked before its request is read.
    return grpc.stream_unary_rpc_method_handler(handle)


async def _read(context: Any) -> Any:
    return await asyncio.wait_for(context.read(), READ_SECONDS)


def _has_secret(context: Any, digest: bytes) -> bool:
    shown = dict(context.invocation_metadata()).get("authorization", "").removeprefix("Bearer ")
    return hmac.compare_digest(sha256(shown.encode()).digest(), digest)


def _snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("_")
