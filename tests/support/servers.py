"""`leadline` in a process of its own."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys

from leadline.cli import main

TOKEN = "a-token-for-tests"
COMMAND = [sys.executable, "-m", "leadline"]
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["leadline.cli", "leadline_server.server"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], text=True, capture_output=True, **options
    )


class ServerProcess:
    """Restarts on the same port. With no token, it uses the account's own."""

    def __init__(self, db, *arguments, token=TOKEN):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._arguments = list(
            map(str, ["serve", "--json", "--db", db, "--port", self.port, *arguments])
        )
        self._environment = os.environ | {"LEADLINE_TOKEN": token or ""}

    def start(self):
        self._output, lines = self._launch(), []
        while (line := self._output.readline()) and line != "}\n":
            lines.append(line)
        self.announcement = json.loads("".join([*lines, line]))

    def _launch(self):
        self.process = subprocess.Popen(
            [*COMMAND, *self._arguments], stdout=subprocess.PIPE, text=True, env=self._environment
        )
        self.wait = self.process.wait
        return self.process.stdout

    def kill(self):
        self.process.kill()
        self.wait()
        self._output.close()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class ForkedServer(ServerProcess):
    """The same, without the seconds that each new process spends on imports."""

    def _launch(self):
        output, written = socket.socketpair()
        with output, written:
            arguments = self._arguments, self._environment, written
            self.process = FORKS.Process(target=_run_command, args=arguments)
            self.process.start()
            self.wait = self.process.join
            return output.makefile()


def _run_command(arguments, environment, output):
    os.environ.clear()
    os.environ.update(environment)
    sys.stdout = output.makefile("w")
    sys.exit(main(arguments))
