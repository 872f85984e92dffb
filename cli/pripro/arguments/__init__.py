"""The command line's arguments. Nothing here imports more than argparse, so that `--help` answers at once."""

from argparse import SUPPRESS, ArgumentParser
from typing import Any


def command(commands: Any, name: str, summary: str) -> ArgumentParser:
    """Options that are not given are not passed on, so each default stands in one place."""
    parser: ArgumentParser = commands.add_parser(name, help=summary, description=summary, argument_default=SUPPRESS)
    return parser
