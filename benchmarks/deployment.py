"""Runs a study with real processes on loopback, and sends them SIGKILL at random moments, restarting each.

Half of the kills go to devices, a quarter to the RSP and a quarter to the PPA. Closing a round takes a moment only, so
half of the servers' kills come just after a deadline. The first round waits for every device, and the rounds are
fitted to how fast this machine starts one. It needs Linux.

The last line is JSON, counted from both stores and the devices' ledgers, which are read at every kill, at every new
round and at the end:
  acknowledged_uploads_lost  a ledger says acknowledged, and the RSP's closed round lacks that pseudonym
  double_releases            rounds whose challenge, noise, answer or closed record changed, vanished or came twice
  double_charges             charges that changed, vanished or came twice
  device_rss_mb              the highest peak of any `device run`, with its children
The exit status is 1 unless every round is released, those counts are 0, and a device stays under 500 MB.
"""

import argparse
import json
import math
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import msgspec
import numpy as np
from processes import ENVIRONMENT, Process, Servers, pripro, wait_for

from pripro_client.home import Home
from pripro_client.study.enrolling import identity_for
from pripro_client.study.membership import Membership
from pripro_common.cards import PpaCard, card_bytes, read_card
from pripro_common.messages import Round, decode
from pripro_common.model_folder import Published
from pripro_common.study import DAY_SECONDS
from pripro_common.tasks.registry import known_tasks
from pripro_ppa import releases
from pripro_server.seasons import RELEASED
from pripro_simulations.federation import Federation
from pripro_simulations.populations.folder import load_population, save_population
from pripro_simulations.populations.population import Population
from pripro_simulations.populations.synthetic import synthetic_population

MOST_DEVICE_MB = 500
KILLS_A_ROUND = 20
TEST_PEOPLE, SIMULATIONS = 300, 5
DISK_BYTES = 32 * 2**20
SEASON = 1


class Unchanging:
    """Records that are written once, and stay."""

    def __init__(self):
        self._first, self.broken = {}, set()

    def see(self, records):
        """All that there are now, as pairs of a round and a value."""
        records = [(_turn(round), value) for round, value in records]
        counts = Counter(turn for turn, _ in records)
        self.broken |= {turn for turn, value in records if self._first.setdefault(turn, value) != value}
        self.broken |= {turn for turn in self._first if counts[turn] != 1}


class Audit:
    def __init__(self, servers, homes):
        self._servers, self._ledgers = servers, [Home(home).ledger() for home in homes]
        self._ppa = {kind: Unchanging() for kind in (releases.OPENED, releases.RELEASED)}
        self._closed, self._charges = Unchanging(), [Unchanging() for _ in homes]
        self._doses, self._reopened = {}, set()

    def read(self):
        closed, opened = self._servers.journal.closed_rounds(), self._servers.journal.open_round()
        self._closed.see((each.round, each) for each in closed)
        if opened and (
            self._doses.setdefault(opened.round, opened.dose_seed) != opened.dose_seed
            or any(each.round == opened.round for each in closed)
        ):
            self._reopened.add(_turn(opened.round))
        for kind, seen in self._ppa.items():
            seen.see((decode(key, Round), value) for key, value in self._servers.ppa_folder.records.items(kind).items())
        for ledger, seen in zip(self._ledgers, self._charges, strict=True):
            seen.see((each.round, (each.cost, each.time, each.size)) for each in ledger.charges())

    def counts(self):
        self.read()
        closed = {each.round: each for each in self._servers.journal.closed_rounds()}
        answered = {decode(key, Round) for key in self._servers.ppa_folder.records.items(releases.RELEASED)}
        kept = [
            each.round in closed and _pseudonym(ledger) in closed[each.round].uploaded
            for ledger in self._ledgers
            for each in ledger.charges()
            if each.acknowledged
        ]
        twice = self._reopened.union(self._closed.broken, *(each.broken for each in self._ppa.values()))
        return {
            "rounds_planned": len(list(self._servers.plan.rounds(SEASON))),
            "rounds_released": sum(each.result == RELEASED and each.round in answered for each in closed.values()),
            "acknowledged_uploads": len(kept),
            "acknowledged_uploads_lost": kept.count(False),
            "double_releases": len(twice),
            "double_charges": sum(len(each.broken) for each in self._charges),
        }

    def close(self):
        for ledger in self._ledgers:
            ledger.close()


