"""What `leadline import` does: tells the kind of file, reads it, and says what came of it."""

import contextlib
import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..client import Client
from ..errors import ApiError, InvalidInputError, LeadlineError, NotFoundError
from ..formats import batch, optuna_database, optuna_journal
from ..formats.archive import Archive
from ..formats.columns import Columns, Reading
from ..formats.inference import spans
from ..formats.known import unheld
from ..formats.optuna_study import OptunaStudy
from ..formats.results import Results
from ..formats.sheet import Sheet
from ..formats.text import read_text
from ..garbage import uncollected
from ..study import Study
from .common import connected, counted
from .transfer import FORMAT


@uncollected()  # a large file is millions of objects
def bring_in(arguments: Namespace) -> None:
    source = arguments.file.removeprefix("sqlite:///")
    if "://" in source:
        return _optuna(optuna_database.read_server(source), arguments)
    path = Path(source)
    with path.open("rb") as file:
        start = file.read(4096)
    if start.startswith(b"SQLite format 3"):
        return _optuna(optuna_database.read_file(path), arguments)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"\x80")):
        raise InvalidInputError(f"{path} is a workbook, an archive or a pickle; save it as CSV")
    start = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if start.startswith(b"{") and b'"op_code"' in start.partition(b"\n")[0]:
        return _optuna(optuna_journal.read(path), arguments)
    with connected(arguments, may_create=True) as client:
        is_json = start.startswith(b"{") or start[:1] + start[1:].lstrip()[:1] == b"[{"
        return (_json if is_json else _csv)(client, path, arguments)


def _optuna(studies: list[OptunaStudy], arguments: Namespace) -> None:
    names = [study.name for study in studies]
    for name in set(arguments.study) - set(names):
        raise InvalidInputError(
            f"--study: there is no {name!r}, only {', '.join(map(repr, names))}"
        )
    studies = [study for study in studies if study.name in (arguments.study or names)]
    if arguments.name and len(studies) > 1:
        raise InvalidInputError(
            f"--name: choose one with --study, of {', '.join(map(repr, names))}"
        )
    if not studies:
        print("It holds no studies.")
    refused = 0
    with connected(arguments, may_create=True) as client:
        for study in studies:
            try:
                archive = study.archive()
                _store(archive, archive.home(client, arguments.name))
            except (ValueError, LookupError, TypeError) as error:
                print(f"leadline: {study.name!r} was not imported whole: {error}", file=sys.stderr)
                refused += 1
    if refused:
        raise LeadlineError(f"{refused} of {len(studies)} studies were refused")


def _json(client: Client, path: Path, arguments: Namespace) -> None:
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InvalidInputError(f"{path}: not valid JSON: {error}") from None
    if isinstance(content, list):
        return _report(client, content)
    if {name: content.get(name) for name in FORMAT} != FORMAT:
        raise InvalidInputError(
            f"{path} is not an export that this release can read. For a study file, use"
            " `leadline create`"
        )
    archive = Archive.of_export(content.get("study"), content.get("trials"))
    return _store(archive, archive.home(client, arguments.name))


def _csv(client: Client, path: Path, arguments: Namespace, existing: Study | None = None) -> None:
    with contextlib.suppress(NotFoundError):
        existing = existing or (client.study(arguments.name) if arguments.name else None)
    info = existing.info() if existing else None
    reading = Reading(arguments.metric, arguments.direction, arguments.param, info)
    day_first = arguments.dates and arguments.dates == "dmy"
    columns = Columns(Sheet(path, reading.is_known, arguments.decimal, day_first), reading)
    if columns.has("ticket"):
        return _report(client, columns.rows)
    archive = Results(columns).archive()
    if columns.has("study"):
        return _store(archive, archive.home(client, arguments.name))
    study = existing or archive.home(client, arguments.name)
    info, rows = info or study.info(), archive.trials
    space, new = info["space"], not existing and not any(info["counts"].values())
    if not (existing or new) and space.keys() == archive.fields["space"].keys():
        return _csv(client, path, arguments, study)  # by its ranges and choices, not by new ones
    archive.trials = unheld(rows, list(study.trials()))
    if new:
        archive.notes.append(
            f"its parameters are {', '.join(space)}, with the ranges that the rows span"
        )
    archive.notes += _outside(space, archive.trials)
    return _store(archive, study, held=len(rows) - len(archive.trials))


def _outside(space: dict[str, Any], trials: list[dict[str, Any]]) -> Iterator[str]:
    for name, parameter in space.items():
        values = (trial["params"][name] for trial in trials if name in trial["params"])
        if strays := [value for value in values if not spans(parameter, value)]:
            yield (
                f"{name}: outside the study's space in {counted(len(strays), 'row')}, as"
                f" {strays[0]!r:.40} is. To have those recommended, widen it in Settings"
            )


def _store(archive: Archive, study: Study, held: int = 0) -> None:
    added, updated = archive.store(study)
    known = held + len(archive.trials) - added - updated
    others = f", {updated} updated" * bool(updated) + f", {known} already there" * bool(known)
    print(f"{study.name}: {counted(added, 'trial')} added{others}")
    for note in archive.notes:
        print(f"  {note}")


def _report(client: Client, rows: list[Any]) -> None:
    outcomes, refusals = batch.report(client, rows)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) or "No rows")
    if refusals:
        raise ApiError("\n".join(refusals))
