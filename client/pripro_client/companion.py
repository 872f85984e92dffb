"""What `device run` does with or without a study: it takes in the inbox, re-plans each hour, and delivers nudges."""

import json
import logging
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pripro_client.home import Home
from pripro_client.planning.today import plan_today
from pripro_common.errors import InputError, PriProError

log = logging.getLogger(__name__)

INBOX = "inbox"
LOOK_SECONDS = 15
SETTLED_SECONDS = 10
"""A file that changed more lately may still be arriving."""
_SEEN = ".seen"


class Companion:
    def __init__(self, home: Home, notify: Sequence[str] = ()) -> None:
        """`notify` is a command, which gets a nudge's text as its last argument. By default it is the desktop's."""
        self._home, self._notify = home, list(notify or _desktop_notifier())
        self._inbox = home.path / INBOX
        self._planned: datetime | None = None

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self.step()
            except (PriProError, OSError) as error:
                log.warning("%s", error)
            except Exception:  # The next hour may go better.
                log.exception("could not plan")
            stop.wait(LOOK_SECONDS)

    def step(self) -> None:
        self._take_inbox()
        # Steps may come by any route at any time, and a nudge needs the last hour's, so look each quarter of an hour.
        now = self._home.owner().local(None)
        quarter = now.replace(minute=now.minute // 15 * 15, second=0, microsecond=0)
        if quarter != self._planned:
            self._planned = quarter
            self._plan()

    def _take_inbox(self) -> None:
        """Files stay where they are, for whatever keeps the folder in step. Each is read again only if it changes."""
        self._home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._inbox.mkdir(mode=0o700, exist_ok=True)
        seen = {}
        with suppress(OSError, ValueError):
            seen = json.loads((self._inbox / _SEEN).read_text())
        files = {
            path: path.stat() for path in self._inbox.iterdir() if path.is_file() and not path.name.startswith(".")
        }
        for path, status in sorted(files.items(), key=lambda each: each[1].st_mtime):
            version = [status.st_size, status.st_mtime_ns]
            if seen.get(path.name) != version and abs(time.time() - status.st_mtime) >= SETTLED_SECONDS:
                seen[path.name], self._planned = version, None
                # First, so that a file which brings the process down cannot do so at every start.
                (self._inbox / _SEEN).write_text(json.dumps(seen))
                try:
                    log.info("%s: %s", path.name, self._take(path))
                except InputError as error:
                    log.warning("%s was not imported: %s", path.name, error)

    def _take(self, path: Path) -> str:
        if path.suffix.lower() == ".ics":
            return f"{self._home.import_calendar(path):,} busy times"
        try:
            return " ".join(self._home.import_file(path).lines())
        except InputError as as_steps:
            from pripro_client.motion.recognition import recognise

            try:
                bouts = recognise(path, zone=self._home.owner().zone)
            except InputError as as_motion:
                raise InputError(f"as steps, {as_steps}; as an accelerometer recording, {as_motion}") from None
        return f"{self._home.record_bouts(bouts):,} new bouts of activity"

    def _plan(self) -> None:
        situation = self._home.situation()
        today = plan_today(situation)
        log.info("planned the day: %s", "paused" if today.paused else today.targets.status)
        shown_this_hour = any(
            (each.date(), each.hour) == (today.now.date(), today.now.hour) for each in situation.nudged
        )
        if today.nudge and not shown_this_hour and self._deliver(today.nudge.text):
            self._home.note_nudge(today.now)

    def _deliver(self, text: str) -> bool:
        if not self._notify:
            log.info("nudge: %s", text)
            return True
        try:  # With no shell, so the text stays text.
            subprocess.run([*self._notify, text], stdin=subprocess.DEVNULL, timeout=30, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            log.warning("could not deliver a nudge: %s", error)
            return False
        return True


def _desktop_notifier() -> list[str]:
    if sys.platform == "darwin":
        script = "on run given", 'display notification (item 1 of given) with title "PriPro"', "end run"
        return ["osascript", *(part for line in script for part in ("-e", line))]
    return ["notify-send", "--", "PriPro"] if shutil.which("notify-send") else []
