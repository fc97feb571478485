"""`leadline` in a process of its own."""

import json
import os
import socket
import subprocess
import sys

TOKEN = "a-token-for-tests"
COMMAND = [sys.executable, "-m", "leadline"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], text=True, capture_output=True, **options
    )


class ServerProcess:
    """Restarts on the same port. With no token, it uses the account's own."""

    def __init__(self, db, *arguments, token=TOKEN, **options):
        self._command = [*COMMAND, "serve", "--json", "--db", str(db), *map(str, arguments)]
        self._options = {"env": os.environ | {"LEADLINE_TOKEN": token or ""}} | options
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [*self._command, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **self._options)
        lines = []
        while (line := self.process.stdout.readline()) and line != "}\n":
            lines.append(line)
        self.announcement = json.loads("".join([*lines, line]))

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
