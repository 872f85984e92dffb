"""The Flower ServerApp. It runs unchanged on any Grid."""

from collections.abc import Callable, Iterator
from typing import Protocol

from pripro_common.flower import Context, Grid, Message, ServerApp, content, payload
from pripro_common.messages import Round
from pripro_server.rounds import Outcome


class Rounds(Protocol):
    """What the app needs of an `Rsp`."""

    def rounds(self) -> Iterator[Round]: ...
    def open(self, round: Round) -> bytes: ...
    def receive(self, upload: bytes) -> None: ...
    def close(self) -> Outcome: ...


def server_app(rsp: Rounds, on_round: Callable[[Outcome], None]) -> ServerApp:
    app = ServerApp()

    @app.main()
    def run_season(grid: Grid, _context: Context) -> None:
        for round in rsp.rounds():
            announcement, group = content(rsp.open(round)), f"{round.task}/{round.number}"
            messages = [Message(announcement, node, "train", group_id=group) for node in grid.get_node_ids()]
            for reply in grid.send_and_receive(messages):
                if upload := payload(reply):
                    rsp.receive(upload)
            on_round(rsp.close())

    return app
