"""The commands `import` and `export` at two sizes, beside Optuna's loading of the same files, and
how soon `leadline --help` answers. Each time is of a whole process, against a running server.
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import optuna
from optuna.distributions import FloatDistribution, distribution_to_json
from tests.support.servers import TOKEN, ServerProcess

from .runs import print_table

SIZES, PARAMETERS, STEPS = (10_000, 100_000), 5, 3
LEADLINE = Path(sys.executable).with_name("leadline")
UNIT, WHEN = distribution_to_json(FloatDistribution(0, 1)), "2026-01-31 12:00:00.000001"
LOAD = "import optuna; assert optuna.load_study(study_name=None, storage={}).get_trials(False)"
JOURNAL = "optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend({!r}))"


def write_database(path: str, name: str, rows: list[list[float]]) -> None:
    """Optuna makes the tables. It would take an hour to fill them."""
    optuna.create_study(storage=f"sqlite:///{path}", study_name=name)
    trials = list(enumerate(rows, 1))
    tables = {
        "trials": [(i, i - 1, 1, "COMPLETE", WHEN, WHEN) for i, _ in trials],
        "trial_params": [
            (None, i, f"x{j}", x, UNIT) for i, row in trials for j, x in enumerate(row)
        ],
        "trial_values": [(None, i, 0, sum(row), "FINITE") for i, row in trials],
        "trial_intermediate_values": [
            (None, i, step, row[step], "FINITE") for i, row in trials for step in range(STEPS)
        ],
    }
    with closing(sqlite3.connect(path)) as db, db:
        for table, cells in tables.items():
            db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(cells[0]))})", cells)


def write_journal(path: str, name: str, rows: list[list[float]]) -> None:
    entries = [{"op_code": 0, "study_name": name, "directions": [1]}]
    for number, row in enumerate(rows):
        of = {"trial_id": number}
        entries.append({"op_code": 4, "study_id": 0, "datetime_start": WHEN})
        for j, x in enumerate(row):
            said = {"param_name": f"x{j}", "param_value_internal": x, "distribution": UNIT}
            entries.append({"op_code": 5} | of | said)
        entries += [
            {"op_code": 7, "step": s, "intermediate_value": row[s]} | of for s in range(STEPS)
        ]
        entries.append(
            {"op_code": 6, "state": 1, "values": [sum(row)], "datetime_complete": WHEN} | of
        )
    Path(path).write_text(
        "".join(json.dumps(entry | {"worker_id": "w"}) + "\n" for entry in entries)
    )


def seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def measure(size: int) -> dict[str, float]:
    rows = np.random.default_rng(0).random((size, PARAMETERS)).tolist()
    write_database(database := f"{size}.db", name := f"n{size}", rows)
    write_journal(journal := f"{size}.log", f"journal{size}", rows)
    return {
        "Optuna loads its database": seconds(
            sys.executable, "-c", LOAD.format(repr(f"sqlite:///{database}"))
        ),
        "`import` of that": seconds(LEADLINE, "import", database),
        "`import` of it again": seconds(LEADLINE, "import", database),
        "Optuna loads its journal": seconds(
            sys.executable, "-c", LOAD.format(JOURNAL.format(journal))
        ),
        "`import` of the journal": seconds(LEADLINE, "import", journal),
        "`export` as JSON": seconds(LEADLINE, "export", name, "-o", "a.json"),
        "`import` of the JSON": seconds(LEADLINE, "import", "a.json", "--name", f"json{size}"),
        "`export` as CSV": seconds(LEADLINE, "export", name, "-o", "a.csv"),
        "`import` of the CSV": seconds(LEADLINE, "import", "a.csv", "--name", f"csv{size}"),
    }


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    starts = {"`leadline --help`": (LEADLINE, "--help")}
    starts['`python -c "import optuna"`'] = (sys.executable, "-c", "import optuna")
    rows = [[name, statistics.median(seconds(*x) for _ in range(15))] for name, x in starts.items()]
    print_table(["", "seconds"], rows)
    with tempfile.TemporaryDirectory() as folder, ServerProcess(f"{folder}/leadline.db") as server:
        os.environ.update(LEADLINE_URL=server.url, LEADLINE_TOKEN=TOKEN)
        os.chdir(folder)
        times = [measure(size) for size in SIZES]
    rows = [[task, *(each[task] for each in times)] for task in times[0]]
    print_table(["seconds", *(f"{size:,} trials" for size in SIZES)], rows)


if __name__ == "__main__":
    main()
