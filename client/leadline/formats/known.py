"""Knows a table's rows again by their content, however it has been sorted, saved or added to."""

from collections import Counter
from collections.abc import Iterable, Iterator

from .columns import Row
from .sheet import folded
from .text import fingerprint

UNFINISHED = ("queued", "running")


def content_keys(trials: Iterable[Row], by_seed: bool = True) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for trial in trials:
        key = _content(trial, by_seed)
        seen[key] += 1
        yield f"{key}-{seen[key]}"


def unheld(rows: list[Row], stored: list[Row]) -> list[Row]:
    """The rows that a study lacks, whichever way its trials came in.

    A row that has finished since takes the key it had while it ran, and so updates that trial.
    """
    held: dict[str, Row] = {}
    for by_seed in (False, True):  # a table need not name the seeds
        held |= zip(content_keys(stored, by_seed), stored, strict=True)
    waiting = {key for key, trial in held.items() if trial["state"] == "queued"}
    waiting -= {row["key"] for row in rows if row["state"] in UNFINISHED}
    news = [row for row in rows if row["key"] not in held or row["key"] in waiting]
    if not waiting:
        return news
    earlier_keys = content_keys(row | {"value": None} for row in news)
    return [
        row | {"key": key} if key in waiting else row
        for row, key in zip(news, earlier_keys, strict=True)
    ]


def _content(trial: Row, by_seed: bool) -> str:
    params = {name: x for name, x in trial["params"].items() if x is not None}  # as an empty cell
    value = None if trial["state"] in UNFINISHED else trial.get("value")
    said = [value, *(params[name] for name in sorted(params, key=folded))]
    key = fingerprint([f"{x:.12g}" if type(x) in (int, float) else x for x in said])
    return f"{key}-{trial['seed']}" if by_seed and "seed" in trial else key
