"""How a trial is laid out in a CSV file, and how any JSON value is written in one cell."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any

FLAT = ["number", "state", "value", "sem", "reason", "failure", "worker", "attempt"]
FLAT += ["started_at", "finished_at", "seed"]
GROUPS = ["params", "versus", "metrics"]  # a column for each name within
NESTED = ["created_at", "stop_reason", "voided_from", "free", "abandoned", "key"]
NESTED += ["attributes", "steps", "replicates", "memo"]
WORDS = {"true": True, "false": False, "null": None}
EXCEL_WORDS = dict.fromkeys(["WAHR", "VRAI", "VERDADERO", "VERDADEIRO", "VERO", "WAAR"], True)
EXCEL_WORDS |= dict.fromkeys(["FALSCH", "FAUX", "FALSO", "ONWAAR"], False)
MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "<na>", "-")
NUMBER_LIKE = re.compile(r"[-+−]?([\d.,'’\s]*\d[\d.,]*([eE][-+−]?\d+)?\s*%?|inf|infinity)", re.I)
RISKY_STARTS = ("=", "+", "-", "@", "'")  # a spreadsheet would run these as formulas


def cell(value: Any) -> str:
    """Text that would be read as something else is put in quotes, as in JSON."""
    if type(value) in (int, float):
        return repr(value)
    if isinstance(value, str) and value == value.rstrip() and "\0" not in value:
        if value.lstrip().startswith(RISKY_STARTS):
            return f"'{value}"
        special = value.lower() in MISSING or value[0].isspace() or from_cell(value) != value
        if not special and not NUMBER_LIKE.fullmatch(value):
            return value
    return json.dumps(value, ensure_ascii=False)


def from_cell(text: str) -> Any:
    """For a cell that is not empty, and not a number."""
    if text[0] == "'" and text[1:].lstrip().startswith(RISKY_STARTS):
        return text[1:]
    if text[0] in '"[{':
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text
    return None if text == "None" else WORDS.get(text.lower(), EXCEL_WORDS.get(text, text))


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
