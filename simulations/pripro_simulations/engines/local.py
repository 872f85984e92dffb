"""The local engine: a Flower Grid over worker processes that keep their phones in memory."""

import gc
import itertools
import multiprocessing
import signal
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from pripro_client.app import client_app
from pripro_common.errors import PriProError
from pripro_common.flower import SERVER_NODE, BaseGrid, Message, ServerApp, node_context
from pripro_simulations.phone import Fleet

# Forking shares the loaded libraries and people, and is safe on Linux alone.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_FEWEST_PHONES_A_WORKER = 16
_REPLIES_A_SEND = 8
_FIRST_NODE = SERVER_NODE + 1


def run(server: ServerApp, fleet: Fleet) -> None:
    grid = LocalGrid()
    try:
        grid.start(fleet)
        server(grid, node_context())
    finally:
        grid.stop()


class LocalGrid(BaseGrid):
    def __init__(self) -> None:
        super().__init__()
        self._processes: list[Any] = []
        self._pipes: list[Connection] = []
        self._nodes = range(0)
        self._message_ids = map(str, itertools.count())
        self._awaited = 0
        self._arrived: dict[str, Message] = {}

    def start(self, fleet: Fleet) -> None:
        self._nodes = range(_FIRST_NODE, _FIRST_NODE + len(fleet.phones))
        workers = max(1, min(cpu_count(), len(fleet.phones) // _FEWEST_PHONES_A_WORKER))
        context: Any = multiprocessing.get_context(START_METHOD)
        for worker in range(workers):
            ours, theirs = context.Pipe()
            self._pipes.append(ours)
            part = Fleet(fleet.phones[worker::workers], fleet.plugins)
            process = context.Process(
                target=_work, args=(theirs, self._pipes, self._nodes[worker::workers], part), daemon=True
            )
            process.start()
            self._processes.append(process)
            theirs.close()

    def stop(self) -> None:
        for process in self._processes:
            process.kill()
            process.join()
        for pipe in self._pipes:
            pipe.close()

    def get_node_ids(self) -> Iterable[int]:
        return self._nodes

    def push_messages(self, messages: Iterable[Message]) -> Iterable[str]:
        while self._awaited:  # A worker that is stuck sending would never read.
            self._receive(timeout=None)
        batches, ids = defaultdict(list), []
        for message in messages:
            ids.append(next(self._message_ids))
            vars(message.metadata)["_message_id"] = ids[-1]  # As Flower's own grids do; there is no setter.
            batches[self._nodes.index(message.metadata.dst_node_id) % len(self._pipes)].append(message)
        for worker, batch in batches.items():
            with suppress(BrokenPipeError):  # Receiving reports it.
                self._pipes[worker].send(batch)
        self._awaited = len(ids)
        return ids

    def pull_messages(self, message_ids: Iterable[str]) -> Iterable[Message]:
        self._receive(timeout=0)
        return [self._arrived.pop(each) for each in message_ids if each in self._arrived]

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> Iterator[Message]:
        """Yields replies as they come, so that the server checks some while the phones work on others."""
        ids = set(self.push_messages(messages))
        while self._awaited and self._receive(timeout):
            for each in self._arrived.keys() & ids:
                yield self._arrived.pop(each)

    def _receive(self, timeout: float | None) -> bool:
        ready = cast(list[Connection], wait(self._pipes, timeout))
        for pipe in ready:
            try:
                replies: list[Message] = pipe.recv()
            except (EOFError, OSError):
                raise PriProError("a worker process died; the machine may have run out of memory") from None
            self._arrived |= {reply.metadata.reply_to_message_id: reply for reply in replies}
            self._awaited -= len(replies)
        return bool(ready)


def _work(pipe: Connection, parent_ends: list[Connection], nodes: range, fleet: Fleet) -> None:
    for end in parent_ends:
        end.close()  # Then the pipe ends, and this process with it, however the parent dies.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # Collecting would touch, and so copy, every page that is shared with the parent.
    threadpool_limits(1)
    phones, contexts = dict(zip(nodes, fleet.phones, strict=True)), {node: node_context(node) for node in nodes}
    app = client_app(lambda context: nullcontext(phones[context.node_id]))
    with suppress(EOFError, ConnectionError):
        while True:
            messages: list[Message] = pipe.recv()
            for start in range(0, len(messages), _REPLIES_A_SEND):
                batch = messages[start : start + _REPLIES_A_SEND]
                pipe.send([app(message, contexts[message.metadata.dst_node_id]) for message in batch])
