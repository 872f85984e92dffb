"""Real roles joined in memory, around a task that sends whatever vector its person holds."""

import subprocess
import sys

import numpy as np

from pripro_client.owner import Owner, parse
from pripro_common.crypto import masking
from pripro_common.person import Days, Person
from pripro_common.plan import Plan
from pripro_common.study import Study
from pripro_common.tasks.contract import Task, TaskSettings
from pripro_simulations.defences.protection import FULL
from pripro_simulations.federation import Federation


class Echo(Task):
    name, sends, publishes = "echo", "its vector", "the total"

    class Settings(TaskSettings, frozen=True):
        length: int = 8

    def first_model(self, earlier, rng):
        return {"mean": np.zeros(self.settings.length)}

    def vector(self, person, model, rng):
        return person.days.steps.ravel()[: self.size]

    def next_model(self, model, state, release):
        self.last_release = release
        return {"mean": release.mean}, state

    def predict(self, model, person, earlier):
        return model["mean"]


class Second(Echo):
    name = "second"
    after = ("echo",)


class Products(Echo):
    """Like Echo, but as a table whose rows are the first two numbers."""

    name, taste, iterative = "products", 2, False

    @property
    def size(self):
        return self.settings.length

    def first_model(self, earlier, rng):
        return {"mean": np.zeros((self.taste, self.size))}


REGISTRY = {"echo": Echo, "second": Second, "products": Products}


def holding(vector):
    padded = np.pad(np.asarray(vector, np.float32), (0, -len(vector) % 24)).reshape(-1, 24)
    return Person(days=Days.of_steps(np.arange(len(padded)).astype("datetime64[D]"), padded))


def echo_plan(length=8, rounds=3, minimum_cohort=3, task="echo", **study):
    tasks = {task: {"length": length, "rounds": rounds}}
    return Plan(Study(minimum_cohort=minimum_cohort, tasks=tasks, **study), REGISTRY)


class World:
    def __init__(self, vectors, plan=None, seed=None, protection=FULL):
        self.plan = plan or echo_plan(len(vectors[0]))
        self.federation = Federation(self.plan, seed, protection)
        self.devices = self.federation.enrol(map(holding, vectors))
        self.rsp, self.ppa = self.federation.rsp, self.federation.ppa
        self.rounds = list(self.rsp.rounds())

    def uploads(self, index=0):
        """Opens a round, and has every device answer it."""
        announcement = self.rsp.open(self.rounds[index])
        return [device.answer(announcement) for device in self.devices]

    def forged(self, integers, index=0):
        """Opens a round, in which each device uploads its row of `integers` as it is."""
        self.rsp.open(round := self.rounds[index])
        return [each.upload(round, np.array(row, np.int64)) for each, row in zip(self.devices, integers, strict=True)]

    def close(self, uploads):
        for upload in uploads:
            self.rsp.receive(upload)
        return self.rsp.close()

    def total(self):
        """The last release, as a sum in integer steps."""
        release = self.plan.stages["echo"].task.last_release
        return np.rint(release.mean * release.count * masking.CLIP).astype(int)


def pripro(*arguments, check=True, **settings):
    command = [sys.executable, "-m", "pripro", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **settings)
    assert not check or done.returncode == 0, done.stderr
    return done


def owner(**typed):
    return Owner.of(dict(parse(key, str(value)) for key, value in typed.items()))
