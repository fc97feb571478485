"""`leadline import`, `leadline export` and `leadline suggest`."""

import contextlib
import json
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..errors import InvalidInputError, LeadlineError, WaitTimeoutError
from ..study import Study
from .common import AddCommand, add_local_option, connected, counted, positive

FORMAT = {"format": "leadline", "version": 1}
EXPORT_STARTS = (b'{"format": "leadline"', "\ufeffnumber,state,value,".encode())


def add_commands(add: AddCommand) -> None:
    taking = add("import", help="bring in Optuna studies, a CSV of results, an export or a batch")
    taking.add_argument("file", help="or the URL of an Optuna database")
    taking.add_argument("--name", help="the study's name here; a CSV is added to it if it exists")
    taking.add_argument("--study", action="append", default=[], help="only this Optuna study")
    table = taking.add_argument_group("for a CSV file")
    table.add_argument("--metric", action="append", default=[], help="the column of the result")
    table.add_argument("--direction", action="append", default=[], choices=["minimize", "maximize"])
    table.add_argument("--param", action="append", default=[], help="only such columns are tuned")
    table.add_argument(
        "--decimal", choices=".,", metavar="MARK", help=". or , if the file leaves doubt"
    )
    table.add_argument("--dates", choices=["dmy", "mdy"], help="if the file leaves doubt")
    taking.set_defaults(run=import_file)
    giving = add("export", help="write a study as JSON or CSV, which imports back whole")
    batch = add("suggest", help="write a batch of trials to a file, to be imported with results")
    batch.add_argument("--count", type=positive(int), default=1, metavar="N")
    batch.add_argument(
        "--days", type=positive(float), default=30, help="until they are handed out again"
    )
    for command, run, usual in ((giving, export, "json"), (batch, suggest, "csv")):
        command.add_argument("name", help="the study")
        command.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: print it")
        command.add_argument(
            "--format", choices=["json", "csv"], help=f"default: as FILE ends, or {usual}"
        )
        command.set_defaults(run=run, usual_format=usual)
    for command in (taking, giving, batch):
        add_local_option(command)


def import_file(arguments: Namespace) -> None:
    from .importing import bring_in

    bring_in(arguments)


def export(arguments: Namespace) -> None:
    if arguments.output and arguments.output.is_file():
        with arguments.output.open("rb") as file:
            if (start := file.read(100)) and not start.startswith(EXPORT_STARTS):
                raise InvalidInputError(
                    f"{arguments.output} exists, and is no export; name another"
                )
    with connected(arguments) as client, _output(arguments.output) as write:
        study = client.study(arguments.name)
        write([study.call("GET", "/trials.csv")] if _is_csv(arguments) else _as_json(study))


def suggest(arguments: Namespace) -> None:
    from ..formats import batch

    if arguments.output and arguments.output.exists():
        raise InvalidInputError(f"{arguments.output} exists, and may hold results; name a new file")
    with connected(arguments) as client, _output(arguments.output) as write:
        study = client.study(arguments.name)
        try:
            trials = study.ask_batch(
                arguments.count, timeout=0, heartbeat=False, lease=86_400 * arguments.days
            )
        except WaitTimeoutError as error:
            raise LeadlineError(f"{error}. Import the last batch, or raise the budget.") from None
        rows = batch.blank_rows(study, trials)
        write([batch.as_csv(rows) if _is_csv(arguments) else batch.as_json(rows)])
    print(
        f"{counted(len(trials), 'trial')}. Fill in the results, then `leadline import` the file.",
        file=sys.stderr,
    )


def _is_csv(arguments: Namespace) -> bool:
    ending = arguments.output.suffix.lower()[1:] if arguments.output else ""
    return bool(
        (arguments.format or (ending if ending in ("csv", "json") else arguments.usual_format))
        == "csv"
    )


def _as_json(study: Study) -> Iterator[str]:
    """A trial on each line."""
    yield json.dumps(FORMAT | {"study": study.info()}, ensure_ascii=False)[:-1] + ', "trials": ['
    after, separator = -1, "\n"
    while after is not None:
        page = study.call("GET", "/export", after=after, limit=5000)
        for trial in page["trials"]:
            yield separator + json.dumps(trial, ensure_ascii=False)
            separator = ",\n"
        after = page["next"]
    yield "\n]}\n"


@contextlib.contextmanager
def _output(path: Path | None) -> Iterator[Callable[[Iterable[str]], None]]:
    """A file is written aside, so that one that broke off never replaces a whole one."""
    if path is None or (path.exists() and not path.is_file()):
        with open(
            path or sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=bool(path)
        ) as out:
            yield out.writelines
        return
    if not path.parent.is_dir():
        raise InvalidInputError(f"there is no folder {path.parent}")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".leadline-") as folder:
        with open(f"{folder}/draft", "w", encoding="utf-8", newline="") as out:
            yield out.writelines
        os.replace(f"{folder}/draft", path)
