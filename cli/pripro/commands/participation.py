"""The device's commands for a study. They are apart so that `today` never loads gRPC or Flower."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from json import dumps
from pathlib import Path

from pripro import running
from pripro.views.text import paragraphs
from pripro_client.home import Home
from pripro_client.ledger import DiskLedger, LedgerFile
from pripro_client.study.checkup import findings
from pripro_client.study.enrolling import identity_for, proposal
from pripro_client.study.link import Link
from pripro_client.study.membership import MOST_DELTA, MOST_EPSILON, Membership
from pripro_common import accounting
from pripro_common.describe import describe
from pripro_common.errors import PriProError
from pripro_common.study import SEASON_SECONDS


def join(invitation: str, max_epsilon: float = MOST_EPSILON, yes: bool = False, home: Path | None = None) -> None:
    with _opened(home) as (_, file):
        membership, plan = proposal(invitation, max_epsilon, file)
        card = membership.card
        servers = f"This device will contact only the RSP at {card.rsp.address} and the PPA at {card.ppa.address}."
        leaving = (
            "Both can see its network address. `pripro device privacy` lists every upload. `pause` and `leave` stop "
            "them at once; what was already sent stays in the published totals. `forget` erases your data here."
        )
        print(paragraphs(*([each] for each in (*describe(plan), f"{servers} {leaving}"))), end="\n\n")
        answer = "yes" if yes else ""
        with suppress(EOFError):
            answer = answer or input("Do you agree to take part? [y/N] ")
        if answer.strip().lower() not in ("y", "yes"):
            raise PriProError("you did not join, and nothing was sent; answer yes, or give --yes")
        with closing(Link(card)) as link:
            identity_for(plan.season_at(time.time()), card.invitation, file, link)
        membership.save(file)
    print("You have joined. Keep `pripro device run` going to take part.")


def run(once: bool = False, home: Path | None = None) -> None:
    from pripro_client.study.runner import Runner

    stop = running.until_stopped()
    with _opened(home) as (device, file):
        runner = Runner(device, file)
        runner.step() if once else runner.run(stop)


def privacy(json: bool = False, home: Path | None = None) -> None:
    with _opened(home) as (_, file):
        membership, charges = Membership.of(file), file.charges()
        most = membership.most_epsilon if membership else MOST_EPSILON
        ledger, since = DiskLedger(file, most, MOST_DELTA), time.time() - SEASON_SECONDS
        recent, ever = ledger.spent(since), ledger.spent()
    left = 1 - sum(each.cost for each in charges if each.round.opens >= since) / accounting.allowance(most, MOST_DELTA)
    uploads = [
        {
            "time": datetime.fromtimestamp(each.time).isoformat(timespec="seconds"),
            "season": each.round.season,
            "task": each.round.task,
            "round": each.round.number,
            "bytes": each.size,
            "acknowledged": each.acknowledged,
        }
        for each in charges
    ]
    study, state = (membership.study.name, membership.state) if membership else (None, None)
    if json:
        budget = {"max_epsilon": most, "epsilon_13_weeks": recent, "epsilon_ever": ever, "share_left": max(left, 0)}
        print(dumps({"study": study, "state": state, **budget, "uploads": uploads}, indent=2))
        return
    print(paragraphs([f'Study: "{study}", {state}.' if membership else "This device is in no study."]))
    for each in uploads:
        line = "  {time}  season {season}, {task} round {round}: {bytes:,} masked bytes".format_map(each)
        print(line + ("" if each["acknowledged"] else ", not confirmed"))
    print(f"Last 13 weeks: ε = {recent:.2f} of {most:g}, {max(left, 0):.0%} of the budget left. Ever: ε = {ever:.2f}.")


def doctor(home: Path | None = None) -> None:
    with _opened(home) as (device, file):
        found = list(findings(device, file))
    print(*(f"{'ok     ' if each.well else 'PROBLEM'} {each.text}" for each in found), sep="\n")
    sys.stdout.flush()
    if problems := sum(not each.well for each in found):
        raise PriProError(f"{problems} of {len(found)} checks found a problem")


def pause(resume: bool = False, home: Path | None = None) -> None:
    with _opened(home) as (_, file):
        Membership.current(file).becoming("taking part" if resume else "paused", file)
    print("Taking part again." if resume else "Paused: no server is contacted until `pripro device pause --resume`.")


def leave(home: Path | None = None) -> None:
    with _opened(home) as (_, file):
        Membership.current(file).becoming("left", file)
    print("You have left, and nothing more will be sent. Your data, models and ledger stay on this device.")


@contextmanager
def _opened(home: Path | None) -> Iterator[tuple[Home, LedgerFile]]:
    device = Home() if home is None else Home(home.expanduser())
    with closing(device.ledger()) as file:
        yield device, file
