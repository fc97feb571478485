"""A throwaway Postgres cluster."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from .servers import free_port


class Postgres:
    def __init__(self):
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self._programs = Path(found).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="leadline-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._port, self._password = free_port(), uuid.uuid4().hex
        (self._folder / "password").write_text(self._password)
        login = ["-U", "leadline", "--pwfile", "password", "--auth", "scram-sha-256"]
        self._run("initdb", *login, "--encoding", "UTF8", "--no-locale", "--no-sync")
        self.start()

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -F"  # the machine stays up
        self._run("pg_ctl", "start", "--wait", "--log", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        root = f"postgresql://leadline:{self._password}@127.0.0.1:{self._port}"
        with psycopg.connect(f"{root}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{root}/{name}"
