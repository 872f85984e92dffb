"""Linking: the PPA tries to tell which invitation each pseudonym of a batch came from."""

import os
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from pripro_client.identity import Applicant
from pripro_common import messages
from pripro_common.crypto import blind_rsa
from pripro_common.messages import Enrolment, Invitation, SeasonKey, Signed, Upload, decode
from pripro_simulations.curious.contract import Experiment, Findings, Lab, numbers_of
from pripro_simulations.curious.matching import Enrolled, Uploaded, match
from pripro_simulations.curious.views import PPA, overhear
from pripro_simulations.federation import Record
from pripro_simulations.report.blocks import Block, Plot, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CHANCE = "chance"
UNBLINDED, ONE_FACTOR = "plain signatures (no privacy)", "one blinding factor for all (no privacy)"


class Unblinded(Applicant):
    """Has its pseudonym signed in the open, like an ordinary certificate. No privacy."""

    factor = 1

    def __init__(self, invitation: Invitation, signed_season_key: Signed) -> None:
        super().__init__(invitation, signed_season_key)
        salt = os.urandom(self._blinded.salt_bytes)
        self._blinded = blind_rsa._blind(self._season_key.public_key, self._blinded.message, salt, self.factor)
        self.request = Enrolment(invitation.token, self.request.season, self._blinded.request)


class OneFactor(Unblinded):
    """Blinds as a phone with a broken generator would. The matcher is not told the factor. No privacy."""

    factor = int.from_bytes(os.urandom(blind_rsa.KEY_BITS // 8)) >> 2


class Links(NamedTuple):
    linked: int
    pseudonyms: int
    rate: float
    low: float
    high: float
    """The 95% interval of the rate (Clopper-Pearson)."""


def link(lab: Lab, applying: type[Applicant], shuffled: bool = True) -> tuple[Record, Links]:
    from scipy.stats import binomtest

    federation = lab.federation()
    enrolled: list[Enrolled] = []
    uploads: dict[bytes, Uploaded] = {}

    def received(_: None, content: bytes) -> None:
        credential = decode(decode(content, Signed).body, Upload).credential
        uploads.setdefault(credential.pseudonym, Uploaded(credential, content))

    def signed(answer: messages.Enrolled, request: messages.Enrolment) -> None:
        enrolled.append(Enrolled(request.token, request.blinded, answer.blind_signature))

    overhear(federation.registrar, "enrol", signed)
    overhear(federation.rsp, "receive", received)
    devices = federation.enrol(lab.scenario.phones.people.values(), applying)
    # Left alone, the simulator would call on the phones in the order in which they enrolled.
    order = lab.generator("order").permutation(len(devices)).tolist() if shuffled else range(len(devices))
    phones = [devices[number] for number in order]
    record = lab.run(federation, phones)
    # The order of sending, which the engine's workers would only blur.
    sent = [uploads[pseudonym] for pseudonym in numbers_of(phones) if pseudonym in uploads]

    modulus = int.from_bytes(decode(federation.registrar.season_key().body, SeasonKey).modulus)
    guesses = match(enrolled, sent, modulus)
    tokens = {device.identity.credential.pseudonym: device.invitation.token for device in devices}
    linked = sum(
        tokens[each.credential.pseudonym] == enrolled[at].token for each, at in zip(sent, guesses, strict=True)
    )
    low, high = binomtest(linked, len(uploads)).proportion_ci()
    return record, Links(linked, len(uploads), linked / len(uploads), float(low), float(high))


def conduct(lab: Lab) -> Findings:
    record, private = link(lab, Applicant)
    links = {PPA: private, UNBLINDED: link(lab, Unblinded)[1], ONE_FACTOR: link(lab, OneFactor)[1]}
    batch = len(lab.scenario.phones)
    blocks: list[Block] = [
        f"One batch of {batch:,} people enrols. The PPA keeps every invitation, request and signature, and is also "
        "given each pseudonym's first upload, whole and in the order of sending. It looks for bytes of an enrolment "
        "in an upload, and for blinding factors that are short or repeated. Where it finds neither, it goes by order.",
        Table(
            ["Attacker", "Linked", "Of", "Rate", "95% interval"],
            [
                *((name, *each[:2], f"{each.rate:.2%}", _interval(each)) for name, each in links.items()),
                (CHANCE, "", "", f"{1 / batch:.2%}", ""),
            ],
        ),
        _plot(links, 1 / batch),
        "Phones upload in a random order here. Timing and network addresses are outside the threat model: phones "
        "that upload in the order in which they enrolled can be linked by that alone.",
    ]
    conditions = {name: each._asdict() for name, each in links.items()} | {CHANCE: {"rate": 1 / batch}}
    table = pd.DataFrame([{"condition": name} | each for name, each in conditions.items()]).convert_dtypes()
    lines = [
        f"{name}: {each.linked:,} of {each.pseudonyms:,} linked (95% interval {_interval(each)})"
        for name, each in links.items()
    ]
    figures = {"batch": batch, "conditions": conditions}
    return Findings(record, figures, blocks, table, [*lines, f"{CHANCE}: {1 / batch:.2%}"])


def _interval(links: Links) -> str:
    return f"{links.low:.2%} to {links.high:.2%}"


def _plot(links: dict[str, Links], chance: float) -> Plot:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for name, each in links.items():
            spread = [[each.rate - each.low], [each.high - each.rate]]
            axes.errorbar([each.rate], [name], xerr=spread, fmt="o", capsize=4, color="C0" if name == PPA else "C3")
        axes.axvline(chance, color="0.5", linestyle=":", label=CHANCE)
        axes.set_xscale("symlog", linthresh=0.01)
        axes.set_xticks([0, 0.01, 0.1, 1], ["0", "1%", "10%", "100%"])
        axes.set(xlabel="pseudonyms linked", xlim=(-0.001, 1.3), ylim=(len(links) - 0.5, -0.5))
        axes.legend(loc="upper right")

    return Plot("Pseudonyms that were matched to their invitation, with 95% intervals.", draw, True, 2.2)


LINKING = Experiment(
    "linking",
    "a curious PPA matches pseudonyms to invitations",
    conduct,
    runs=3,
    most_phones=2000,
    defaults={"tasks": ("groups",)},
)
