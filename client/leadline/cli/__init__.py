"""The `leadline` command. Each module adds its own subcommands."""

import argparse
import io
import os
import sys

from .. import __version__
from ..errors import LeadlineError
from . import backup, run, serve, show, tokens, transfer


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="leadline",
        description="Hyperparameter tuning as a service.",
        epilog="LEADLINE_URL and LEADLINE_TOKEN say which server to use. Without them, it is the"
        " one that this account last started, or else the file leadline.db.",
    )
    parser.add_argument("--version", action="version", version=f"leadline {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (serve, run, show, transfer, tokens, backup):
        module.add_commands(commands.add_parser)
    words = sys.argv[1:] if argv is None else argv
    end = words.index("--") if words[:1] == ["run"] and "--" in words else len(words)
    given = argparse.Namespace(command=words[end + 1 :])
    arguments, unknown = parser.parse_known_args(words[:end], given)
    if unknown:
        hint = "; put -- before the command" * (words[0] == "run")
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the locale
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
