"""The command line: its arguments, and how it ends."""

import os
import signal
import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Any

from pripro_common.errors import InputError, PriProError


def main(arguments: Sequence[str] | None = None) -> int:
    given = vars(_parser().parse_args(arguments))
    command, function = given.pop("command"), given.pop("action", "run")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up as after Ctrl-C.
    try:
        getattr(import_module(f"pripro.commands.{command}"), function + "_" * iskeyword(function))(**given)
        sys.stdout.flush()
    except BrokenPipeError:  # Its reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except PriProError as error:
        print(f"pripro: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("pripro: interrupted", file=sys.stderr)
        return 130
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser("pripro", description="Privacy-first federated learning that helps people move more.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    simulate = _command(commands, "simulate", "Run a private federation of simulated phones.")
    _simulation_options(simulate)
    simulate.add_argument("--calendar", action="store_true", help="let data arrive day by day, as in a deployment")
    simulate.add_argument("--churn", type=float, metavar="F", help="with it, the share who join late; as many leave")

    attack = _command(commands, "attack", "Attack a simulated federation, beside its clean and undefended twins.")
    _attack_options(attack)
    _simulation_options(attack)

    evaluate = _command(commands, "evaluate", "Write a model's answers for a population as CSV.")
    evaluate.add_argument("what", choices=["goal", "sedentary", "ranking"])
    evaluate.add_argument("--model", type=Path, required=True, metavar="DIR", help="a run's model folder")
    evaluate.add_argument("--data", type=Path, required=True, metavar="POP", help="a population folder")
    evaluate.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file to write")
    _goal_option(evaluate)

    study = _command(commands, "study", "Write a study file, or explain one.")
    actions = study.add_subparsers(dest="action", required=True, metavar="ACTION")
    new = _command(actions, "new", "Write a study with every setting explained.")
    new.add_argument("file", type=Path, nargs="?", default=None, help="where to write it (default: standard output)")
    describe = _command(actions, "describe", "Say in plain words what a study releases, and what that costs.")
    describe.add_argument("file", type=Path, nargs="?", default=None, help="a study file (default: the default study)")
    for action in (new, describe):
        action.add_argument("--clients", type=int, metavar="N", help="how many people you expect")
        _study_options(action)

    _device_actions(_command(commands, "device", "Keep your own steps, and plan your day from them, offline."))
    _motion_actions(_command(commands, "motion", "Recognise activities in an accelerometer recording."))
    return parser


def _motion_actions(motion: ArgumentParser) -> None:
    actions = motion.add_subparsers(dest="action", required=True, metavar="ACTION")
    train = _command(actions, "train", "Train a model on labelled recordings, and score it on held-out people.")
    add = train.add_argument
    add("data", type=Path, nargs="+", metavar="DATA", help="CSV, MotionSense, PAMAP2 or RealWorld files, or folders")
    add("--out", type=Path, metavar="FILE", help="the model to write (default: motion.safetensors)")
    add("--window", type=int, choices=[5, 10, 15], help="in seconds (default: 10)")
    classify = _command(actions, "classify", "Write a recording's bouts of activity as CSV to standard output.")
    add = classify.add_argument
    add("file", type=Path, help="with a time, and x, y and z that include gravity")
    add("--model", type=Path, metavar="FILE", help="from `motion train` (default: one for a phone in a trouser pocket)")
    add("--start", metavar="TIME", help="of the first sample, such as 2024-03-05T15:00 (default: as the file says)")
    add("--record", action="store_true", help="add the bouts to the device's history")
    add("--home", type=Path, metavar="DIR", help="the device's folder (default: your data folder)")
    for action in (train, classify):
        action.add_argument("--position", metavar="PLACE", help="for PAMAP2 (default: ankle) or RealWorld (thigh)")


def _device_actions(device: ArgumentParser) -> None:
    actions = device.add_subparsers(dest="action", required=True, metavar="ACTION")
    profile = _command(actions, "profile", "Set your profile, or answer questions about it.")
    profile.add_argument("pairs", nargs="*", metavar="KEY=VALUE", help="such as age=42 goal=7000; KEY= clears one")
    importing = _command(actions, "import", "Add steps from a CSV file, or your busy times from an .ics file.")
    importing.add_argument("file", type=Path, help="with a steps column, and either a timestamp or a date and a time")
    importing.add_argument("--timezone", metavar="ZONE", help="for times in UTC (default: your profile's)")
    _command(actions, "export", "Write your hourly steps as CSV to standard output.")
    load = _command(actions, "load", "Use the published models of a study or a simulation.")
    load.add_argument("model", type=Path, metavar="MODEL_DIR")
    catalogue = _command(actions, "catalogue", "List the activities, or replace them with those of a CSV file.")
    catalogue.add_argument("file", type=Path, nargs="?", default=None)
    catalogue.add_argument("--reset", action="store_true", help="go back to PriPro's own")
    _command(actions, "tastes", "Answer a few questions on what you do, and where.")
    today = _command(actions, "today", "Show your progress, your chance of reaching the goal, and the plan.")
    week = _command(actions, "week", "Show a safe programme of activities for the week.")
    feedback = _command(actions, "feedback", "Say what you chose, did, liked or rejected.")
    feedback.add_argument(
        "kind", type=str.lower, choices=["chosen", "done", "liked", "rejected", "regular", "occasional", "rare"]
    )
    feedback.add_argument("activity", nargs="+", help="its name, as `device catalogue` lists it")
    feedback.add_argument("--minutes", type=float, metavar="M", help="how long you did it")
    feedback.add_argument("--borg", type=int, metavar="6-20", help="how hard it felt: 6 no effort, 13 somewhat hard")
    feedback.add_argument("--pain", action="store_true", help="it hurt")
    for each in (today, week, feedback):
        each.add_argument("--at", metavar="TIME", help="such as 2024-03-05T15:00 (default: now)")
        each.add_argument("--place", type=str.lower, help="home, work, gym or outdoors")
        each.add_argument("--weather", type=str.lower, help="clear, clouds, fog, rain, snow, ice, storm, hot or cold")
    for each in (today, week):
        each.add_argument("--heat-index", type=float, metavar="°C")
        each.add_argument("--wind-chill", type=float, metavar="°C")
        each.add_argument("--aqi", type=float, metavar="N", help="the US Air Quality Index")
        each.add_argument("--json", action="store_true", help="for programs")
    forget = _command(actions, "forget", "Erase your profile, history and models.")
    forget.add_argument("--yes", action="store_true", help="without asking")
    for each in (device, *actions.choices.values()):
        each.add_argument("--home", type=Path, metavar="DIR", help="the device's folder (default: your data folder)")


def _command(commands: Any, name: str, summary: str) -> ArgumentParser:
    """Options that are not given are not passed on, so each default stands in one place."""
    command: ArgumentParser = commands.add_parser(name, help=summary, description=summary, argument_default=SUPPRESS)
    return command


def _simulation_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--study", type=Path, metavar="FILE", help="a study file (default: every task, fitted to the phones)")
    add("--data", type=Path, metavar="POP", help="a population folder (default: 300 synthetic people)")
    add("--clients", type=int, metavar="N", help="how many people take part; the rest are scored on")
    add("--test", type=Path, metavar="POP", help="people who take no part, to score on")
    _study_options(command)
    _goal_option(command)
    add("--seed", type=int, metavar="S", help="repeat a run exactly, its noise included")
    add("--availability", type=float, metavar="F", help="the chance that a phone completes a round (default: 1)")
    add("--engine", choices=["local", "ray"], help="what runs the phones (default: local)")
    add("--he", choices=["ckks", "paillier"], help="the correlation table's encryption (default: ckks)")
    add("--out", type=Path, metavar="DIR", help="for report.html, metrics.json and model/ (default: run)")


def _attack_options(command: ArgumentParser) -> None:
    add = command.add_argument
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


def _study_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--tasks", type=_names, metavar="A,B", help="only these tasks")
    add("--rounds", type=int, metavar="R", help="rounds of training (default: fitted to the people)")
    add("--epsilon", type=float, metavar="E", help="each person's budget for a season (default: 4)")
    add("--plugin", type=Path, action="append", dest="plugins", metavar="FILE", help="your own Python file; repeatable")


def _goal_option(command: ArgumentParser) -> None:
    command.add_argument("--goal", type=int, metavar="STEPS", help="the daily goal to answer for (default: 8000)")


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.lower().replace(",", " ").split())


def _activities(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())
