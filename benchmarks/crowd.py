"""500 workers, each on its own connection, that start at once on one `greedy` study."""

import http.client
import json
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tests.support.postgres import Postgres
from tests.support.servers import TOKEN, ServerProcess

import leadline

from .latency import objective, peak_megabytes
from .runs import print_table

WORKERS, TRIALS_EACH, TRIAL_SECONDS = 500, 4, 8.0
SPACE = {f"x{i}": leadline.Float(0, 1) for i in range(12)}


def crowd(db: str) -> list[list]:
    seconds, errors = defaultdict(list), []

    def work(_: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", server.port)

        def post(path: str, body: dict) -> dict:
            """With no retry, so that every error counts."""
            start, headers = time.perf_counter(), {"Authorization": f"Bearer {TOKEN}"}
            connection.request(
                "POST", f"/v1/studies/crowd/{path}", json.dumps(body).encode(), headers
            )
            response = connection.getresponse()
            errors.extend([response.status] * (response.status != 200))
            seconds[path.split("/")[-1]].append(time.perf_counter() - start)
            return json.load(response)

        for _ in range(TRIALS_EACH):
            [trial] = post("suggest", {"heartbeat": True})["trials"]
            time.sleep(random.uniform(0, 2 * TRIAL_SECONDS))
            post(f"trials/{trial['number']}/heartbeat", {})
            post(f"trials/{trial['number']}/report", {"value": objective(trial["params"])})

    with ServerProcess(db) as server, ThreadPoolExecutor(WORKERS) as pool:
        leadline.Client(server.url, TOKEN).study("crowd", SPACE)
        list(pool.map(work, range(WORKERS)))
        memory = peak_megabytes(server.process.pid)
    times = [
        " / ".join(f"{1000 * q:.0f}" for q in np.quantile(each, [0.5, 0.99]))
        for each in seconds.values()
    ]
    return [*times, len(errors), memory]


def main() -> None:
    postgres = Postgres()
    try:
        with tempfile.TemporaryDirectory() as folder:
            rows = [
                ["SQLite", *crowd(f"{folder}/a.db")],
                ["Postgres", *crowd(postgres.new_database())],
            ]
    finally:
        postgres.remove()
    print_table(["p50 / p99, ms", "suggest", "heartbeat", "report", "errors", "peak MB"], rows)


if __name__ == "__main__":
    main()
