import os
import sys
from datetime import UTC, datetime, timedelta

import pytest

from pripro_client.companion import Companion
from pripro_client.home import Home
from support import pripro


@pytest.fixture
def home(tmp_path):
    """In a time zone where it is now midday."""
    home = Home(tmp_path / "home")
    home.set_profile({"timezone": f"Etc/GMT{datetime.now(UTC).hour - 12:+}", "waking_hours": "7-22"})
    (home.path / "inbox").mkdir()
    return home


def drop(home, name, text, age=60):
    (path := home.path / "inbox" / name).write_text(text)
    os.utime(path, (path.stat().st_mtime - age,) * 2)


def idle_morning(home):
    now = home.owner().local(None)
    return "\n".join(["hour,steps", *(f"{now - timedelta(hours=back):%Y-%m-%dT%H}:00,5" for back in (0, 1, 2))])


def test_the_inbox_is_taken_in_once_and_a_bad_or_unfinished_file_holds_nothing_up(home, caplog):
    drop(home, "bad.csv", "no steps here", age=90)
    drop(home, "steps.csv", "hour,steps\n2024-03-05T08:00,1200")
    drop(home, "arriving.csv", "hour,steps\n2024-03-06T08:00,12", age=0)

    Companion(home, ["true"]).step()

    assert (len(home.days()), home.days().steps[0, 8]) == (1, 1200)
    assert "bad.csv was not imported" in caplog.text
    home.forget()
    Companion(home, ["true"]).step()
    assert not len(home.days())


def test_a_nudge_reaches_the_owners_command_once_and_stays_text(home, tmp_path):
    (catalogue := tmp_path / "ours.csv").write_text("name,met,tags\n$(touch ran); stretch,2,indoor seated short_bout\n")
    home.set_catalogue(catalogue)
    drop(home, "steps.csv", idle_morning(home))
    notify = f'{sys.executable} -c \'import sys; print(sys.argv[1], file=open("nudges", "a"))\''

    for _ in range(2):
        pripro("device", "--home", home.path, "run", "--once", "--notify", notify, cwd=tmp_path)

    (nudge,) = (tmp_path / "nudges").read_text().splitlines()
    assert "$(touch ran); stretch" in nudge
    assert not (tmp_path / "ran").exists()
