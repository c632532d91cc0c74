"""From cells to numbers, however people write them: 1234.5, 1.234,5, 1 234,5, or true and false."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seabench.datasets.user import cells

SWITCHES = {"true": 1, "false": 0, "t": 1, "f": 0, "yes": 1, "no": 0, "y": 1, "n": 0, "on": 1, "off": 0}
SWITCHES |= {"open": 1, "closed": 0}
_ADVICE = "Correct it, or leave the column out with --ignore-columns."
_SPACERS = "[ '\u00a0\u202f\u2009\u2019]"
_OTHER_MARK = {".": ",", ",": "."}
_DOUBTFUL = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
"""1.234 is about one, or over a thousand."""
_DIGITS = r"\p{Nd}[\p{Nd}.,' ]*(?:[eE][+-]?\d+)?"
_UNIT = r"(?:[^\p{Nd}]+(?:[23][^\p{Nd}]*)?)?"
_MARKED_NUMBER = rf"(?:[^\p{{L}}\p{{Nd}}]*|[^\p{{Nd}}]*[=:] ?[+-]?){_DIGITS}{_UNIT}"
"""12.5 m3/h, <0.5, 7*, $4, (3.1), T=20"""
_WORD_AND_DECIMAL = rf"[^\p{{Nd}}]*\d+[.,]\d+{_UNIT}"
"""EUR 3.50, ca. 1.5; but also a version, such as v1.2"""


def _number_pattern(mark: str) -> str:
    spacer = f"(?:[{_OTHER_MARK[mark]}]|{_SPACERS})"
    grouped = rf"[1-9]\d{{0,2}}(?:{spacer}\d{{2,3}})*{spacer}\d{{3}}"
    return rf"(?i:[+-]?(?:(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?|inf|infinity))"


def _matches(text: pd.Series, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(pa.array(text), f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def _present(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The text of the cells that hold something, and which those are."""
    text = cells.names(column).str.replace("\u2212", "-")
    present = ~text.str.lower().isin(cells.NO_VALUE | cells.BLANKS).to_numpy(bool)
    return text[present], present


def _cast(text: pd.Series) -> np.ndarray:
    return pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False).copy()


def _certain_marks(text: pd.Series) -> set[str]:
    """The decimal marks that some cell leaves no doubt about."""
    text = text[~_matches(text, _DOUBTFUL)]
    holding = {mark: text[text.str.contains(mark, regex=False)].head(1000) for mark in ".,"}
    return {mark for mark, sample in holding.items() if _matches(sample, _number_pattern(mark)).any()}


_ANY_NUMBER = re.compile(f"{_number_pattern('.')}|{_number_pattern(',')}")


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return bool(_ANY_NUMBER.fullmatch(cell.replace("\u2212", "-")))


def are_numbers(column: pd.Series) -> np.ndarray:
    """`is_number`, for each cell."""
    return _matches(cells.names(column).str.replace("\u2212", "-"), _ANY_NUMBER.pattern)


def _are_marked_numbers(text: pd.Series) -> bool:
    """Whether a column without a single plain number is numbers all the same, with units or other marks."""
    if _matches(text, _MARKED_NUMBER).mean() >= 0.5:
        return True
    return _matches(text, _WORD_AND_DECIMAL).mean() >= 0.5 and text.nunique() > 10


class Numerals:
    """Reads the numeric columns of one file, whose other columns may settle what `1.234` means.

    `decimal` is the mark that the user gave for this file. `usual_decimal` was given for another, so it holds only
    if this file has nothing against it. `points_by_default` is for formats in which a decimal comma is rare.
    """

    def __init__(
        self, columns: Iterable[pd.Series], decimal: str | None, usual_decimal: str | None, points_by_default: bool
    ) -> None:
        self.columns, self.decimal, self.usual_decimal = list(columns), decimal, usual_decimal
        self.points_by_default = points_by_default

    @cached_property
    def _marks_in_file(self) -> set[str]:
        written = (column for column in self.columns if column.dtype.kind not in "biufmM")
        return {mark for column in written for mark in _certain_marks(_present(column)[0])}

    def _mark(self, text: pd.Series) -> str:
        marks, doubtful = _certain_marks(text), _matches(text, _DOUBTFUL)
        if len(marks) == 1:
            return min(marks)
        if self.decimal:
            return self.decimal
        if marks or not doubtful.any():  # with both marks in use, the cells of one will be refused
            return self.usual_decimal or "."
        if self.usual_decimal:
            if not self._marks_in_file or self.usual_decimal in self._marks_in_file:
                return self.usual_decimal
        elif len(self._marks_in_file) != 1 and self.points_by_default and not text.str.contains(",").any():
            return "."
        if len(self._marks_in_file) == 1:
            return min(self._marks_in_file)
        problem = "could have a decimal or a thousands mark. Say which is the decimal mark with --decimal."
        raise cells.fault(text, doubtful, problem)

    def _read_plain(self, column: pd.Series) -> np.ndarray | None:
        """The quick way, for a column of nothing but plain numbers with decimal points."""
        if column.dtype.kind in "iuf":
            return column.to_numpy(float, na_value=np.nan, copy=True)
        if (self.decimal or self.usual_decimal or ("." if self.points_by_default else None)) == ".":
            with suppress(pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
                return _cast(column.replace("", None))
        return None

    def read_if_all_numbers(self, column: pd.Series) -> np.ndarray | None:
        """For labels and times, which may rightly be text of which some looks like numbers."""
        if column.dtype.kind in "bmM":
            return None
        if column.dtype != object and (values := self._read_plain(column)) is not None:
            return values
        return self.read(column) if are_numbers(_present(column)[0]).all() else None

    def read(self, column: pd.Series) -> np.ndarray | None:
        """The values, NaN where missing; or None if this is a column of text."""
        if column.dtype.kind in "mM":
            return None
        if column.dtype.kind == "b":
            return column.to_numpy(float, na_value=np.nan, copy=True)
        plain = self._read_plain(column)
        return self._read_spelled(column) if plain is None else plain

    def _read_spelled(self, column: pd.Series) -> np.ndarray | None:
        text, present = _present(column)
        values = np.full(len(column), np.nan)
        switches = text.str.lower().isin(SWITCHES).to_numpy(bool)
        if switches.any() and (switches | text.isin(["0", "1"]).to_numpy(bool)).mean() > 0.9:
            positions = text.str.lower().map(SWITCHES | {"0": 0, "1": 1}).astype(float)
            if positions.isna().any():
                raise cells.fault(text, positions.isna(), f"is neither true nor false. {_ADVICE}")
            values[present] = positions
            return values
        mark = self._mark(text)
        valid = _matches(text, _number_pattern(mark))
        if not valid.all():
            if are_numbers(text).any() or _are_marked_numbers(text):
                raise cells.fault(text, ~valid, f"is not a number. {_ADVICE}")
            return None
        values[present] = _cast(
            text.str.replace(f"[{_OTHER_MARK[mark]}]|{_SPACERS}", "", regex=True).str.replace(",", ".")
        )
        return values
