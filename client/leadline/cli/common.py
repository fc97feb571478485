"""What the subcommands share."""

import json
import math
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any

from .. import account
from ..client import Client
from ..errors import InvalidInputError, UnavailableError
from ..in_process import local

AddCommand = Callable[..., ArgumentParser]


def client() -> Client:
    """For a person at a prompt, who would rather hear at once that the server is down."""
    return Client(patience=2)


def connected(arguments: Namespace, may_create: bool = False, patient: bool = False) -> Client:
    """The server that is configured. With none, one in this process, on a local file."""
    usual = _usual_database()
    if (
        arguments.db
        and not may_create
        and "://" not in arguments.db
        and not os.path.exists(arguments.db)
    ):
        raise InvalidInputError(f"--db: there is no file {arguments.db}")
    if arguments.db:
        return local(arguments.db)
    if os.getenv("LEADLINE_URL") or _own_server_is_up():
        return Client() if patient else client()
    if not (may_create or "://" in usual or os.path.exists(usual)):
        raise UnavailableError(
            f"No server is running, and there is no {usual} here. Start `leadline serve`, set"
            " LEADLINE_URL, or give --db."
        )
    print(
        f"No server is running, so the studies are in {usual.rpartition('@')[2]}", file=sys.stderr
    )
    return local(usual)


def _usual_database() -> str:
    return os.getenv("LEADLINE_DB") or "leadline.db"


def _own_server_is_up() -> bool:
    if not (account.saved_url() or os.getenv("LEADLINE_TOKEN")):
        return False
    try:
        with Client(patience=0) as probe:
            probe.connection.call("GET", "/studies", query={"limit": 1})
    except UnavailableError:
        return False
    return True


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (number := kind(text)) < math.inf:
            raise ValueError
        return number

    return positive_number


def add_local_option(command: ArgumentParser) -> None:
    command.add_argument("--db", metavar="FILE", help="work on this database, with no server")


def add_database_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--db",
        default=_usual_database(),
        help="a SQLite file or a postgresql:// URL (default: LEADLINE_DB, or leadline.db)",
    )


def print_json(answer: Any) -> None:
    print(json.dumps(answer, indent=2))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(f"{cell!s:{w}}" for cell, w in zip(row, widths, strict=True)).rstrip())
