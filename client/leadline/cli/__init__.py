"""The `leadline` command. Each module adds its own subcommands."""

import argparse
import os
import sys

from .. import __version__
from ..errors import LeadlineError
from . import backup, serve, show, tokens


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="leadline",
        description="Hyperparameter tuning as a service.",
        epilog="LEADLINE_URL and LEADLINE_TOKEN say which server to use. Without them, it is the"
        " one that this account last started.",
    )
    parser.add_argument("--version", action="version", version=f"leadline {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (serve, show, tokens, backup):
        module.add_commands(commands.add_parser)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (LeadlineError, OSError) as error:
        print(f"leadline: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
