"""How the roles are introduced to each other, outside the protocol. Only an invitation's token is secret."""

import base64
import re
import zlib
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from pripro_common.errors import InputError, PeerError
from pripro_common.messages import Invitation, Key, decode, encode
from pripro_common.study import Study

ADDRESS = r"^([A-Za-z0-9][A-Za-z0-9.-]{0,252}|\[[0-9A-Fa-f:]+\]):[0-9]{1,5}$"
_PREFIX = "pripro1-"
_MOST_INVITATION_BYTES = 100_000
C = TypeVar("C")


class Server(Struct, frozen=True):
    address: Annotated[str, Meta(pattern=ADDRESS)]
    authority: str
    """The certificate authority that callers pin, in PEM form."""

    @property
    def host(self) -> str:
        return self.address.rpartition(":")[0]


class RspCard(Struct, frozen=True):
    """From the RSP's operator to the PPA's."""

    rsp: Server
    secret_digest: Key
    study: Study


class PpaCard(Struct, frozen=True):
    """From the PPA's operator to the RSP's."""

    ppa: Server
    study_digest: Key


class InvitationCard(Struct, frozen=True, array_like=True):
    """From the PPA to one owner."""

    invitation: Invitation
    ppa: Server
    rsp: Server

    def line(self) -> str:
        return _PREFIX + base64.urlsafe_b64encode(zlib.compress(encode(self))).decode().rstrip("=")

    @classmethod
    def of_line(cls, line: str) -> "InvitationCard":
        """A mail program may have broken the line."""
        text = re.sub(r"\s", "", line)
        if not text.startswith(_PREFIX):
            raise InputError(f"an invitation begins with {_PREFIX}; this is something else, or from a later PriPro")
        try:
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(
                base64.urlsafe_b64decode(text.removeprefix(_PREFIX) + "=="), _MOST_INVITATION_BYTES
            )
            if unpacker.eof:
                return decode(data, cls)
        except (ValueError, zlib.error, PeerError):
            pass
        raise InputError("the invitation is cut short or mistyped; copy the whole line again")


def read_card(path: Path, kind: type[C]) -> C:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not the file that is needed here: {error}") from None


def card_bytes(card: Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(card)) + b"\n"
