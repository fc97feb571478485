"""A CSV file as people save it: finds its separator and header, and reads it by column."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import InvalidInputError
from .cells import MISSING, NUMBER_LIKE, from_cell
from .notation import LIST, Notation
from .text import read_text

SEPARATORS = ",;\t|"
PREAMBLE = 50  # rows that may stand above the header
FOOTER = 20  # summaries that may stand below the table
SUMMARY = re.compile(r"(average|avg|mean|median|total|sum|min|max|best|std|stdev):?", re.I)
EXCEL_ERROR = re.compile(r"#[¡¿]?[A-Z][A-Z/0.]*[!?]?")  # as #DIV/0!, in any language
VERSION = re.compile(r"([1-9]\d*)\.(\d\d?)(?:\.\d+)?")
VERSION_NAME = re.compile(r"(?<![A-Za-z])(?i:version|python)|[a-z]Version")  # not "aversion"
ABSENT: Any = object()


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


class Sheet:
    """`is_known` tells a column that the header must have."""

    def __init__(
        self,
        path: Path,
        is_known: Callable[[str], bool],
        decimal: str | None = None,
        day_first: bool | None = None,
    ) -> None:
        self.path, text = path, read_text(path)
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
        self.notes: list[str] = []
        try:
            self.header = [name.strip() for name in next(islice(reader, start, None), [])]
            for cells in reader:
                cells = [text.strip() for text in cells]
                if not self._is_remark(cells):
                    self.rows.append(cells + [""] * (len(self.header) - len(cells)))
                    self.lines.append(reader.line_num)
        except csv.Error as error:
            raise InvalidInputError(
                f"{path}:{reader.line_num}: {error}; check its quotes"
            ) from None
        self._check_shape()
        self._notation = Notation(self.rows, self._separator, decimal, day_first)
        self._drop_summaries()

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
        return self._read(column, self._value)

    def settings(self, column: int, parameter: dict[str, Any] | None) -> list[Any]:
        """The same, for a parameter. A cell such as 02 or NA may be one of its choices."""
        choices, cells = (parameter or {}).get("choices", ()), {row[column] for row in self.rows}
        numbers = {str(choice) for choice in choices if type(choice) in (int, float)}
        texts = {choice for choice in choices if choice and isinstance(choice, str)} - numbers
        literal = [text for text in texts if text.lower() in MISSING or NUMBER_LIKE.fullmatch(text)]
        if parameter is None:
            literal += self._versions(column, cells)
            literal += self._notation.lists(cells)
        for kind in (LIST, VERSION):
            if any(map(kind.fullmatch, texts)):
                literal += filter(kind.fullmatch, cells - numbers)
        return self._read(column, self._value, literal)

    def check_for_lists(self, columns: set[int]) -> None:
        """These columns may hold lists, such as "40,20", unless others show decimal commas."""
        if found := self._notation.first_list(columns):
            row, column = found
            raise self.fault(
                row,
                f"{self.header[column]}: is {self.rows[row][column]} a list or a number? Give"
                " --decimal . for a list, or --decimal , for a number",
            )

    def numbers(self, column: int) -> list[Any]:
        """The same, where any other cell is a fault. NaN is a number here."""
        texts, numbers = [row[column] for row in self.rows], self._read(column, self._number)
        if any(text.endswith("%") for text in texts):
            for index, (text, number) in enumerate(zip(texts, numbers, strict=True)):
                if number is not ABSENT and 1 < abs(number) < math.inf and text[-1] != "%":
                    problem = f"is {text} a percentage, as others are? Give it a % too"
                    raise self.fault(index, f"{self.header[column]}: {problem}")
        pairs = zip(texts, numbers, strict=True)
        return [math.nan if text.lower() == "nan" else number for text, number in pairs]

    def times(self, column: int) -> list[Any]:
        return self._read(column, self._notation.time)

    def _versions(self, column: int, cells: set[str]) -> set[str]:
        """The cells, if they are versions among which 3.10 must not become 3.1."""
        cells = {text for text in cells if text.lower() not in MISSING}
        found = [version for text in cells if (version := VERSION.fullmatch(text))]
        if VERSION_NAME.search(self.header[column]) and any(len(v[2]) > 1 for v in found):
            return {text for text in cells if NUMBER_LIKE.fullmatch(text)}
        if len(found) < len(cells):
            return set()
        # No program writes 3.9 beside 3.10 for numbers, but a person might.
        short = {version[1] for version in found if len(version[2]) == 1}
        doubtful = {v[0] for v in found if v[1] in short and v[2] in ("10", "20")}
        for index, row in enumerate(() if self._notation.given_decimal else self.rows):
            if (text := row[column]) in doubtful:
                raise self.fault(
                    index,
                    f"{self.header[column]}: is {text} a version or the number {text[:-1]}? Put"
                    " the word version in the column's name, or give --decimal . for a number",
                )
        return set()

    def _is_remark(self, cells: list[str]) -> bool:
        """An empty row, the header again, a footnote, or a row of units."""
        filled = [text for text in cells if text]
        footnote = len(cells) == 1 < len(self.header) and not NUMBER_LIKE.fullmatch(cells[0])
        units = not self.rows and all(re.fullmatch(r"\(.*\)|-+", text) for text in filled)
        return not filled or cells == self.header or footnote or units

    def _drop_summaries(self) -> None:
        end, top = len(self.rows), max(1, len(self.rows) - FOOTER)
        while end > top and SUMMARY.fullmatch(next(filter(None, self.rows[end - 1]))):
            end -= 1
        for first in range(end, len(self.rows)):
            if self._sums_up(self.rows[first], self.rows[:first]):
                self.notes += [f"line {n} is passed over, as a summary" for n in self.lines[first:]]
                del self.rows[first:], self.lines[first:]
                return

    def _sums_up(self, row: list[str], above: list[list[str]]) -> bool:
        """Among text, `mean` may be a choice, so there the arithmetic has to bear it out."""
        label, *filled = (column for column, text in enumerate(row) if text)
        word, labels = row[label].lower(), {each[label] for each in above} - {""}
        if all(map(NUMBER_LIKE.fullmatch, labels)):
            return True
        total = word.startswith(("total", "sum"))
        if row[label] in labels or not (total or word.startswith(("av", "mean"))):
            return False

        def is_sum_or_mean(column: int) -> bool:
            said, cells = self._number(row[column]), [self._number(x[column]) for x in above]
            numbers = [number for number in cells if number is not ABSENT]
            if said is ABSENT or len(set(numbers)) < 2:
                return False
            return math.isclose(said * (1 if total else len(numbers)), sum(numbers), rel_tol=1e-3)

        try:
            return all(map(is_sum_or_mean, filled))
        except ValueError:
            return False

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

    def _read(
        self, column: int, read: Callable[[str], Any], literal: Sequence[str] = ()
    ) -> list[Any]:
        known: dict[str, Any] = {text: text for text in literal}
        for index, row in enumerate(self.rows):
            if (text := row[column]) not in known:
                try:
                    known[text] = ABSENT if text.lower() in MISSING else read(text)
                except ValueError as error:
                    raise self.fault(index, f"{self.header[column]}: {error}") from None
        return [known[row[column]] for row in self.rows]

    def _value(self, text: str) -> Any:
        return self._notation.number(text) if NUMBER_LIKE.fullmatch(text) else from_cell(text)

    def _number(self, text: str) -> Any:
        value = self._value(text)
        if isinstance(value, str) and re.fullmatch(r"-?\d+,\d+", value):
            return float(value.replace(",", "."))  # typed in, among written points
        if isinstance(value, str) and EXCEL_ERROR.fullmatch(value):
            return ABSENT
        if value is not None and type(value) not in (int, float):
            raise ValueError(f"{text!r:.60} is not a number")
        return ABSENT if value is None else value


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
