import json
import os
import pty
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

import leadline
from leadline import account

from .support.api import X
from .support.servers import COMMAND, ServerProcess, command


def test_every_route_refuses_a_missing_or_wrong_token(one_client):
    with httpx.Client(base_url=one_client.url, trust_env=False) as http:
        assert http.get("/healthz").json() == {"status": "ok"}
        paths = http.get("/openapi.json").json()["paths"]
        calls = [
            (m, p.format(name="a", number=0, token="a"))
            for p in paths
            for m in paths[p]
            if "/v1" in p
        ]
        assert len(calls) > 10
        for method, path in calls:
            for headers in (
                {},
                {"Authorization": "Bearer wrong"},
                {"Authorization": b"Bearer \xff"},
            ):
                assert http.request(method, path, headers=headers, content="{").status_code == 401


class Impostor(BaseHTTPRequestHandler):
    """Records what it is sent, and answers with whatever the real server would."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.heard.append(f"{self.path} {self.headers}")
        real = self.server.real_url
        answer = httpx.get(real + self.path, trust_env=False).content if real else b"{}"
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


def heard_by_impostor(port, real_url, make_client):
    with HTTPServer(("127.0.0.1", port), Impostor) as impostor:
        impostor.heard, impostor.real_url = [], real_url
        threading.Thread(target=impostor.serve_forever, args=(0.01,), daemon=True).start()
        with make_client(f"http://127.0.0.1:{impostor.server_port}") as client:
            with pytest.raises(leadline.AuthenticationError, match="was not sent") as refusal:
                client.studies()
            del refusal
        impostor.shutdown()
    assert impostor.heard
    return "".join(impostor.heard)


def test_an_account_finds_its_own_server_and_gives_its_token_to_no_other(tmp_path):
    with ServerProcess(tmp_path / "a.db", token=None) as server:
        token = account.saved_token()
        assert token not in json.dumps(server.announcement)
        client = leadline.Client()
        client.study("mine", X)
        for private in (account.token_file(), tmp_path / "a.db", tmp_path / "a.db-wal"):
            assert private.stat().st_mode & 0o777 == 0o600
        assert "mine" in command("studies").stdout
        assert token not in heard_by_impostor(0, server.url, leadline.Client)
    # Somebody takes the port while a worker that had trusted it is between calls.
    assert token not in heard_by_impostor(server.port, None, lambda _: client)


@pytest.mark.parametrize("terminal", [True, False])
def test_the_token_is_printed_only_to_a_terminal(tmp_path, terminal):
    reader, writer = pty.openpty() if terminal else os.pipe()
    serve = [*COMMAND, "serve", "--db", tmp_path / "a.db", "--port", "0"]
    with subprocess.Popen(serve, stdout=writer) as server, open(reader) as output:
        os.close(writer)
        advice = next(line for line in output if "export" in line)
        server.kill()
    assert (account.saved_token() in advice) == terminal


def test_postgres_needs_a_shared_token(postgres):
    refused = command("serve", "--db", postgres.new_database())
    assert refused.returncode == 1
    assert "LEADLINE_TOKEN" in refused.stderr


def test_the_api_reference_works_in_a_browser_with_no_other_host(one_client, browser):
    page, requested = browser.new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{one_client.url}/docs")
    page.get_by_text("Suggest Trials").wait_for()
    assert all(url.startswith((one_client.url, "data:")) for url in requested)
