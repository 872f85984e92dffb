"""The Flower ClientApp."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from pripro_common.errors import PriProError
from pripro_common.flower import ClientApp, Context, Error, Message, content, payload

log = logging.getLogger(__name__)


class Answers(Protocol):
    def answer(self, announcement: bytes) -> bytes: ...


OpenDevice = Callable[[Context], AbstractContextManager[Answers]]
"""Finds the device that a Flower node stands for. It is all that differs between engines."""


def client_app(open_device: OpenDevice) -> ClientApp:
    app = ClientApp()

    @app.train()
    def train(message: Message, context: Context) -> Message:
        try:
            with open_device(context) as device:
                return Message(content(device.answer(payload(message))), reply_to=message)
        except PriProError as error:
            log.warning("declined a round: %s", error)
        except Exception:  # Flower would send the exception's text to the server.
            log.exception("could not answer a round")
        return Message(Error(code=0), reply_to=message)

    return app
