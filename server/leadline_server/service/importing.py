"""Takes in trials that were run elsewhere, as they were recorded."""

from ..domain.archive import Import, Imported, RecordedTrial
from ..domain.definition import Definition
from ..domain.errors import Invalid
from ..domain.fields import brief
from ..storage import trials
from ..storage.trials import TrialRow
from .change import Change
from .context import Context, StudyRef
from .ending import review
from .stopping import checkpoints

UNSAID: TrialRow = {"attempt": 0, "sem": None, "metrics": {}}
TIMES = ("created_at", "started_at", "finished_at")


def take_in(context: Context, ref: StudyRef, sent: Import) -> Imported:
    """All or nothing."""
    with context.changing(ref) as change:
        db, study = change.db, change.study
        definition = context.caches.get(db, study).definition
        known = trials.keyed(db, study.id, "import", [trial.key for trial in sent.trials])
        unrun = trials.unrun(db, study.id) if study.queued + study.void else {}
        new_rows: list[TrialRow] = []
        steps, keys, updated = [], {}, 0
        for index, trial in enumerate(sent.trials):
            number = min(known[trial.key]) if trial.key in known else None
            if trial.reason == "baseline" == unrun.get(0) and number is None:
                number = 0  # which creating the study has queued afresh
            elif number is not None and (
                number not in unrun or trial.state in ("queued", "running", "void")
            ):
                if trial.voided_from and number not in unrun:
                    [stored] = trials.some(db, study.id, [number])
                    updated += change.void(stored) is not stored
                continue
            place = study.next_number + len(new_rows) if number is None else number
            row, its_steps = _row(definition, trial, place, f"trials.{index}.")
            if number is None:
                new_rows.append(row)
            else:
                _replace(change, number, row)
                updated += trial.key in known
                del unrun[number]
            steps += [step | {"study_id": study.id, "number": place} for step in its_steps]
            if trial.key not in known:
                known[trial.key] = keys[trial.key] = {place: 0}
        change.add(definition.seed or 0, new_rows)
        trials.insert_steps(db, steps)
        trials.use_keys(db, study.id, "import", keys)
        if sent.baseline and not definition.baseline:
            change.redefine(definition.model_copy(update={"baseline": sent.baseline}))
        elif keys and not study.edition:  # only in an edited study are points looked for outside
            change.redefine(definition)
        study.exhausted &= not change.changed
    review(context, ref)
    return Imported(added=len(keys), updated=updated)


def _replace(change: Change, number: int, row: TrialRow) -> None:
    [stored] = trials.some(change.db, change.study.id, [number])
    trials.delete_steps(change.db, change.study.id, number)
    change.update(stored, **row)


def _row(
    definition: Definition, trial: RecordedTrial, number: int, field: str
) -> tuple[TrialRow, list[TrialRow]]:
    row = dict(vars(trial))
    del row["key"], row["number"], row["steps"]
    row |= {name: time.timestamp() for name in TIMES if (time := row[name])}
    for name in ("seed", "created_at"):
        if row[name] is None:
            del row[name]
    steps = list({(s.get("attempt", 0), s["step"]): UNSAID | s for s in trial.steps}.values())
    row["replicates"] = [UNSAID | result for result in trial.replicates]
    row["curve"] = checkpoints(definition, steps)
    row["memo"] = trial.memo if trial.number == number else None  # memos name trials by number
    if definition.paired != (trial.versus is not None):
        raise Invalid(f"{field}versus: the trials of a paired study have it, and no others")
    if definition.objectives and trial.value is not None:
        row["metrics"] = trial.metrics | {next(iter(definition.objectives)): trial.value}
    measured = all(trial.metrics.get(name) is not None for name in definition.other_objectives)
    if "complete" in (trial.state, trial.voided_from) and not measured:
        raise Invalid(f"{field}metrics: give a number for {brief(definition.other_objectives)}")
    if trial.state in ("queued", "running"):  # whoever ran it does not report here
        try:
            row |= {"state": "queued", "params": definition.allowed(trial.params, "params")}
        except Invalid as error:
            row |= {"state": "void", "failure": f"it was unfinished, and cannot be run ({error})"}
    return row, steps
