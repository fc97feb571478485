"""Suggestions that go out as a file and come back with results. A ticket names each trial."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..client import Client
from ..errors import ApiError, InvalidInputError
from ..study import Study
from ..trial import Trial
from .cells import cell, csv_text

Row = dict[str, Any]
ROUNDING = 0.005
TICKET = re.compile(r"([\w.-]+)/([0-9a-f]{16})/(\d+)/(\d+)")
STALE = (
    "{0} has been deleted or restored since this ticket was written. To add the results as new"
    " trials, remove the ticket column and import with --name {0}"
)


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


def report(client: Client, rows: list[Row]) -> tuple[Counter[str], list[str]]:
    """What became of the rows, and why any were refused."""
    tickets = []
    for place, row in enumerate(rows, 1):
        if not (ticket := isinstance(row, dict) and TICKET.fullmatch(str(row.get("ticket")))):
            raise InvalidInputError(f"row {place} lacks the ticket that `leadline suggest` wrote")
        tickets.append(ticket.groups())
    outcomes, refusals = Counter[str](), []
    for row, (name, id, number, attempt) in zip(rows, tickets, strict=True):
        try:
            outcomes[_report(Study(client.connection, name, id), number, int(attempt), row)] += 1
        except ApiError as error:
            outcomes["refused"] += 1
            stale = str(error).startswith("Leadline-Study-Id")
            refusals.append(f"trial {number}: {STALE.format(name) if stale else error}")
    return outcomes, refusals


def _report(study: Study, number: str, attempt: int, row: Row) -> str:
    if not (result := _result(row)):
        return "with no `value` yet"
    trial = study.call("GET", f"/trials/{number}")
    for name, suggested in trial["params"].items():
        if not _same(used := row.get("params", {}).get(name, suggested), suggested):
            raise InvalidInputError(
                f"{name} was {suggested}, not {used}. Import other settings with no ticket column"
            )
    study.call("POST", f"/trials/{number}/report", result | {"attempt": attempt})
    return "reported" if trial["state"] in ("queued", "running") else "had ended already"


def _same(a: Any, b: Any) -> bool:
    """A spreadsheet may have rounded it."""
    numbers = type(a) in (int, float) and isinstance(b, float)
    return math.isclose(a, b, rel_tol=ROUNDING) if numbers else bool(a == b)


def _result(row: Row) -> Row:
    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: x for name, x in value.items() if x is not None} or None
        return value

    said = {
        k: x for k in ("value", "values", "sem", "metrics") if (x := filled(row.get(k))) is not None
    }
    if isinstance(said.get("values"), dict) and len(said["values"]) == 1:  # as --metric names it
        [said["value"]] = said.pop("values").values()
    if row.get("failure"):
        return said | {"failed": str(row["failure"])}
    return said if said.keys() & {"value", "values"} else {}
