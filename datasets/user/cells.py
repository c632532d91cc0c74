"""From the text in a table's cells to numbers, times and names, however people spell them."""

import unicodedata
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seabench.datasets.domain import natural
from seabench.datasets.errors import DataError

MISSING = frozenset(
    {
        "",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "-nan",
        "null",
        "none",
        "nil",
        "<na>",
        "\\n",
        "-",
        "--",
        "\u2013",
        "\u2014",
        "?",
        ".",
    }
    | {"#n/a", "#div/0!", "#value!", "#num!", "#null!", "#ref!"}
)
_SPACERS = "[ '\u00a0\u202f\u2009\u2019]"
_OTHER = {".": ",", ",": "."}
_EITHER = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_WITH_UNIT = r"[+-]?[$€£] ?[+-]?[\d.,]+|[+-]?\d[\d.,]* ?\D{1,6}|\([\d.,]+\)"
_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})\b,?"


def _number_pattern(mark: str) -> str:
    spacer = f"(?:[{_OTHER[mark]}]|{_SPACERS})"
    grouped = rf"[1-9]\d{{0,2}}(?:{spacer}\d{{2,3}})*{spacer}\d{{3}}"
    return rf"(?i:[+-]?(?:(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?|inf|infinity))"


def fault(cells: pd.Series, wrong: pd.Series, problem: str) -> DataError:
    """Cells are indexed by (file, line)."""
    (file, line), value = next(iter(cells[wrong].items()))
    return DataError(f"{file}, line {line}: {str(value)[:60]!r} in the column {cells.name!r} {problem}")


def names(cells: pd.Series) -> pd.Series:
    """As text, which is empty where there is none. Whole floats lose their `.0`."""
    text = cells.astype("string[pyarrow]").fillna("").str.strip()
    return text.str.replace(r"\.0$", "", regex=True) if cells.dtype.kind == "f" else text


def one_spelling(text: pd.Series) -> tuple[pd.Series, dict[str, str]]:
    """Names that differ only in case, Unicode form or a final full stop take the commonest of their spellings.

    Single letters are left alone, as `a` and `A` may well be two classes. Also returns what was changed.
    """
    usual: dict[str, str] = {}
    changes = {}
    for name in text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        folded = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        if len(folded) > 1 and usual.setdefault(folded, name) != name:
            changes[name] = usual[folded]
    return text.replace(changes) if changes else text, changes


def ranked(text: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's index among the distinct names, in natural order."""
    codes, distinct = pd.factorize(text)
    ordered = sorted(distinct, key=natural)
    return pd.Index(ordered, dtype=distinct.dtype).get_indexer(distinct)[codes], ordered


def _present(cells: pd.Series) -> pd.Series:
    text = names(cells).str.replace("\u2212", "-")
    return text[~text.str.lower().isin(MISSING)]


def _cast(text: pd.Series) -> np.ndarray:
    return pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False).copy()


def _evidence(cells: pd.Series) -> set[str]:
    """The decimal marks that some cell leaves no doubt about."""
    text = _present(cells)
    text = text[~text.str.fullmatch(_EITHER)]
    return {
        mark
        for mark in ".,"
        if text[text.str.contains(mark, regex=False)].head(1000).str.fullmatch(_number_pattern(mark)).any()
    }


class Numbers:
    """Reads the numeric columns of one file, whose other columns may settle what `1.234` means."""

    def __init__(self, columns: Iterable[pd.Series], decimal: str | None, commas_separate: bool) -> None:
        self.columns, self.decimal, self.commas_separate = list(columns), decimal, commas_separate
        self._marks: set[str] | None = None

    def _mark(self, cells: pd.Series, text: pd.Series) -> str:
        if self.decimal or not (doubtful := text.str.fullmatch(_EITHER)).any():
            return self.decimal or max(_evidence(cells), default=".")
        if not (marks := _evidence(cells)):
            if self._marks is None:
                self._marks = {mark for column in self.columns for mark in _evidence(column)}
            marks = self._marks
        if len(marks) == 1:
            return min(marks)
        if self.commas_separate and not text.str.contains(",", regex=False).any():
            return "."
        raise fault(
            text, doubtful, "could have a decimal or a thousands mark. Say which is the decimal mark with --decimal."
        )

    def read_if_all_numbers(self, cells: pd.Series) -> np.ndarray | None:
        """For labels and times, which may rightly be text of which some looks like numbers."""
        if cells.dtype.kind == "b":
            return None
        numeric = (
            cells.dtype.kind in "iuf"
            or _present(cells).str.fullmatch(f"(?:{_number_pattern('.')}|{_number_pattern(',')})").all()
        )
        return self.read(cells) if numeric else None

    def read(self, cells: pd.Series) -> np.ndarray | None:
        """The values, NaN where missing; or None if this is a column of text."""
        if cells.dtype.kind in "biuf":
            return cells.to_numpy(float, na_value=np.nan, copy=True)
        if self.decimal == "." or (self.commas_separate and not self.decimal):
            try:
                return _cast(cells.replace("", None))
            except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
                pass  # not all plain numbers: look closer
        text = _present(cells)
        mark = self._mark(cells, text)
        valid = text.str.fullmatch(_number_pattern(mark))
        if not valid.all():
            with_unit = text.str.fullmatch(_WITH_UNIT)
            if valid.any() or with_unit.all() or _evidence(cells):
                raise fault(text, ~valid, "is not a number. Correct it, or leave the column out with --ignore-columns.")
            return None
        plain = text.str.replace(f"[{_OTHER[mark]}]|{_SPACERS}", "", regex=True).str.replace(",", ".")
        values = np.full(len(cells), np.nan)
        values[cells.index.get_indexer(text.index)] = _cast(plain)
        return values


def _dates(text: pd.Series, date_format: str | None = None) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        parsed = pd.to_datetime(text, format=date_format or "ISO8601", errors="coerce", utc=True)
        if not date_format and parsed.isna().any():
            parsed = pd.to_datetime(text, format="mixed", errors="coerce", utc=True)
    return parsed


def time_order(cells: pd.Series, date_format: str | None) -> np.ndarray:
    """Ranks for a column of dates or times of day."""
    text = names(cells)
    readings = [text]
    if not date_format and (parts := text.str.extract(_DAY_AND_MONTH).dropna()).size:
        first, second, last = (parts[column].astype(int) for column in parts)
        short = (parts[2].str.len() == 2).all()
        year = r"20\3" if short else r"\3"
        orders = [(second, rf"{year}-\2-\1"), (first, rf"{year}-\1-\2")] + [(second, r"20\1-\2-\3")] * int(
            short and last.between(1, 31).all()
        )
        readings = [
            text.str.replace(_DAY_AND_MONTH, order, regex=True) for month, order in orders if month.between(1, 12).all()
        ]
        if not readings:
            raise fault(text, text != "", "starts a column that mixes day-first and month-first dates.")
    try:
        parsed = [_dates(reading, date_format) for reading in readings]
    except ValueError as error:
        raise DataError(f"--date-format {date_format!r} is not valid: {error}") from None
    if not (ranks := [dates.rank(method="dense").to_numpy() for dates in parsed if dates.notna().all()]):
        raise fault(text, parsed[0].isna(), "is neither a number nor a date. Correct it, or give --date-format.")
    if any((other != ranks[0]).any() for other in ranks[1:]):
        raise fault(text, text != "", "can be read day first or month first. Give --date-format, such as %d/%m/%Y.")
    return ranks[0]
