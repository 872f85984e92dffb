"""rsp and ppa."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from pripro.arguments import command


def add(commands: Any) -> None:
    actions, init, serve = _server(commands, "rsp", "Run a study's recommendation service provider.", 7401)
    init.add_argument("--study", type=Path, required=True, metavar="FILE")
    serve.add_argument("--ppa", type=Path, metavar="FILE", help="the PPA's card.json; needed the first time")
    status = command(actions, "status", "Show this season's rounds.")
    status.add_argument("--json", action="store_true", help="for programs")
    export = command(actions, "export", "Write a season's latest models and its outcomes.")
    export.add_argument("--out", type=Path, metavar="DIR", help="for model/ and outcomes.csv (default: results)")
    export.add_argument("--season", type=int, metavar="N", help="(default: the latest)")
    _folder_option(actions, "rsp")

    actions, init, serve = _server(commands, "ppa", "Run a study's privacy protection agency.", 7402)
    init.add_argument("--rsp", type=Path, required=True, metavar="FILE", help="the RSP's card.json, with the study")
    serve.add_argument("--restored", action="store_true", help="once, after going back to a disk or machine snapshot")
    invite = command(actions, "invite", "Write invitations to standard output, one a line.")
    invite.add_argument("--count", type=int, metavar="N", help="(default: 1)")
    invite.add_argument("--days", type=float, metavar="D", help="until an unused one expires (default: 30)")
    command(actions, "withdraw", "Withdraw an unused invitation.").add_argument("invitation")
    command(actions, "status", "Count invitations and enrolments.")
    _folder_option(actions, "ppa")


def _server(commands: Any, name: str, summary: str, port: int) -> tuple[Any, ArgumentParser, ArgumentParser]:
    actions = command(commands, name, summary).add_subparsers(dest="action", required=True, metavar="ACTION")
    init = command(actions, "init", "Make the server's folder, keys and certificate.")
    init.add_argument("--address", metavar="HOST:PORT", help=f"as devices will reach it (default: 127.0.0.1:{port})")
    init.add_argument("--database", metavar="URL", help="postgresql://user@host/name (default: SQLite in the folder)")
    serve = command(actions, "serve", "Serve until stopped.")
    serve.add_argument("--listen", metavar="HOST:PORT", help="such as 0.0.0.0:7401 (default: loopback only)")
    serve.add_argument("--metrics", metavar="[HOST:]PORT", help="serve Prometheus metrics (default host: loopback)")
    renew = command(actions, "renew", "Replace the TLS certificate. Invitations stay valid.")
    for each in (init, renew):
        each.add_argument("--certificate", type=Path, metavar="PEM", help="your own, instead of one that PriPro makes")
        each.add_argument("--key", type=Path, metavar="PEM", help="its key")
    init.add_argument("--authority", type=Path, metavar="PEM", help="its issuer's certificate, which devices will pin")
    return actions, init, serve


def _folder_option(actions: Any, name: str) -> None:
    for each in actions.choices.values():
        each.add_argument("--dir", type=Path, metavar="DIR", help=f"the server's folder (default: pripro-{name})")
