"""device and motion."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pripro.arguments import command


def add(commands: Any) -> None:
    _device_actions(command(commands, "device", "Keep your own steps, plan your day offline, and join a study."))
    _motion_actions(command(commands, "motion", "Recognise activities in an accelerometer recording."))


def _device_actions(device: ArgumentParser) -> None:
    actions = device.add_subparsers(dest="action", required=True, metavar="ACTION")
    profile = command(actions, "profile", "Set your profile, or answer questions about it.")
    profile.add_argument("pairs", nargs="*", metavar="KEY=VALUE", help="such as age=42 goal=7000; KEY= clears one")
    importing = command(actions, "import", "Add the export of your phone or watch, a table of steps, or a calendar.")
    importing.add_argument("file", type=Path, help="a zip, a folder, a file from inside it, or an .ics file")
    importing.add_argument("--person", metavar="ID", help="yours, in a Fitabase file of several people")
    importing.add_argument("--column", metavar="NAME", help="the steps, in a Google Fit export in another language")
    importing.add_argument("--timezone", metavar="ZONE", help="for times in UTC (default: your profile's)")
    record = command(actions, "record", "Add steps that you have just taken.")
    record.add_argument("steps", type=int, metavar="STEPS")
    record.add_argument("--at", metavar="TIME", help="such as 15:00 or 2024-03-05T15:00 (default: now)")
    command(actions, "export", "Write your hourly steps as CSV to standard output.")
    load = command(actions, "load", "Use the published models of a study or a simulation.")
    load.add_argument("model", type=Path, metavar="MODEL_DIR")
    catalogue = command(actions, "catalogue", "List the activities, or replace them with those of a CSV file.")
    catalogue.add_argument("file", type=Path, nargs="?", default=None)
    catalogue.add_argument("--reset", action="store_true", help="go back to PriPro's own")
    command(actions, "tastes", "Answer a few questions on what you do, and where.")
    today = command(actions, "today", "Show your progress, your chance of reaching the goal, and the plan.")
    week = command(actions, "week", "Show a safe programme of activities for the week.")
    feedback = command(actions, "feedback", "Say what you chose, did, liked or rejected.")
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
    ui = command(actions, "ui", "Serve the app: all of this as pages for a browser or a phone.")
    ui.add_argument("--demo", action="store_true", help="with a synthetic person, in a temporary home")
    ui.add_argument("--port", type=int, help="0 takes any that is free (default: 8737, or any for --demo)")
    ui.add_argument("--phone", metavar="ADDRESS", help="listen with TLS on this machine's address in your network")
    ui.set_defaults(module="ui")
    _study_actions(actions)
    forget = command(actions, "forget", "Erase your profile, history and models.")
    forget.add_argument("--yes", action="store_true", help="without asking")
    for each in (device, *actions.choices.values()):
        each.add_argument("--home", type=Path, metavar="DIR", help="the device's folder (default: your data folder)")


def _study_actions(actions: Any) -> None:
    join = command(actions, "join", "Read what a study asks, and agree to take part.")
    join.add_argument("invitation", help="the line that you were given")
    join.add_argument("--max-epsilon", type=float, metavar="E", help="the most that you allow in 13 weeks (default: 4)")
    join.add_argument("--yes", action="store_true", help="agree without being asked")
    run = command(actions, "run", "Take in the inbox, re-plan, deliver nudges and take part in any study.")
    run.add_argument("--once", action="store_true", help="do each once, and end")
    run.add_argument("--notify", metavar="COMMAND", help="gets a nudge as its last argument (default: the desktop)")
    run.set_defaults(module="keep_running")
    privacy = command(actions, "privacy", "List every upload, and the budget that is left.")
    privacy.add_argument("--json", action="store_true", help="for programs")
    doctor = command(actions, "doctor", "Check the clock, the connection and the age of your data.")
    pause = command(actions, "pause", "Stop contacting the study's servers for now.")
    pause.add_argument("--resume", action="store_true", help="take part again")
    leave = command(actions, "leave", "Leave the study.")
    for each in (join, privacy, doctor, pause, leave):
        each.set_defaults(module="participation")


def _motion_actions(motion: ArgumentParser) -> None:
    actions = motion.add_subparsers(dest="action", required=True, metavar="ACTION")
    train = command(actions, "train", "Train a model on labelled recordings, and score it on held-out people.")
    add = train.add_argument
    add("data", type=Path, nargs="+", metavar="DATA", help="CSV, MotionSense, PAMAP2 or RealWorld files, or folders")
    add("--out", type=Path, metavar="FILE", help="the model to write (default: motion.safetensors)")
    add("--window", type=int, choices=[5, 10, 15], help="in seconds (default: 10)")
    classify = command(actions, "classify", "Write a recording's bouts of activity as CSV to standard output.")
    add = classify.add_argument
    add("file", type=Path, help="with a time, and x, y and z that include gravity")
    add("--model", type=Path, metavar="FILE", help="from `motion train` (default: one for a phone in a trouser pocket)")
    add("--start", metavar="TIME", help="of the first sample, such as 2024-03-05T15:00 (default: as the file says)")
    add("--record", action="store_true", help="add the bouts to the device's history")
    add("--home", type=Path, metavar="DIR", help="the device's folder (default: your data folder)")
    for action in (train, classify):
        action.add_argument("--position", metavar="PLACE", help="for PAMAP2 (default: ankle) or RealWorld (thigh)")
