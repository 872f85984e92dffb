"""What the long-running commands share: logs, metrics and a clean stop."""

import logging
import signal
import threading

from pripro_common.errors import InputError


def until_stopped(metrics: str | None = None) -> threading.Event:
    """The event is set by Ctrl-C or SIGTERM."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    for package in ("pripro_client", "pripro_server", "pripro_ppa", "pripro_protos"):
        logging.getLogger(package).setLevel(logging.INFO)
    if metrics:
        from prometheus_client import start_http_server

        host, _, port = metrics.rpartition(":")
        try:
            start_http_server(int(port), host.strip("[]") or "127.0.0.1")
        except (ValueError, OSError, OverflowError) as error:
            raise InputError(f"cannot serve metrics on {metrics}: {error}") from None
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread, because this one may hold the event's lock when the signal comes.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
