"""`leadline token`."""

import sys
from argparse import Namespace

from .common import AddCommand, client, print_json, print_table


def add_commands(add: AddCommand) -> None:
    group = add("token", help="create, list and revoke named tokens")
    commands = group.add_subparsers(required=True, metavar="ACTION")
    new = commands.add_parser("create", help="make a token, and print it this once")
    new.add_argument("name")
    new.add_argument("--role", choices=["administrator", "worker", "read-only"], default="worker")
    new.add_argument("--prefix", default="", help="reach only studies whose names start with this")
    new.set_defaults(run=create)
    listing = commands.add_parser("list", help="list the tokens' names")
    listing.add_argument("--json", action="store_true")
    listing.set_defaults(run=show)
    old = commands.add_parser("revoke", help="end a token, and its dashboard sessions")
    old.add_argument("name")
    old.set_defaults(run=lambda arguments: client().revoke_token(arguments.name))


def create(arguments: Namespace) -> None:
    print(client().create_token(arguments.name, arguments.role, arguments.prefix))
    print("Keep this token: it cannot be shown again.", file=sys.stderr)


def show(arguments: Namespace) -> None:
    tokens = client().tokens()
    if arguments.json:
        print_json(tokens)
    else:
        rows = [[t["name"], t["role"], t["prefix"] + "*", t["created_at"][:10]] for t in tokens]
        print_table([["NAME", "ROLE", "STUDIES", "CREATED"], *rows])
