import contextlib
import gc
import logging
import os
import re
import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

import leadline
from leadline.cli import main

from .support.api import Api
from .support.postgres import Postgres

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
gc.set_threshold(20_000)  # as a server does
gc.freeze()
OUTSIDE = ("LEADLINE_", "SLURM_", "KUBERNETES_", "JOB_COMPLETION_INDEX")


@pytest.fixture(autouse=True)
def own_account(monkeypatch, tmp_path):
    """No test sees the developer's own token or server."""
    for name in [name for name in os.environ if name.startswith(OUTSIDE)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def no_failed_fit(caplog):
    """A failed fit is logged as an error. Warnings may be about another test's leases."""
    yield
    assert not [each for each in caplog.get_records("call") if each.levelno >= logging.ERROR]


@pytest.fixture(scope="session")
def postgres():
    cluster = Postgres()
    yield cluster
    cluster.remove()


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def new_database(request, tmp_path_factory):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database
    return lambda: str(tmp_path_factory.mktemp("sqlite") / "leadline.db")


@pytest.fixture(scope="session")
def client(new_database):
    """A server on each database in turn."""
    with leadline.local(new_database()) as client:
        yield client


@pytest.fixture(scope="session")
def one_client(tmp_path_factory):
    """For tests in which the database plays no part."""
    with leadline.local(tmp_path_factory.mktemp("one") / "leadline.db") as client:
        yield client


@contextlib.contextmanager
def api_of(client):
    api = Api(client.url, client.token)
    with api.http:
        yield api


@pytest.fixture(scope="session")
def api(client):
    with api_of(client) as api:
        yield api


@pytest.fixture(scope="session")
def one_api(one_client):
    with api_of(one_client) as api:
        yield api


@pytest.fixture
def connected(one_client, monkeypatch):
    """Points commands and scripts at the server."""
    monkeypatch.setenv("LEADLINE_URL", one_client.url)
    monkeypatch.setenv("LEADLINE_TOKEN", one_client.token)
    return one_client


@pytest.fixture
def cli(connected, tmp_path, monkeypatch, capfd):
    """Runs the command in this process, in an empty folder. Gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments, fails=False):
        status = main(list(map(str, arguments)))
        printed = "".join(capfd.readouterr())
        assert status == fails, printed
        return printed

    return cli


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails its test on any script error, which includes whatever the security policy blocks."""
    with browser.new_context(permissions=["clipboard-read"]) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        yield page
        assert not [fault for fault in faults if not re.search("status of 40[19]", fault)]


@pytest.fixture
def visit(page, one_client):
    def visit(path):
        page.goto(f"{one_client.url}/{path}#token={one_client.token}")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()

    return visit
