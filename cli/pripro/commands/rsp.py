from json import dumps
from pathlib import Path

from pripro import running
from pripro.commands import servers
from pripro_common.server_folder import CARD, ServerFolder
from pripro_common.study_file import read_study
from pripro_common.tasks.outcomes import Outcomes
from pripro_common.tasks.registry import known_tasks
from pripro_server.operating import RspFolder
from pripro_simulations import output

FOLDER = Path("pripro-rsp")


def init(
    study: Path, address: str = "127.0.0.1:7401", dir: Path = FOLDER, database: str | None = None, **own: Path
) -> None:
    known = known_tasks()
    read = read_study(study, known, tasks={name: {} for name in known})
    rsp = RspFolder.create(dir, read, address, database, servers.own_certificate(**own))
    print(f"The RSP is set up in {dir}. Season 1 begins at {rsp.plan.study.start}.")
    print(f"Give {dir / CARD} to the PPA's operator.")


def serve(dir: Path = FOLDER, ppa: Path | None = None, listen: str | None = None, metrics: str | None = None) -> None:
    stop, rsp = running.until_stopped(metrics), RspFolder(dir)
    if ppa:
        rsp.pair(ppa)
    rsp.serve(stop, listen)


def status(dir: Path = FOLDER, json: bool = False) -> None:
    found = RspFolder(dir).status()
    if json:
        print(dumps(found, indent=2))
        return
    print(
        f"{found['study']}, season {found['season']}: {len(found['closed'])} of {found['rounds_planned']} rounds closed"
    )
    for each in found["closed"]:
        dropped = "".join(f"; {count} dropped: {why}" for why, count in each["dropped"].items())
        print(f"  {each['task']} {each['round']}: {each['result']}, {each['counted']} counted{dropped}")
    if found["open"]:
        print("Open: {task} {round}, with {uploads} uploads, until {deadline}".format_map(found["open"]))
    if found["next"]:
        print("Next: {task} {round}, from {opens}".format_map(found["next"]))
    print(f"The certificate lasts until {found['certificate_expires']}")


def export(dir: Path = FOLDER, out: Path = Path("results"), season: int | None = None) -> None:
    import pandas as pd

    published = RspFolder(dir).published(season)
    with output.replacing(out, ("model", "outcomes.csv")) as folder:
        published.save(folder / "model")
        if isinstance(task := published.tasks.get(Outcomes.name), Outcomes):
            output.write_table(folder / "outcomes.csv", pd.DataFrame(task.table(published.models[task.name])))
    print(f"Wrote {', '.join(published.models)} to {out}")


def renew(dir: Path = FOLDER, **own: Path) -> None:
    servers.renew(ServerFolder(dir, "rsp"), servers.own_certificate(**own))
