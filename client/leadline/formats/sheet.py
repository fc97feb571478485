"""A CSV file as people save it: finds its separator and header, and reads its numbers and times."""

import csv
import io
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from dateutil.parser import parse as parse_time

from ..errors import InvalidInputError
from .cells import MISSING, NUMBER_LIKE, from_cell
from .text import read_text

SEPARATORS = ",;\t|"
PREAMBLE = 50  # rows that may stand above the header
ABSENT: Any = object()
PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*")  # as in 1,234
TIDY = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " ", "\u2009": " "})
SHORT_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class Sheet:
    """`is_known` tells a column that the header must have."""

    def __init__(
        self,
        path: Path,
        is_known: Callable[[str], bool],
        decimal: str | None = None,
        day_first: bool | None = None,
    ) -> None:
        self.path, self._given_decimal, self._day_first = path, decimal, day_first
        text = read_text(path)
        csv.field_size_limit(len(text) + 1)
        self._separator, start = _layout(text, is_known)
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=self._separator,
            skipinitialspace=True,
            strict=True,
        )
        self.rows: list[list[str]] = []
        self.lines: list[int] = []
        try:
            self.header = [name.strip() for name in next(islice(reader, start, None), [])]
            for cells in reader:
                cells = [text.strip() for text in cells]
                if any(cells) and cells != self.header:
                    self.rows.append(cells + [""] * (len(self.header) - len(cells)))
                    self.lines.append(reader.line_num)
        except csv.Error as error:
            raise InvalidInputError(
                f"{path}:{reader.line_num}: {error}; check its quotes"
            ) from None
        self._check_shape()

    def fault(self, row: int, problem: str) -> InvalidInputError:
        return InvalidInputError(f"{self.path}:{self.lines[row]}: {problem}")

    def texts(self, column: int) -> list[Any]:
        """Cells as text, but for the quoting that `cell` adds."""
        values = ((row[column], row[column] and from_cell(row[column])) for row in self.rows)
        return [
            ABSENT if not text else value if isinstance(value, str) else text
            for text, value in values
        ]

    def values(self, column: int) -> list[Any]:
        """Each cell as the JSON value that it stands for, or ABSENT."""
        known = {text: self._value(text) for text in {row[column] for row in self.rows}}
        return [known[row[column]] for row in self.rows]

    def numbers(self, column: int) -> list[Any]:
        """The same, where any other cell is a fault. NaN is a number here."""
        values = self.values(column)
        for index, (value, row) in enumerate(zip(values, self.rows, strict=True)):
            if row[column].lower() == "nan":
                values[index] = float("nan")
            elif isinstance(value, str) and re.fullmatch(r"-?\d+,\d+", value):
                values[index] = float(value.replace(",", "."))  # typed in, among written points
            elif value is None:
                values[index] = ABSENT
            elif value is not ABSENT and type(value) not in (int, float):
                raise self.fault(
                    index, f"{self.header[column]}: {row[column]!r:.60} is not a number"
                )
        return values

    def times(self, column: int) -> list[Any]:
        """In ISO form. One without a zone is taken as UTC."""
        times = []
        for index, text in enumerate(row[column] for row in self.rows):
            time = None if text.lower() in MISSING else self._time(index, text)
            times.append(time.replace(tzinfo=time.tzinfo or UTC).isoformat() if time else ABSENT)
        return times

    def _check_shape(self) -> None:
        names = [name for name in self.header if name]
        for name in (name for index, name in enumerate(names) if name in names[:index]):
            raise InvalidInputError(
                f"{self.path}: two columns are called {name}; give one row of distinct names"
            )
        for index, row in enumerate(self.rows):
            if any(row[len(self.header) :]):
                raise self.fault(
                    index,
                    f"more cells than the header has; quote any that holds {self._separator!r}",
                )

    def _value(self, text: str) -> Any:
        if text.lower() in MISSING:
            return ABSENT
        if not NUMBER_LIKE.fullmatch(text):
            return from_cell(text)
        number = text.translate(TIDY).removesuffix("%").strip()
        mark = self._decimal if "." in number or "," in number else "."
        whole, point, rest = number.partition(mark)
        whole = re.sub(r"[., '’]", "", whole) if GROUPED.fullmatch(whole) else whole
        spelled = whole + "." * bool(point) + rest
        if mark == "," and "." in whole:  # a number with a point, among those with commas
            spelled = number
        try:
            if text.endswith("%"):
                return float(f"{float(spelled):.17f}e-2")
            return int(spelled) if spelled.lstrip("+-").isdecimal() else float(spelled)
        except ValueError:
            return text

    @cached_property
    def _decimal(self) -> str:
        """The mark that the file's unambiguous numbers use."""
        if self._given_decimal:
            return self._given_decimal
        doubtful = None
        for index, row in enumerate(self.rows):
            for text in filter(NUMBER_LIKE.fullmatch, row):
                number = text.translate(TIDY).removesuffix("%").strip()
                marks = re.findall(r"[.,]", number)
                if marks and GROUPED.fullmatch(number):
                    if (
                        doubtful is None
                        and len(marks) == 1
                        and (marks == [","] or self._separator == ";")
                    ):
                        doubtful = index, text
                elif (
                    marks
                    and marks.count(marks[-1]) == 1
                    and not (marks == [","] and self._separator == "," and self._has_points)
                ):
                    return str(marks[-1])
        if doubtful:
            raise self.fault(
                doubtful[0],
                f"{doubtful[1]} may be in the thousands or not; give --decimal . or --decimal ,",
            )
        return "."

    @cached_property
    def _has_points(self) -> bool:
        return any("." in text and PLAIN.fullmatch(text) for row in self.rows for text in row)

    def _time(self, index: int, text: str) -> datetime:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            day_first = bool(SHORT_DATE.match(text)) and self._days_come_first(index, text)
        try:
            if re.fullmatch(r"[\d.,]+", text) and not SHORT_DATE.match(text):
                raise ValueError
            return parse_time(text, dayfirst=day_first)
        except (ValueError, OverflowError):
            raise self.fault(
                index, f"{text!r:.60} is not a time such as 2026-01-31 14:05"
            ) from None

    def _days_come_first(self, index: int, text: str) -> bool:
        if self._day_first is None:
            dates = [date for row in self.rows for date in map(SHORT_DATE.match, row) if date]
            orders = {
                int(d[1]) > 12 or d[2] == "."
                for d in dates
                if max(int(d[1]), int(d[3])) > 12 or d[2] == "."
            }
            if len(orders) != 1 and any(int(date[1]) != int(date[3]) for date in dates):
                raise self.fault(
                    index,
                    f"is the day or the month first in {text}? Give --dates dmy or --dates mdy",
                )
            self._day_first = True in orders
        return self._day_first


def _layout(text: str, is_known: Callable[[str], bool]) -> tuple[str, int]:
    """The separator and the header's row: the widest row that has a known column, or the widest."""
    options = []
    for separator in SEPARATORS:
        rows = csv.reader(
            io.StringIO(text[: 2**20], newline=""), delimiter=separator, skipinitialspace=True
        )
        for index, row in enumerate(islice(rows, PREAMBLE)):
            width = sum(bool(name.strip()) for name in row)
            known = width > 1 and any(is_known(name.strip()) for name in row)
            options.append((known, width, -index, separator))
    *_, index, separator = max(options, default=(0, ","))
    return separator, -index
