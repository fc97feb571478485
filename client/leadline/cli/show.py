"""`leadline studies` and `leadline best`."""

from argparse import Namespace
from typing import Any

from .common import AddCommand, add_local_option, connected, print_json, print_table


def add_commands(add: AddCommand) -> None:
    listing = add("studies", help="list the studies")
    answer = add("best", help="show a study's recommended settings")
    answer.add_argument("name", help="the study")
    for command, run in ((listing, studies), (answer, best)):
        command.add_argument("--json", action="store_true", help="print the API's own answer")
        add_local_option(command)
        command.set_defaults(run=run)


def studies(arguments: Namespace) -> None:
    with connected(arguments) as client:
        found = client.studies()
    if arguments.json:
        print_json(found)
    elif found:
        heading = [
            "NAME",
            "STATUS",
            "TRIALS",
            "RUNNING",
            "FAILED",
            "ALGORITHM",
            "LAST ACTIVE (UTC)",
        ]
        print_table([heading, *map(_row, found)])
    else:
        print("No studies yet.")


def _row(study: dict[str, Any]) -> list[object]:
    counts = study["counts"]
    ended = counts["complete"] + counts["pruned"]
    return [
        study["name"],
        study["status"],
        f"{study['spent']}/{study['budget']}" if study["budget"] else ended,
        counts["running"],
        counts["failed"],
        study["algorithm"]["name"],
        study["updated_at"][:16].replace("T", " "),
    ]


def best(arguments: Namespace) -> None:
    with connected(arguments) as client:
        study = client.study(arguments.name)
        if arguments.json:
            print_json(study.call("GET", "/best"))
        else:
            print(study.best())
