"""64 workers on one `greedy` study and two servers, while everything fails at random."""

import tempfile
from pathlib import Path

from tests.support.faults import fault_run
from tests.support.postgres import Postgres

from .runs import print_table

SIZE = {"workers": 64, "budget": 2000, "seconds": 1.5, "faults": 60, "pause": 0.3, "seed": 1}


def main() -> None:
    postgres, outcomes = Postgres(), []
    try:
        for cluster in (None, postgres):
            with tempfile.TemporaryDirectory() as folder:
                db = cluster.new_database() if cluster else f"{folder}/a.db"
                outcomes.append(fault_run(db, cluster, Path(folder), **SIZE, algorithm="greedy"))
    finally:
        postgres.remove()
    rows = [[what, *(outcome.get(what, "") for outcome in outcomes)] for what in outcomes[1]]
    print_table(["", "SQLite", "Postgres"], rows)


if __name__ == "__main__":
    main()
