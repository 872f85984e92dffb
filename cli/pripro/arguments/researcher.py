"""simulate, attack, evaluate, population and study."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pripro.arguments import command


def add(commands: Any) -> None:
    simulate = command(commands, "simulate", "Run a private federation of simulated phones.")
    _simulation_options(simulate)
    simulate.add_argument("--calendar", action="store_true", help="let data arrive day by day, as in a deployment")
    simulate.add_argument("--churn", type=float, metavar="F", help="with it, the share who join late; as many leave")

    attack = command(commands, "attack", "Attack a simulated federation, beside its clean and undefended twins.")
    _attack_options(attack)
    _simulation_options(attack)

    evaluate = command(commands, "evaluate", "Write a model's answers for a population as CSV.")
    evaluate.add_argument("what", choices=["goal", "sedentary", "ranking"])
    evaluate.add_argument("--model", type=Path, required=True, metavar="DIR", help="a run's model folder")
    evaluate.add_argument("--data", type=Path, required=True, metavar="POP", help="a population folder")
    evaluate.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    _goal_option(evaluate)

    population = command(commands, "population", "Turn consenting participants' exports into a folder for --data.")
    add_option = population.add_argument
    add_option("exports", type=Path, metavar="EXPORTS", help="a folder with one export a person, or a Fitabase file")
    add_option("--out", type=Path, required=True, metavar="DIR", help="the population folder to write")
    add_option("--timezone", metavar="ZONE", help="for times in UTC (default: the one in each export)")

    study = command(commands, "study", "Write a study file, or explain one.")
    actions = study.add_subparsers(dest="action", required=True, metavar="ACTION")
    new = command(actions, "new", "Write a study with every setting explained.")
    new.add_argument("file", type=Path, nargs="?", default=None, help="where to write it (default: standard output)")
    describe = command(actions, "describe", "Say in plain words what a study releases, and what that costs.")
    describe.add_argument("file", type=Path, nargs="?", default=None, help="a study file (default: the default study)")
    for action in (new, describe):
        action.add_argument("--clients", type=int, metavar="N", help="how many people you expect")
        _study_options(action)


def _simulation_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--study", type=Path, metavar="FILE", help="a study file (default: every task, fitted to the phones)")
    add("--data", type=Path, metavar="POP", help="a population folder (default: 300 synthetic people)")
    add("--clients", type=int, metavar="N", help="how many people take part; the rest are scored on")
    add("--test", type=Path, metavar="POP", help="people who take no part, to score on")
    _study_options(parser)
    _goal_option(parser)
    add("--seed", type=int, metavar="S", help="repeat a run exactly, its noise included")
    add("--availability", type=float, metavar="F", help="the chance that a phone completes a round (default: 1)")
    add("--engine", choices=["local", "ray"], help="what runs the phones (default: local)")
    add("--he", choices=["ckks", "paillier"], help="the correlation table's encryption (default: ckks)")
    add("--out", type=Path, metavar="DIR", help="for report.html, metrics.json and model/ (default: run)")


def _attack_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    liars, curious = "bad-mouth, on-off, promote, adaptive, poison, sybil", "top-k, membership, linking, canary"
    add("name", metavar="NAME", help=f"by liars: {liars}; by curious roles: {curious}; or a plugin's")
    add("--share", type=float, metavar="F", help="of the phones that lie; 0 is the clean run (default: 0.2)")
    add("--undefended", action="store_true", help="switch off the length check and every trust rule")
    add("--without", type=_names, metavar="A,B", help="of check, weights, averaging, hold-back, own-history, noise")
    add("--defence", metavar="NAME", help="a plugin's, or with no privacy: fedavg, median, trimmed-mean, krum")
    add("--targets", type=_activities, metavar="A,B", help="the activities to attack (default: the liars choose)")
    add("--slots", type=int, metavar="N", help="releases of the cube, all inside the one ε (default: 12)")
    add("--period", type=int, metavar="N", help="slots in one on-off cycle; the later half attack (default: 2)")
    add("--method", metavar="NAME", help="a variant of the attack (default: the most damaging)")
    add("--length", type=float, metavar="L", help="of a lie, where honest is 1 (default: as long as will pass)")
    add("--seeds", type=int, metavar="N", help="repeat each run, and show the spread (default: 1)")
    add("--alone", action="store_true", help="skip the runs that are there for comparison")


def _study_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--tasks", type=_names, metavar="A,B", help="only these tasks")
    add("--rounds", type=int, metavar="R", help="rounds of training (default: fitted to the people)")
    add("--epsilon", type=float, metavar="E", help="each person's budget for a season (default: 4)")
    add("--plugin", type=Path, action="append", dest="plugins", metavar="FILE", help="your own Python file; repeatable")


def _goal_option(parser: ArgumentParser) -> None:
    parser.add_argument("--goal", type=int, metavar="STEPS", help="the daily goal to answer for (default: 8000)")


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.lower().replace(",", " ").split())


def _activities(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())
