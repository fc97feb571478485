"""`leadline run` and `leadline create`."""

import os
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..client import Client
from ..errors import InvalidInputError, LeadlineError, NotFoundError
from ..study import Study
from .common import AddCommand, add_local_option, connected, positive

if TYPE_CHECKING:
    from ..formats.study_file import StudyFile

CLUSTERS = {"SLURM_JOB_ID": "Slurm", "SLURM_ARRAY_TASK_ID": "Slurm"}
CLUSTERS |= {"KUBERNETES_SERVICE_HOST": "Kubernetes", "JOB_COMPLETION_INDEX": "Kubernetes"}


def add_commands(add: AddCommand) -> None:
    running = add(
        "run", help="tune a command", usage="%(prog)s STUDY.yaml [options] [-- COMMAND ...]"
    )
    creating = add("create", help="create a study from a file, and run nothing")
    for command, action in ((running, run), (creating, create)):
        command.add_argument("file", type=Path, help="a study file, or a Weights & Biases sweep")
        command.add_argument("--name", help="default: the one in the file, or the file's own")
        command.add_argument("--budget", type=positive(int), metavar="N", help="of the whole study")
        command.add_argument(
            "--update", action="store_true", help="apply the file to a study that differs"
        )
        add_local_option(command)
        command.set_defaults(run=action)
    running.add_argument("--metric", metavar="NAME", help="as the command prints it, or run_time")
    running.add_argument("--parallel", type=positive(int), metavar="N", help="trials at once")
    running.add_argument(
        "--gpus", type=_gpus, default=[None], metavar="0,1", help="one for each slot, in turn"
    )
    running.add_argument("--timeout", type=positive(float), metavar="SECONDS", help="of one trial")
    running.add_argument(
        "--grace",
        type=positive(float),
        default=20,
        metavar="SECONDS",
        help="from a signal to the kill (20)",
    )
    running.add_argument(
        "--dir",
        type=Path,
        default=Path("leadline-runs"),
        help="for logs and checkpoints (leadline-runs)",
    )
    running.add_argument("--quiet", action="store_true", help="no progress bar")


def create(arguments: Namespace) -> None:
    file = _read(arguments)
    with connected(arguments, may_create=True) as client:
        print(_joined(client, file, arguments).name)


def run(arguments: Namespace) -> None:
    from ..runner.slots import Slots

    cluster = next((name for variable, name in CLUSTERS.items() if variable in os.environ), None)
    if cluster and not os.getenv("LEADLINE_URL") and not arguments.db:
        raise LeadlineError(
            f"In a {cluster} job, set LEADLINE_URL to a server that every job can reach. Without"
            " one, each would tune alone. If this job is the only one, give --db FILE."
        )
    file = _read(arguments)
    _settle_job(file, arguments)
    gpus = arguments.gpus
    with connected(arguments, may_create=True, patient=True) as client:
        study = _joined(client, file, arguments)
        slots = Slots(study, file.job, arguments.dir, arguments.grace)
        token = f"#token={client.token}" if hasattr(client, "token") and sys.stderr.isatty() else ""
        aims = slots.info["objectives"] or {slots.metrics[0]: slots.info["direction"]}
        _say(f"Tuning {study.name}, to {', '.join(f'{way} {name}' for name, way in aims.items())}")
        _say(f"Dashboard: {client.url}/studies/{study.name}{token}\nLogs: {slots.folder}")
        slots.run(
            [gpus[slot % len(gpus)] for slot in range(arguments.parallel or len(gpus))],
            not arguments.quiet,
        )
        if slots.signal:
            _say("Stopped. Unfinished trials are back in the queue, for the same command to go on.")
            raise SystemExit(128 + slots.signal)
        _say(f"{study.name} is done: {study.info()['status_reason']}")
        print(study.best())


def _read(arguments: Namespace) -> "StudyFile":
    from ..formats import study_file, sweep
    from ..formats.document import Document

    document = Document(arguments.file)
    file = (sweep if sweep.is_sweep(document) else study_file).from_document(document)
    file.name = arguments.name or file.name
    file.fields |= {"budget": arguments.budget} if arguments.budget else {}
    return file  # type: ignore[no-any-return]


def _settle_job(file: "StudyFile", arguments: Namespace) -> None:
    from ..runner.job import variables

    job, names = file.job, [str(name) for name in file.fields["space"]]
    if arguments.command:
        job.command, job.flags = arguments.command, None if job.sweep_paths else job.flags
    job.metric.name, job.timeout = (
        arguments.metric or job.metric.name,
        arguments.timeout or job.timeout,
    )
    job.settle(names)
    if not (
        job.metric.name or job.metric.pattern or job.metric.file or file.fields.get("objectives")
    ):
        raise InvalidInputError(
            f"{arguments.file}: give `metric`, or --metric: the name that the command prints,"
            " or run_time"
        )
    file.notes += [
        f"{' and '.join(sharing)} would share {variable}, so it is not set"
        for variable, sharing in variables(names).items()
        if len(sharing) > 1
    ]
    if unpassed := job.unpassed(names):
        file.notes.append(
            f"the command is not given {', '.join(unpassed[:8])}{', ...' * (len(unpassed) > 8)}: it"
            " must read them from LEADLINE_PARAMS_FILE or the LEADLINE_PARAM_ variables"
        )


def _joined(client: Client, file: "StudyFile", arguments: Namespace) -> Study:
    try:
        stored = client.study(file.name).info()
    except NotFoundError:
        stored = None
    _pin_metric(file, stored)
    rebudgeted = stored and arguments.budget and stored["budget"] != arguments.budget
    if rebudgeted:  # applied below, once the rest of the file is known to fit
        del file.fields["budget"]
    study = file.study(client, arguments.update)
    if rebudgeted:
        study.update(budget=arguments.budget)
    for note in file.notes:
        _say(f"Note: {note}")
    return study


def _pin_metric(file: "StudyFile", study: dict[str, Any] | None) -> None:
    """A study remembers what it measures, so that results of another metric never join it."""
    metric = file.job.metric.name or file.job.metric.pattern
    stored = study["attributes"] if study else {"metric": metric} if metric else {}
    if stored.get("metric", metric) != metric and metric:
        raise InvalidInputError(
            f"{file.name} measures {stored['metric']}, not {metric}; give another --name"
        )
    if isinstance(given := file.fields.get("attributes", {}), dict):
        file.fields["attributes"] = stored | given


def _gpus(listed: str) -> list[str | None]:
    found: list[str | None] = []
    for item in map(str.strip, listed.split(",")):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", item)
        found += map(str, range(int(span[1]), int(span[2]) + 1)) if span else [item]
    if not found or not all(found):
        raise ValueError
    return found


def _say(text: str) -> None:
    print(text, file=sys.stderr)