class Mishaps:
    """What goes wrong in each round, and when."""

    def __init__(self, servers, devices, audit, rng):
        self._servers, self._devices, self._audit, self._rng = servers, devices, audit, rng
        self._rounds, self._seconds = list(servers.plan.rounds(SEASON)), servers.plan.round_seconds
        self._after_opening, self._after_deadline = ({round: [] for round in self._rounds} for _ in range(2))
        self.killed, self.while_closing = Counter(), 0

    def plan_kills(self, count):
        turns = cycle([("rsp", True), ("device", False), ("ppa", False), ("device", False), ("ppa", True),
                       ("rsp", False), ("device", False), ("device", False)])  # fmt: skip
        for role, at_closing in islice(turns, count):
            round = self._rng.choice(self._rounds)
            if at_closing:
                self._after_deadline[round].append((self._rng.expovariate(20), partial(self._kill, role)))
            else:  # Early moments are likelier, since that is when devices train and upload.
                self._after_opening[round].append((self._seconds * self._rng.random() ** 2, partial(self._kill, role)))

    def plan_full_disk(self, role, disk, task):
        """It fills as the task's last round opens, and is freed after the deadline. The server restarts meanwhile."""
        filler, round = disk / "filler", [each for each in self._rounds if each.task == task][-1]
        self._after_opening[round] += [
            (0, partial(_fill, filler)),
            (0.1 * self._seconds, partial(self._kill, role)),
            (1.8 * self._seconds, filler.unlink),
        ]

    def run(self):
        """Until the last round has closed and every mishap has happened."""
        journal, due = self._servers.journal, []
        actions = sum(map(len, (*self._after_opening.values(), *self._after_deadline.values())))
        limit = time.time() + 2 * self._seconds * (len(self._rounds) + actions) + 60
        limit += max(self._rounds[0].opens - time.time(), 0)
        while (due or len(journal.closed_rounds()) < len(self._rounds)) and time.time() < limit:
            opened, now = journal.open_round(), time.time()
            if opened and opened.round in self._after_opening:
                print(f"round {opened.round.number} of {opened.round.task}", flush=True)
                due += [(now + delay, action) for delay, action in self._after_opening.pop(opened.round)]
                self._audit.read()
            if opened and now > opened.deadline - 0.5:
                due += [(opened.deadline + delay, act) for delay, act in self._after_deadline.pop(opened.round, [])]
            due.sort(key=lambda each: each[0])
            while due and due[0][0] <= time.time():
                due.pop(0)[1]()
            for process in (self._servers.rsp, self._servers.ppa, *self._devices):
                process.check()
                process.peak_mb()
            time.sleep(min(0.1, max(due[0][0] - time.time(), 0)) if due else 0.1)

    def _kill(self, role):
        victim = self._rng.choice(self._devices) if role == "device" else getattr(self._servers, role)
        victim.kill()
        self.killed[role] += 1
        opened = self._servers.journal.open_round()
        self.while_closing += bool(role != "device" and opened and opened.closing)
        self._audit.read()
        victim.start()


def _turn(round):
    return round.season, round.task, round.number


def _pseudonym(ledger):
    return identity_for(SEASON, Membership.of(ledger).card.invitation, ledger, link=None).credential.pseudonym


def _fill(filler):
    with suppress(OSError):
        filler.write_bytes(bytes(DISK_BYTES))
    if os.statvfs(filler).f_bavail:
        raise SystemExit(f"{filler.parent} did not fill")


