"""One table's cells, and the rows in it that are no data: blank lines, units, repeated headers, totals and remarks."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seabench.datasets.errors import DataError
from seabench.datasets.user import cells, numerals
from seabench.datasets.user.columns import Columns

MOST_UNIT_ROWS = 3
MOST_CLOSING_ROWS = 10
_NOTHING = pa.array(["", "-", "--", "---"])
_PHRASE = r"^[#`]|[^\d ].* "
_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|average|avg|mean|min(?:imum)?|max(?:imum)?|count|std ?(?:dev)?):?")


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, pd.Series]
    """By the `key` of their names. Rows are indexed by (file, line)."""
    domain: str = ""
    """The domain of its rows, if no column says."""
    points_by_default: bool = True
    """Whether 1.234 is about one, if nothing says otherwise."""
    left_out: tuple[tuple[str, str], ...] = ()
    """Columns that could not be read, and why."""

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str, first_line: int = 1, points_by_default: bool = True) -> Sheet:
        index = pd.MultiIndex.from_product([[name], range(first_line, first_line + len(frame))])
        columns: dict[str, pd.Series] = {}
        left_out = []
        for number, (title, column) in enumerate(frame.items(), 1):
            key, title = cells.key(title), " ".join(str(title).split())
            if _holds_containers(column):
                left_out.append((title, "lists or binary"))
            elif not key or key.startswith("unnamed: "):  # such as a saved index
                if (cells.names(column) != "").any():
                    left_out.append((f"column {number}", "unnamed"))
            elif key in columns:
                raise DataError(f"{name} has two columns named {title!r}. Rename or remove one.")
            else:
                columns[key] = column.set_axis(index).rename(title)
        if not columns:
            raise DataError(f"{name} has no named column.")
        return cls(name, columns, "", points_by_default, tuple(left_out))

    @property
    def index(self) -> pd.Index:
        return next(iter(self.columns.values())).index

    def has(self, name: str) -> bool:
        return cells.key(name) in self.columns

    def column(self, name: str) -> pd.Series:
        if not self.has(name):
            found = cells.listed([str(column.name)[:40] for column in self.columns.values()], 40)
            raise DataError(f"{self.name} has no column {name!r}. Its columns are: {found}.")
        return self.columns[cells.key(name)]

    def free_columns(self, options: Columns) -> list[pd.Series]:
        """Those to which the `options` give no role, and which they do not ignore."""
        taken = {cells.key(name) for name in (*options.roles().values(), *options.ignore_columns)}
        return [column for key, column in self.columns.items() if key not in taken]

    def with_constant(self, name: str, value: str) -> Sheet:
        column = pd.Series(value, self.index, "string[pyarrow]", name)
        return replace(self, columns=self.columns | {cells.key(name): column})

    def data_rows(self, skipped: Counter[str]) -> Sheet:
        """Without the rows that are no data. Those that held something are counted in `skipped`, by kind."""
        texts = []
        filled, titles = np.zeros(len(self.index), int), np.zeros(len(self.index), int)
        for column in self.columns.values():
            if column.dtype.kind in "biufmM":
                filled += column.notna().to_numpy(bool)
            else:
                texts.append(text := pa.array(cells.names(column)))
                filled += ~np.asarray(pc.is_in(text, _NOTHING))
                titles += np.asarray(pc.equal(text, str(column.name)))
        keep = (filled > 0) & (titles < len(self.columns))  # neither blank, nor the header again
        if texts and len(self.columns) > 2:
            remarks = _remarks(texts[0], filled, np.flatnonzero(keep))
            keep[remarks] = False
            skipped["text"] += len(remarks)
        for kind, find in (("units", _unit_rows), ("totals", _total_rows)):
            found = find(texts, np.flatnonzero(keep))
            keep[found] = False
            skipped[kind] += len(found)
        if not keep.any():
            raise DataError(f"{self.name} has no rows of data.")
        columns = self.columns if keep.all() else {key: column[keep] for key, column in self.columns.items()}
        # A workbook's cells have types, which show once the odd rows are gone.
        return replace(self, columns={key: column.infer_objects() for key, column in columns.items()})


def _holds_containers(column: pd.Series) -> bool:
    if column.dtype != object:
        return False
    return any(isinstance(value, bytes | list | tuple | dict | np.ndarray) for value in column.dropna().head(100))


def _remarks(first_column: pa.Array, filled: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those of the `rows` that hold one phrase, or that close the table with a name and at most a value."""
    lone = rows[filled[rows] == 1]
    phrases = lone[np.asarray(pc.match_substring_regex(first_column.take(lone), _PHRASE))]
    last = rows[-MOST_CLOSING_ROWS:]
    is_slight = (filled[last] <= 2) & (2 * filled[last] < filled.max(initial=0))
    is_slight &= np.asarray(pc.match_substring_regex(first_column.take(last), r"^\D"))
    footer = last[np.logical_and.accumulate(is_slight[::-1])[::-1]]
    return np.union1d(phrases, footer)


def _unit_rows(texts: list[pa.Array], rows: np.ndarray) -> np.ndarray:
    """Those of the first rows that have mostly words where the rows below have numbers, and their repeats."""
    tops = [text.take(rows[:30]).to_pylist() for text in texts]
    numeric = [top for top in tops if sum(map(numerals.is_number, top[1:])) > len(top) / 2]
    count = 0
    while count < min(MOST_UNIT_ROWS, len(rows)):
        filled = [top[count] for top in numeric if top[count].lower() not in cells.NO_VALUE | cells.BLANKS]
        if 2 * sum(map(numerals.is_number, filled)) >= len(filled):
            break
        count += 1
    is_units = np.zeros(len(rows), bool)
    for row in rows[:count]:
        is_units |= np.all([np.asarray(pc.equal(text, text[row]))[rows] for text in texts], axis=0)
    return rows[is_units]


def _total_rows(texts: list[pa.Array], rows: np.ndarray) -> np.ndarray:
    """Those of the last rows that say `Total` or the like, in a column that says so nowhere else."""
    last, totals = rows[-MOST_CLOSING_ROWS:], set()
    for text in texts:
        for row, cell in zip(last, text.take(last).to_pylist()):
            if _TOTAL.fullmatch(cell) and np.asarray(pc.equal(text, cell)).sum() == 1:
                totals.add(row)
    return np.array(sorted(totals), int)
