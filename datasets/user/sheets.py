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

MOST_UNIT_ROWS = 3
MOST_TOTAL_ROWS = 6
_REMARK = r"^[#`]|[^\d ].* "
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
    def of(cls, frame: pd.DataFrame, name: str, first_line: int = 1, points_by_default: bool = True) -> "Sheet":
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

    def with_constant(self, name: str, value: str) -> "Sheet":
        column = pd.Series(value, self.index, "string[pyarrow]", name)
        return replace(self, columns=self.columns | {cells.key(name): column})

    def data_rows(self, skipped: Counter[str]) -> "Sheet":
        """Without the rows that are no data. Those that held something are counted in `skipped`, by kind."""
        texts = []
        filled, titles = np.zeros(len(self.index), int), np.zeros(len(self.index), int)
        for column in self.columns.values():
            if column.dtype.kind in "biufmM":
                filled += column.notna().to_numpy(bool)
            else:
                texts.append(text := pa.array(cells.names(column)))
                filled += np.asarray(pc.not_equal(text, ""))
                titles += np.asarray(pc.equal(text, str(column.name)))
        keep = (filled > 0) & (titles < len(self.columns))  # neither blank, nor the header again
        if texts:
            lone = np.flatnonzero(keep & (filled == 1) & (len(self.columns) > 2))
            remarks = lone[np.asarray(pc.match_substring_regex(texts[0].take(lone), _REMARK))]
            keep[remarks] = False
            rows = np.flatnonzero(keep)
            units, totals = _unit_rows(texts, rows), _total_rows(texts, rows)
            keep[units], keep[totals] = False, False
            skipped.update({"text": len(remarks), "units": len(units), "totals": len(totals)})
        if not keep.any():
            raise DataError(f"{self.name} has no rows of data.")
        columns = self.columns if keep.all() else {key: column[keep] for key, column in self.columns.items()}
        # A workbook's cells have types, which show once the odd rows are gone.
        return replace(self, columns={key: column.infer_objects() for key, column in columns.items()})


def _holds_containers(column: pd.Series) -> bool:
    if column.dtype != object:
        return False
    return any(isinstance(value, bytes | list | tuple | dict | np.ndarray) for value in column.dropna().head(100))


def _unit_rows(texts: list[pa.Array], rows: np.ndarray) -> np.ndarray:
    """Those of the first rows that have mostly words where the rows below have numbers."""
    tops = [text.take(rows[:30]).to_pylist() for text in texts]
    numeric = [top for top in tops if sum(map(numerals.is_number, top[1:])) > len(top) / 2]
    count = 0
    while count < min(MOST_UNIT_ROWS, len(rows)):
        filled = [top[count] for top in numeric if top[count].lower() not in cells.NO_VALUE | cells.BLANKS]
        if 2 * sum(map(numerals.is_number, filled)) >= len(filled):
            break
        count += 1
    return rows[:count]


def _total_rows(texts: list[pa.Array], rows: np.ndarray) -> np.ndarray:
    """Those of the last rows that say `Total` or the like, in a column that says so nowhere else."""
    last, totals = rows[-MOST_TOTAL_ROWS:], set()
    for text in texts:
        for row, cell in zip(last, text.take(last).to_pylist()):
            if _TOTAL.fullmatch(cell) and np.asarray(pc.equal(text, cell)).sum() == 1:
                totals.add(row)
    return np.array(sorted(totals), int)
