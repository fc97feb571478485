"""`leadline backup` and `leadline restore`. They work on the database, beside any live server."""

from argparse import Namespace
from pathlib import Path

from ..in_process import server_side
from .common import AddCommand, add_database_option


def add_commands(add: AddCommand) -> None:
    for name, run, purpose in (
        ("backup", back_up, "copy a live database into a new file"),
        ("restore", restore, "copy a backup into an empty database"),
    ):
        command = add(name, help=purpose)
        command.add_argument("file", type=Path)
        add_database_option(command)
        command.set_defaults(run=run)
    command.add_argument(
        "--keep-ids",
        action="store_true",
        help="let running workers carry on; only if nothing happened since the backup",
    )


def back_up(arguments: Namespace) -> None:
    with server_side():
        from leadline_server.storage import backup

        print(f"Studies backed up: {backup.back_up(arguments.db, arguments.file)}")


def restore(arguments: Namespace) -> None:
    with server_side():
        from leadline_server.storage import backup

        print(
            f"Studies restored: {backup.restore(arguments.file, arguments.db, arguments.keep_ids)}"
        )
        print(
            "Named tokens are as they were then, so revoke again any that you have revoked since."
        )
