"""How one file writes its numbers and times. Its unambiguous cells settle the others."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property

from dateutil.parser import parse as parse_time

from .cells import NUMBER_LIKE

GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’])\d{3}(\1\d{3})*")  # as in 1,234
LIST = re.compile(r"[1-9]\d*(,[1-9]\d*)+")
WIDTH = "(" + "|".join(str(2**power) for power in range(4, 14)) + ")"
WIDTHS = re.compile(f"{WIDTH}(,{WIDTH})+")  # of layers, and no sign of a decimal comma
TIDY = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " ", "\u2009": " "})
SHORT_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")


class Notation:
    """Each method raises ValueError for a cell that it cannot be sure of."""

    def __init__(
        self, rows: list[list[str]], separator: str, decimal: str | None, day_first: bool | None
    ) -> None:
        self._rows, self._separator = rows, separator
        self.given_decimal, self._given_order = decimal, day_first

    def number(self, text: str) -> float | str:
        """For a cell that looks like one. If it is not, as 1.2.3 is not, it stays text."""
        number = _tidied(text)
        mark = self._decimal if "." in number or "," in number else "."
        if mark is None and GROUPED.fullmatch(number):
            if (marks := re.findall(r"[.,]", number)) == [","] or self._separator == ";":
                raise ValueError(f"{text} may be in the thousands; give --decimal . or --decimal ,")
            mark = "." if len(marks) == 1 or "," in marks else ","
        whole, point, rest = number.partition(mark or ".")
        whole = re.sub(r"[., '’]", "", whole) if GROUPED.fullmatch(whole) else whole
        spelled = whole + "." * bool(point) + rest
        try:
            if text.endswith("%"):
                return float(f"{float(spelled):.17f}e-2")
            return int(spelled) if spelled.lstrip("+-").isdecimal() else float(spelled)
        except ValueError:
            return text

    def lists(self, texts: set[str]) -> list[str]:
        """A column's cells such as "256,128", if the column shows that they are no numbers."""
        found = [text for text in texts if "," in text]
        if not all(map(LIST.fullmatch, found)):
            return []
        if self._decimal == ",":
            return found if any(text.count(",") > 1 for text in found) else []
        widths = all(map(WIDTHS.fullmatch, found))
        return found if widths or not all(map(GROUPED.fullmatch, found)) else []

    def first_list(self, columns: set[int]) -> tuple[int, int] | None:
        """Its row and column, if every decimal comma could be a list's, in one of these columns."""
        if self._separator != "," or self.given_decimal or self._decimal != ",":
            return None
        first = None
        for row, cells in enumerate(self._rows):
            for column, text in enumerate(cells):
                if "," in text and NUMBER_LIKE.fullmatch(text):
                    if column not in columns or not LIST.fullmatch(text):
                        return None
                    first = first or (row, column)
        return first

    def time(self, text: str) -> str:
        """In ISO form. One without a zone is taken as UTC."""
        date = SHORT_DATE.match(text)
        if date and self._day_first is None and int(date[1]) != int(date[3]):
            raise ValueError(f"is the day or the month first in {text}? Give --dates dmy or mdy")
        try:
            time = _parsed(text, day_first=bool(date and self._day_first))
        except (ValueError, OverflowError):
            raise ValueError(f"{text!r:.60} is not a time such as 2026-01-31 14:05") from None
        return time.replace(tzinfo=time.tzinfo or UTC).isoformat()

    @cached_property
    def _decimal(self) -> str | None:
        if self.given_decimal:
            return self.given_decimal
        found = None
        for number in map(_tidied, filter(NUMBER_LIKE.fullmatch, self._cells())):
            marks = re.findall(r"[.,]", number)
            lone = marks and marks.count(marks[-1]) == 1
            if lone and not (GROUPED.fullmatch(number) or WIDTHS.fullmatch(number)):
                found = str(marks[-1])
                # Between commas, "40,20" is more likely a list, if any other number has a point.
                if found == "." or self._separator != ",":
                    break
        return found

    @cached_property
    def _day_first(self) -> bool | None:
        if self._given_order is not None:
            return self._given_order
        orders = set()
        for date in filter(None, map(SHORT_DATE.match, self._cells())):
            if date[2] == "." or max(int(date[1]), int(date[3])) > 12:
                orders.add(int(date[3]) <= 12)
        return orders.pop() if len(orders) == 1 else None

    def _cells(self) -> Iterator[str]:
        return (text for row in self._rows for text in row)


def _tidied(text: str) -> str:
    return text.translate(TIDY).removesuffix("%").strip()


def _parsed(text: str, day_first: bool) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if re.fullmatch(r"[\d.,]+", text) and not SHORT_DATE.match(text):
            raise  # a bare number could be of days or of seconds
        return parse_time(text, dayfirst=day_first)
