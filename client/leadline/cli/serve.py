"""`leadline serve`."""

import os
import sys
from argparse import Namespace
from urllib.parse import quote

from .. import account
from ..errors import LeadlineError
from ..in_process import make_server
from .common import AddCommand, add_database_option, print_json


def add_commands(add: AddCommand) -> None:
    command = add("serve", help="run the service")
    add_database_option(command)
    command.add_argument("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in")
    command.add_argument("--port", type=int, default=8642, help="0 takes any free port")
    command.add_argument("--device", default="cpu", help="cuda puts large fits on a GPU")
    command.add_argument("--workers", type=int, default=1, metavar="N", help="server processes")
    command.add_argument("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate")
    command.add_argument("--tls-key", metavar="FILE", help="its key, unless that file holds it")
    command.add_argument("--json", action="store_true", help="say how to connect in JSON")
    command.set_defaults(run=serve)


def serve(arguments: Namespace) -> None:
    given = os.getenv("LEADLINE_TOKEN", "").strip()
    if not (given.isascii() and given.isprintable()):
        raise LeadlineError("LEADLINE_TOKEN: use printable ASCII, as an HTTP header needs")
    if not given and arguments.db.startswith(("postgres://", "postgresql://", "postgresql+")):
        raise LeadlineError(
            "On Postgres, every server must share one token. Set LEADLINE_TOKEN, for instance to"
            " the output of `openssl rand -hex 32`. To keep the workers of this account's earlier"
            f" server, use the token in {account.token_file()}."
        )
    token = given or account.own_token()
    own = token == account.saved_token()
    names = ("db", "host", "port", "device", "workers", "tls_cert", "tls_key")
    settings = {name: getattr(arguments, name) for name in names}
    server = make_server(**settings, token=token, provable=own, owns_process=True)
    if own:
        account.save_url(server.url)
    if arguments.json:
        token_file = str(account.token_file()) if own else None
        print_json({"url": server.url, "db": str(server.database), "token_file": token_file})
    else:
        print(f"Leadline is serving {server.database} at {server.url}")
        # The part after # never leaves the browser, so it reaches no log.
        link = f"#token={quote(token, safe='')}" if sys.stdout.isatty() else ""
        print(f"Dashboard: {server.url}/{link}\nAPI reference: {server.url}/docs")
        print(_how_to_connect(server.url, token if own else None))
    sys.stdout.flush()
    server.run()


def _how_to_connect(url: str, own_token: str | None) -> str:
    if own_token is None:
        return f"Clients need LEADLINE_URL={url} and this server's LEADLINE_TOKEN."
    # Logs get read by others, so only a terminal sees the token itself.
    token = own_token if sys.stdout.isatty() else f"\"$(cat '{account.token_file()}')\""
    return (
        "This account's SDK and command connect by themselves. For anything else:\n"
        f"  export LEADLINE_URL={url} LEADLINE_TOKEN={token}"
    )
