"""The calling side of a service."""

from collections.abc import Sequence
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from pripro_common.cards import Server
from pripro_common.errors import PeerError, UnavailableError
from pripro_protos import services_pb2

M = TypeVar("M", bound=Message)

MAX_REPLY_BYTES = 64 * 2**20
_REFUSALS = {grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.INVALID_ARGUMENT}


class Caller:
    """Talks to the named address alone, and trusts the named certificate authority alone."""

    def __init__(
        self, server: Server, service: str, seconds: float = 30, secret: bytes = b"", most_bytes: int = MAX_REPLY_BYTES
    ) -> None:
        self._address, self._seconds = server.address, seconds
        self._service = f"{services_pb2.DESCRIPTOR.package}.{service}"
        self._metadata = (("authorization", f"Bearer {secret.hex()}"),) if secret else ()
        options = {
            "grpc.enable_http_proxy": 0,
            "grpc.service_config_disable_resolution": 1,
            "grpc.use_local_subchannel_pool": 1,
            "grpc.max_receive_message_length": most_bytes,
            "grpc.initial_reconnect_backoff_ms": 200,
            "grpc.max_reconnect_backoff_ms": 2000,
        }
        credentials = grpc.ssl_channel_credentials(server.authority.encode())
        self._channel: Any = grpc.secure_channel(f"dns:///{server.address}", credentials, list(options.items()))

    def __call__(self, method: str, request: Message | Sequence[Message], reply: type[M]) -> M:
        """Raises PeerError for a refusal, and UnavailableError if a later try may succeed."""
        try:
            path = f"/{self._service}/{method}"
            if isinstance(request, Message):
                answer = self._channel.unary_unary(path)(request.SerializeToString(), self._seconds, self._metadata)
            else:
                parts = (part.SerializeToString() for part in request)
                answer = self._channel.stream_unary(path)(parts, self._seconds, self._metadata)
            return reply.FromString(answer)
        except DecodeError:
            raise PeerError(f"{self._address} sent a malformed answer") from None
        except grpc.RpcError as error:
            code, details = error.code(), "".join(filter(str.isprintable, (error.details() or "")[:300]))
        if code in _REFUSALS:
            raise PeerError(details)
        if code is grpc.StatusCode.UNIMPLEMENTED:
            raise UnavailableError(
                f"{self._address} does not speak {self._service}; check the address, or upgrade PriPro"
            )
        if any(word in details.lower() for word in ("certificate", "tls handshake", "hostname verification")):
            raise UnavailableError(
                f"{self._address} did not show a valid certificate from the authority that is pinned"
            )
        raise UnavailableError(f"{self._address} is not available: {details or code.name}")

    def close(self) -> None:
        self._channel.close()
