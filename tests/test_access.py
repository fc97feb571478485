import json
import os
import pty
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
import trustme

import leadline
from leadline import account

from .support.api import DIRECT, X
from .support.servers import COMMAND, ForkedServer, ServerProcess, command

PUBLIC = {"/healthz", "/readyz"}
FOR_WORKERS = {"/v1/studies", "suggest", "report", "reports", "heartbeat", "release", "trials"}


def guarded_calls(url):
    paths = httpx.get(f"{url}/openapi.json", **DIRECT).json()["paths"]
    assert len(paths) > 15
    filled = {
        path: path.format(name="other", number=0, token="none") for path in paths.keys() - PUBLIC
    }
    return [(method.upper(), filled[path]) for path in filled for method in paths[path]]


def refused(url, token, calls, status):
    headers = {"Authorization": token} if token else {}
    with httpx.Client(base_url=url, headers=headers, **DIRECT) as http:
        body = {"name": "other", "space": X}
        return {call for call in calls if http.request(*call, json=body).status_code == status}


def test_every_route_refuses_a_missing_or_too_weak_token(new_database):
    with leadline.local(new_database()) as client:
        calls = set(guarded_calls(client.url))
        for token in (None, "Bearer wrong", b"Bearer \xff", client.token):
            assert refused(client.url, token, calls, 401) == calls

        def forbidden(role, prefix=""):
            return refused(
                client.url, f"Bearer {client.create_token(role + prefix, role, prefix)}", calls, 403
            )

        sessions = {call for call in calls if call[1] == "/v1/session"}
        reads = {call for call in calls if call[0] == "GET" and "tokens" not in call[1]} | sessions
        work = {(m, p) for m, p in calls if m == "POST" and {p, p.split("/")[-1]} & FOR_WORKERS}
        assert forbidden("read-only") == calls - reads
        assert forbidden("worker") == calls - reads - work
        assert forbidden("administrator") == set()
        assert forbidden("administrator", "team-") == calls - sessions - {("GET", "/v1/studies")}


def test_a_token_is_stored_hashed_limited_to_its_prefix_and_revocable(tmp_path, monkeypatch):
    with leadline.local(tmp_path / "a.db") as client:
        monkeypatch.setenv("LEADLINE_URL", client.url)
        monkeypatch.setenv("LEADLINE_TOKEN", client.token)
        token = command("token", "create", "ci", "--prefix", "team_").stdout.strip()
        assert command("token", "list").stdout.split()[4:7] == ["ci", "worker", "team_*"]
        for name in ("teamXa", "TEAM_a"):
            client.study(name, X)
        worker = leadline.Client(token=token)
        worker.study("team_a", X, update=True).optimize(lambda trial: 1, 2, progress=False)
        assert [study["name"] for study in worker.studies()] == ["team_a"]
        assert command("token", "revoke", "ci").returncode == 0
        with pytest.raises(leadline.AuthenticationError, match="revoked"):
            worker.studies()
    assert token.encode() not in (tmp_path / "a.db").read_bytes()


def test_tls_with_a_private_authority(tmp_path):
    authority, ca, both = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both)
    with ForkedServer(tmp_path / "a.db", "--tls-cert", both, token=None):
        assert leadline.Client(ca=ca).studies() == []
        with pytest.raises(leadline.AuthenticationError, match="LEADLINE_CA"):
            leadline.Client().studies()


class Impostor(BaseHTTPRequestHandler):
    """Records what it is sent, and answers with whatever the real server would."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.heard.append(f"{self.path} {self.headers}")
        real = self.server.real_url
        answer = httpx.get(real + self.path, **DIRECT).content if real else b"{}"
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
