"""Suggestions that go out as a file and come back with results. A ticket names each trial."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..client import Client
from ..errors import ApiError, InvalidInputError
from ..study import Study
from ..trial import Trial
from .cells import cell, csv_text

Row = dict[str, Any]
TICKET = re.compile(r"([\w.-]+)/([0-9a-f]{16})/(\d+)/(\d+)")


def blank_rows(study: Study, trials: list[Trial]) -> list[Row]:
    info = study.info()
    results: Row = (
        {"values": dict.fromkeys(info["objectives"])} if info["objectives"] else {"value": None}
    )
    limited = dict.fromkeys(
        name for name in info["constrained_metrics"] if name not in (info["objectives"] or ())
    )
    return [
        {"ticket": f"{study.name}/{study.id}/{trial.number}/{trial.attempt}", "seed": trial.seed}
        | {"params": trial.params}
        | ({"versus": trial.versus} if trial.versus else {})
        | results
        | ({"metrics": limited} if limited else {})
        | {"failure": None}
        for trial in trials
    ]


def as_json(rows: list[Row]) -> str:
    return json.dumps(rows, indent=2, ensure_ascii=False) + "\n"


def as_csv(rows: list[Row]) -> str:
    flat = [dict(_cells(row)) for row in rows]
    order = list(rows[0])
    header = sorted(
        {name: None for row in flat for name in row},
        key=lambda name: order.index(name.partition(".")[0]),
    )
    return "\ufeff" + csv_text([header, *([row.get(name, "") for name in header] for row in flat)])


def _cells(row: Row) -> Iterator[tuple[str, str]]:
    for field, value in row.items():
        for name, item in value.items() if isinstance(value, dict) else [(None, value)]:
            blank = item is None and field not in ("params", "versus")
            yield field if name is None else f"{field}.{name}", "" if blank else cell(item)


def report(client: Client, rows: list[Row]) -> tuple[int, int, list[str]]:
    """How many rows were taken, how many have no result yet, and why any others were refused."""
    tickets = [
        TICKET.fullmatch(str(row.get("ticket")) if isinstance(row, dict) else "") for row in rows
    ]
    if None in tickets:
        raise InvalidInputError(
            f"ticket: row {tickets.index(None) + 1} lacks the one that `leadline suggest` wrote"
        )
    taken, refusals = 0, []
    for row, (name, id, number, attempt) in zip(
        rows, (t.groups() for t in tickets if t), strict=True
    ):
        if result := _result(row):
            study = Study(client.connection, name, id)
            try:
                study.call("POST", f"/trials/{number}/report", result | {"attempt": int(attempt)})
                taken += 1
            except ApiError as error:
                refusals.append(f"trial {number}: {error}")
    return taken, len(rows) - taken - len(refusals), refusals


def _result(row: Row) -> Row:
    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: x for name, x in value.items() if x is not None} or None
        return value

    said = {
        k: x for k in ("value", "values", "sem", "metrics") if (x := filled(row.get(k))) is not None
    }
    if row.get("failure"):
        return said | {"failed": str(row["failure"])}
    return said if said.keys() & {"value", "values"} else {}
