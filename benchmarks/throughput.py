"""Ask and tell pairs a second with `random` and 10 parameters, beside Optuna's three storages.

Clients are processes on the same machine as the server and the database.
"""

import http.client
import json
import multiprocessing
import tempfile
import time
import uuid
from collections.abc import Callable
from urllib.parse import urlsplit

from tests.support.postgres import Postgres
from tests.support.servers import TOKEN, ServerProcess

import leadline

from .filling import fill
from .runs import print_table

SPACE = {f"x{i}": leadline.Float(0, 1) for i in range(10)}
SECONDS, CLIENTS = 4, (1, 8)
Pair = Callable[[], object]


def plain_http(url: str, name: str) -> Pair:
    connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def post(path: str, body: dict) -> dict:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        connection.request("POST", f"/v1/studies/{name}/{path}", json.dumps(body).encode(), headers)
        response = connection.getresponse()
        assert response.status == 200
        return json.load(response)

    return lambda: post(f"trials/{post('suggest', {})['trials'][0]['number']}/report", {"value": 1})


def sdk(url: str, name: str) -> Pair:
    study = leadline.Client(url, TOKEN).study(name)
    return lambda: study.ask().tell(1)


def optuna_study(storage: str, name: str, create: bool = False) -> Pair:
    import optuna
    from optuna.storages import JournalStorage, journal

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    opened = storage if "://" in storage else JournalStorage(journal.JournalFileBackend(storage))
    make = optuna.create_study if create else optuna.load_study
    study = make(storage=opened, study_name=name, sampler=optuna.samplers.RandomSampler())
    space = dict.fromkeys(SPACE, optuna.distributions.FloatDistribution(0, 1))
    return lambda: study.tell(study.ask(space), 1)


def work(connect: Callable[[str, str], Pair], where: str, name: str, barrier, rates) -> None:
    pair, done = connect(where, name), 0
    pair()
    barrier.wait()
    start = time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        pair()
        done += 1
    rates.put((done, time.perf_counter() - start))


def rate(connect: Callable[[str, str], Pair], where: str, name: str, clients: int) -> float:
    context = multiprocessing.get_context("fork")
    barrier, rates = context.Barrier(clients), context.Queue()
    for _ in range(clients):
        context.Process(target=work, args=(connect, where, name, barrier, rates)).start()
    counts, seconds = zip(*(rates.get(timeout=120) for _ in range(clients)), strict=True)
    return sum(counts) / max(seconds)


def theirs(storage: str) -> list[float]:
    names = [uuid.uuid4().hex for _ in CLIENTS]
    for name in names:
        optuna_study(storage, name, create=True)
    return [rate(optuna_study, storage, name, n) for name, n in zip(names, CLIENTS, strict=True)]


def ours(db: str) -> dict[str, list[float]]:
    """The small study goes first, before the database has 100,000 new rows to tidy up."""
    stages = {100: {"HTTP": plain_http, "SDK": sdk}, 100_000: {"HTTP at trial 100,000": plain_http}}
    rates = {}
    for size, ways in stages.items():
        fill(db, {"name": f"n{size}", "space": SPACE, "algorithm": "random"}, size, lambda _: 1.0)
        with ServerProcess(db) as server:
            for way, connect in ways.items():
                rates[way] = [rate(connect, server.url, f"n{size}", n) for n in CLIENTS]
    return rates


def main() -> None:
    postgres, rates = Postgres(), {}
    try:
        with tempfile.TemporaryDirectory() as folder:
            for kind, db in (("SQLite", f"{folder}/a.db"), ("Postgres", postgres.new_database())):
                rates |= {f"Leadline, {kind}, {way}": each for way, each in ours(db).items()}
            rates["Optuna, SQLite"] = theirs(f"sqlite:///{folder}/optuna.db")
            rates["Optuna, Postgres"] = theirs(
                postgres.new_database().replace("ql:", "ql+psycopg:")
            )
            rates["Optuna, journal file"] = theirs(f"{folder}/journal.log")
    finally:
        postgres.remove()
    print_table(
        ["pairs a second", "1 client", "8 clients"],
        [[name, *map(round, each)] for name, each in rates.items()],
    )


if __name__ == "__main__":
    main()
