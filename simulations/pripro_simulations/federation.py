"""Joins a real PPA, a real RSP and real devices, and runs a season."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from threadpoolctl import threadpool_limits

from pripro_client.app import Answers
from pripro_client.device import Device
from pripro_client.identity import Applicant
from pripro_client.ledger import MemoryLedger
from pripro_common.arrays import Model
from pripro_common.errors import InputError
from pripro_common.messages import SeasonKey, decode, encode
from pripro_common.person import Person
from pripro_common.plan import Plan
from pripro_ppa.enrolment import Registrar
from pripro_ppa.keys import Keys
from pripro_ppa.releases import Ppa
from pripro_server.app import server_app
from pripro_server.rounds import Outcome, Rsp
from pripro_simulations import seeds
from pripro_simulations.defences.devices import AlteredDevice
from pripro_simulations.defences.protection import FULL, Protection
from pripro_simulations.defences.roles import AlteredRsp, NoiselessPpa, PlaintextRsp
from pripro_simulations.engines import local, ray
from pripro_simulations.phone import Fleet, Phone
from pripro_simulations.plugins import Plugin
from pripro_simulations.recording import DEVICES, ENROLMENT, Meter, Views, WatchedPpa, WatchedRsp

SEASON = 1


@dataclass
class Record:
    """What happened in a season."""

    outcomes: list[Outcome] = field(default_factory=list)
    meter: Meter = field(default_factory=Meter)
    views: Views = field(default_factory=Views)
    sybils: int = 0
    """Phones beyond those that enrolled."""

    def of(self, task: str) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.round.task == task]

    @property
    def models(self) -> dict[str, Model]:
        """The last model that each task published."""
        return {outcome.round.task: outcome.model for outcome in self.outcomes if outcome.model is not None}


class Federation:
    def __init__(self, plan: Plan, seed: int | None = None, protection: Protection = FULL) -> None:
        self.plan, self.seed, self.protection, self.record = plan, seed, protection, Record()
        keys = Keys()
        self.registrar = Registrar(plan.study, keys, SEASON)
        self.ppa = (Ppa if protection.has("noise") else NoiselessPpa)(
            plan, keys, SEASON, seeds.random_bytes(seed, "ppa")
        )
        season_key = decode(self.registrar.season_key().body, SeasonKey)
        parts = plan, season_key, WatchedPpa(self.ppa, self.record.meter), seeds.random_bytes(seed, "rsp")
        altered = PlaintextRsp if protection.rival else AlteredRsp
        self.rsp = Rsp(*parts) if protection == FULL else altered(*parts, protection)

    def enrol(self, people: Iterable[Person], applying: type[Applicant] = Applicant) -> list[Device]:
        """One batch, in which each person is invited and gets a pseudonym."""
        meter, study = self.record.meter, self.plan.study
        with meter.stage(ENROLMENT):
            season_key = self.registrar.season_key()
            invited = [(person, self.registrar.invite()) for person in people]
            applicants = [applying(invitation, season_key) for _, invitation in invited]
            signatures = [self.registrar.enrol(applicant.request).blind_signature for applicant in applicants]
            if not self.registrar.close_batch():
                raise InputError(f"{len(invited)} people are too few for an enrolment batch of {study.minimum_cohort}")
            devices = []
            for (person, invitation), applicant, signature in zip(invited, applicants, signatures, strict=True):
                rng = seeds.generator(self.seed, f"device {len(self.record.views.enrolled)}")
                ledger = MemoryLedger(study.epsilon, study.delta)
                device = Device(person, self.plan, invitation, applicant.finish(signature), ledger, rng)
                devices.append(AlteredDevice.of(device, plaintext=True) if self.protection.rival else device)
                meter.bytes[ENROLMENT] += len(encode((season_key, applicant.request, signature)))
                self.record.views.enrolled.add(device.identity.credential.pseudonym)
        return devices

    def run(
        self,
        devices: Iterable[Answers],
        *,
        engine: str = "local",
        availability: float = 1.0,
        plugins: tuple[Plugin, ...] = (),
        on_round: Callable[[Outcome], None] = lambda _: None,
    ) -> Record:
        def note(outcome: Outcome) -> None:
            self.record.outcomes.append(outcome)
            on_round(outcome)

        phones = [Phone(each, availability, seeds.generator(self.seed, f"luck {n}")) for n, each in enumerate(devices)]
        self.record.sybils = len(phones) - len(self.record.views.enrolled)
        server = server_app(WatchedRsp(self.rsp, self.record.meter, self.record.views), note)
        # The workers have the cores; idle BLAS threads would spin on them.
        with self.record.meter.stage(DEVICES), threadpool_limits(1):
            (ray if engine == "ray" else local).run(server, Fleet(phones, plugins))
        return self.record