def give_data(home, person):
    folder = home.with_suffix(".person")
    save_population(Population({"owner": person}, "one person", synthetic=False), folder)
    profile = [f"{key}={value}" for key, value in msgspec.structs.asdict(person.profile).items() if value is not None]
    if profile:
        pripro("device", "--home", home, "profile", *profile)
    pripro("device", "--home", home, "import", next(folder.glob("steps.csv*")))


def fitted_study(devices, kills, epsilon):
    """Two sums of many numbers, one of few, and an encrypted table."""
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import pripro_client.study.runner"], env=ENVIRONMENT, check=True)
    start_up = time.perf_counter() - began
    # In the round after `groups`, every device first spends seconds on installing that model.
    round_seconds = max(12, math.ceil(max(2.5, 1.5 * start_up) * devices))
    return {
        "epsilon": epsilon,
        "participants": devices,
        "minimum_cohort": max(2, devices // 3),
        "warm_up_days": round_seconds / DAY_SECONDS,
        "round_hours": round_seconds / 3600,
        "tasks": {"groups": {}, "goal": {"rounds": max(3, kills // KILLS_A_ROUND)}, "cube": {}, "outcomes": {}},
    }


@contextmanager
def rsp_without_ppa(servers, scratch):
    """It shows the study but can open no round, so none passes however long the devices take to join."""
    card, path = read_card(servers.ppa_folder.folder.path / "card.json", PpaCard), scratch / "no-ppa.json"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nobody = msgspec.structs.replace(card.ppa, address=f"127.0.0.1:{deaf.getsockname()[1]}")
        path.write_bytes(card_bytes(msgspec.structs.replace(card, ppa=nobody)))
        with Process(
            scratch / "joining.log", "rsp", "serve", "--dir", servers.rsp_folder.folder.path, "--ppa", path
        ) as rsp:
            rsp.wait_for_log("is serving")
            yield


def join(servers, homes, pool):
    def join_one(home, invitation):
        pripro("device", "--home", home, "join", "--yes", "--max-epsilon", servers.plan.study.epsilon, invitation)

    cohort = servers.plan.study.minimum_cohort
    invitations = servers.invite(len(homes) + cohort)
    servers.ppa.wait_for_log("is serving")
    list(pool.map(join_one, homes, invitations))
    # A batch that closed among the joins leaves the last too few to be enrolled. Others join, and never run.
    if waiting := servers.ppa_folder.registrar().counts()["waiting"]:
        spares = [homes[0].with_name(f"spare-{number}") for number in range(cohort - waiting)]
        list(pool.map(join_one, spares, invitations[len(homes) :]))


def goal_scores(servers, people, test, scratch):
    """Brier scores. Each simulation has other noise, so they show how far apart two honest runs fall."""
    pripro("rsp", "export", "--dir", servers.rsp_folder.folder.path, "--out", scratch / "results")
    task = servers.plan.stages["goal"].task

    def brier(models):
        return round(task.score(models["goal"], test, models)["brier"], 5)

    federations = (Federation(servers.plan, seed) for seed in range(SIMULATIONS))
    return {
        "epsilon": servers.plan.study.epsilon,
        "test_people": len(test),
        "first_model": brier({"goal": task.publishable(task.first_model({}, np.random.default_rng(0)))}),
        "deployed": brier(Published.load(scratch / "results" / "model", known_tasks()).models),
        "simulated": sorted(brier(each.run(each.enrol(people)).models) for each in federations),
    }


def deploy(given, people, scratch, stack):
    homes = [scratch / f"device-{number}" for number in range(given.devices)]
    pool = stack.enter_context(ThreadPoolExecutor(4))
    list(pool.map(give_data, homes, people))
    for disk in (scratch / "rsp", scratch / "ppa") if given.full_disk else ():
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
    servers = Servers(scratch, fitted_study(given.devices, given.kills, given.epsilon))
    with ExitStack() as running:
        running.enter_context(servers.ppa)
        with rsp_without_ppa(servers, scratch):
            join(servers, homes, pool)
        devices = [
            running.enter_context(Process(home.with_suffix(".log"), "device", "--home", home, "run")) for home in homes
        ]
        for device in devices:
            device.wait_for_log("is not available", 20 * given.devices)
        registrar = servers.ppa_folder.registrar()
        wait_for(lambda: not registrar.counts()["waiting"], 60 + servers.plan.round_seconds, "the enrolment batch")
        running.enter_context(servers.rsp)
        audit = stack.enter_context(closing(Audit(servers, homes)))
        mishaps = Mishaps(servers, devices, audit, random.Random(given.seed))
        mishaps.plan_kills(given.kills)
        if given.full_disk:
            mishaps.plan_full_disk("rsp", scratch / "rsp", "goal")
            mishaps.plan_full_disk("ppa", scratch / "ppa", "cube")
        mishaps.run()
        time.sleep(servers.plan.round_seconds / 3)  # Installing the last models counts towards a device's peak.
    return servers, audit.counts() | {
        "kills": mishaps.killed.total(),
        "device_rss_mb": max(each.peak_mb() for each in devices),
        "killed": mishaps.killed,
        "kills_while_closing": mishaps.while_closing,
        "counted": [each.counted for each in servers.journal.closed_rounds()],
        "round_s": round(servers.plan.round_seconds),
        "full_disk_waits": {
            each.log.stem: each.log.read_text().count("disk is full") for each in (servers.rsp, servers.ppa)
        },
    }


def enter_mount_namespace():
    """Runs this script again, where no other process can see what it mounts."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    with tempfile.TemporaryDirectory() as folder:
        tried = subprocess.run([*unshare, "mount", "-t", "tmpfs", "tmpfs", folder], capture_output=True, text=True)
    if tried.returncode:
        raise SystemExit(f"--full-disk needs to mount a tmpfs, which is not permitted here: {tried.stderr.strip()}")
    outer = {"PRIPRO_OUTER_MOUNTS": str(Path("/proc/self/ns/mnt").readlink())}
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], os.environ | outer)


def in_own_mount_namespace():
    ours = str(Path("/proc/self/ns/mnt").readlink())
    return os.environ.get("PRIPRO_OUTER_MOUNTS", ours) != ours


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--devices", type=int, default=10)
    parser.add_argument("--kills", type=int, default=6)
    parser.add_argument("--seed", type=int, help="for the kills' moments and victims")
    parser.add_argument("--full-disk", action="store_true", help="fill each server's tmpfs for a while; two more kills")
    parser.add_argument("--data", type=Path, metavar="POP", help="real people; also compares with simulations")
    parser.add_argument("--epsilon", type=float, default=4.0, help="ten devices learn little unless it is far above 4")
    given = parser.parse_args()
    if not (3 <= given.devices <= 100 and 0 <= given.kills <= 1000):
        parser.error("--devices must be from 3 to 100, and --kills from 0 to 1,000")
    if given.full_disk and not in_own_mount_namespace():
        enter_mount_namespace()
    everyone = load_population(given.data) if given.data else synthetic_population(given.devices, seed=0)
    shuffled = list(everyone.people.values())
    random.Random(0).shuffle(shuffled)
    walkers = [each for each in shuffled if each.has("steps")]
    people, test = walkers[: given.devices], walkers[given.devices :][:TEST_PEOPLE]
    if given.data and not test:
        parser.error(f"{given.data} has too few people with steps; lower --devices")
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        servers, found = deploy(given, people, Path(folder), stack)
        well = (
            found["rounds_released"] == found["rounds_planned"]
            and not any(found[name] for name in ("acknowledged_uploads_lost", "double_releases", "double_charges"))
            and found["kills"] >= given.kills
            and 0 < found["device_rss_mb"] < MOST_DEVICE_MB
        )
        found |= {"seconds": round(time.perf_counter() - began), "population": everyone.source}
        if not well:
            print(servers.rsp.log.read_text(), servers.ppa.tail(), sep="\n", file=sys.stderr)
        elif given.data:
            found["goal_brier"] = goal_scores(servers, people, test, Path(folder))
    print(json.dumps(found | {"synthetic": everyone.synthetic}))
    sys.exit(not well)


if __name__ == "__main__":
    main()
