"""What the subcommands share."""

import json
import os
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from typing import Any

from ..client import Client

AddCommand = Callable[..., ArgumentParser]


def client() -> Client:
    """For a person at a prompt, who would rather hear at once that the server is down."""
    return Client(patience=2)


def add_database_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--db",
        default=os.getenv("LEADLINE_DB") or "leadline.db",
        help="a SQLite file or a postgresql:// URL (default: LEADLINE_DB, or leadline.db)",
    )


def print_json(answer: Any) -> None:
    print(json.dumps(answer, indent=2))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(f"{cell!s:{w}}" for cell, w in zip(row, widths, strict=True)).rstrip())
