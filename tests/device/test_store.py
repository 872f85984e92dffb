import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from pripro_client import store
from pripro_client.home import Home
from pripro_common.errors import InputError
from pripro_simulations.populations.folder import load_population, save_population
from pripro_simulations.populations.synthetic import synthetic_population

# A store exactly as version 1 wrote it. It must open, whole, in every later release.
VERSION_1 = """
CREATE TABLE profile (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE hours (hour INTEGER PRIMARY KEY, steps REAL, wear_minutes REAL, sedentary_minutes REAL, calories REAL);
CREATE TABLE model_files (name TEXT PRIMARY KEY, data BLOB NOT NULL);
INSERT INTO profile VALUES ('age', '42.0'), ('waking_hours', '[390,1380]'), ('timezone', '"Europe/Berlin"');
INSERT INTO hours VALUES (474896, 1250, 60, NULL, NULL);
PRAGMA user_version = 1;
"""


@pytest.fixture
def home(tmp_path):
    with closing(sqlite3.connect(tmp_path / store.FILE)) as db:
        db.executescript(VERSION_1)
    return Home(tmp_path)


def assert_whole(home):
    days, owner = home.situation().person.days, home.owner()
    assert (str(days.dates[0]), days.steps[0, 8], days.wear_minutes[0, 8]) == ("2024-03-05", 1250, 60)
    assert np.count_nonzero(~np.isnan(days.steps)) == 1
    assert (owner.profile.age, str(owner.preferences.waking_hours)) == (42, "06:30-23:00")


def test_a_version_1_store_opens_whole(home):
    assert_whole(home)


def test_a_migration_runs_once_and_all_or_nothing(home, monkeypatch):
    released = list(store.MIGRATIONS)
    monkeypatch.setattr(store, "MIGRATIONS", [*released, "DELETE FROM hours; not SQL"])
    with pytest.raises(InputError, match="cannot use the store"):
        home.situation()

    monkeypatch.setattr(store, "MIGRATIONS", [*released, "CREATE TABLE later (x)"])
    assert_whole(home)
    assert_whole(home)

    monkeypatch.setattr(store, "MIGRATIONS", released)
    with pytest.raises(InputError, match="later PriPro"):
        home.situation()


def test_the_store_builds_the_same_person_as_the_simulator(tmp_path):
    save_population(synthetic_population(1, seed=3), tmp_path / "people")
    (expected,) = load_population(tmp_path / "people").people.values()
    header, row = (line.split(",") for line in (tmp_path / "people/profiles.csv").read_text().splitlines())
    home = Home(tmp_path / "home")

    home.set_profile({key: value for key, value in zip(header, row, strict=True) if key not in ("user", "synthetic")})
    home.import_file(next((tmp_path / "people").glob("steps.csv*")))

    found = home.situation().person
    assert found.profile == expected.profile
    for name in ("dates", "steps", "wear_minutes", "sedentary_minutes", "calories"):
        np.testing.assert_array_equal(getattr(found.days, name), getattr(expected.days, name))


def test_only_its_owner_can_read_it(tmp_path):
    previous = os.umask(0)
    Home(tmp_path / "new").set_profile({"age": "30"})
    os.umask(previous)
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "new", tmp_path / "new" / store.FILE)] == [0, 0]


def test_a_killed_write_leaves_the_store_as_it_was(home):
    killed = """
import os, pathlib, sys, numpy as np
from pripro_client import store
from pripro_common.person import Days
with store.opened(pathlib.Path(sys.argv[1]), writing=True) as opened:
    opened.add_days(Days.of_steps(np.arange(20_000).astype("datetime64[D]"), np.ones((20_000, 24))))
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", killed, home.path]).returncode == -9
    assert (home.path / store.FILE).stat().st_size > 1e6  # The write had reached the file.
    assert_whole(home)


@pytest.mark.parametrize("damaged", [False, True])
def test_forget_removes_the_data_from_the_file_and_leaves_the_ledger(home, damaged):
    path = home.path / store.FILE
    if damaged:
        path.write_bytes(b"junk" + path.read_bytes()[4:])
    (home.path / "ledger.sqlite").write_text("charges")
    os.link(path, same_blocks := home.path / "link")
    assert b"Europe/Berlin" in same_blocks.read_bytes()

    assert home.forget()

    assert not any(same_blocks.read_bytes())
    assert sorted(each.name for each in home.path.iterdir()) == ["ledger.sqlite", "link"]
    assert (len(home.situation().person.days), home.owner().values) == (0, {})
