"""Where a table's header is, below any title rows, and which separator it uses."""

import csv
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from seabench.datasets.errors import DataError
from seabench.datasets.user.cells import key

SEPARATORS = ",;\t| "
TITLE_LINES = 200
"""The header must lie within this many lines."""
MOST_HEADER_LINES = 20


class Merit(NamedTuple):
    """How much a row looks like the header. The first field that differs decides."""

    wanted_names: int
    several_cells: bool
    usual_separator: bool
    as_wide_as_the_data: bool
    earliness: int
    width: int


def best_header(rows: Sequence[Sequence[str]], wanted: Sequence[str], separator: str = ",") -> tuple[Merit, int] | None:
    """The likeliest header among the first rows of a table, and its index. `wanted` are names that it should hold."""
    keys = set(map(key, wanted))
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(widths):
        return None
    [(usual_width, _)] = Counter(filter(None, widths)).most_common(1)

    def merit(index: int) -> Merit:
        return Merit(
            wanted_names=len(keys & set(map(key, rows[index]))),
            several_cells=widths[index] > 1,
            usual_separator=separator != " ",
            as_wide_as_the_data=widths[index] >= usual_width - 1,
            earliness=-index,
            width=widths[index],
        )

    for index, width in enumerate(widths):
        if width > max(1, usual_width - 2) and keys and merit(index).wanted_names == len(keys):
            return merit(index), index  # no later row can beat it
    return max((merit(index), index) for index, width in enumerate(widths) if width)


class Header(NamedTuple):
    titles: list[str]
    separator: str
    lines_above: int
    lines: int
    """More than one if a quoted title holds a line break."""

    @property
    def points_by_default(self) -> bool:
        return self.separator in ", "

    def too_many_cells(self, name: str, line: int) -> DataError:
        return DataError(
            f"{name}, line {line} has more cells than the header. "
            f"A value that contains {self.separator!r} must be in quotes."
        )


def find_header(lines: Sequence[str], wanted: Sequence[str], name: str) -> Header:
    """The header among a file's first `lines`, under the separator that suits it best. Messages call it `name`."""
    lines = [line.removeprefix("# ") for line in lines]  # NumPy, for one, writes the header as a comment
    found = []
    for separator in SEPARATORS:
        # A row is read from each line on, as a quoted title may hold line breaks, and a line above a stray quote.
        readers = [
            csv.reader(lines[start : start + MOST_HEADER_LINES], delimiter=separator, skipinitialspace=True)
            for start in range(len(lines))
        ]
        rows = [next(reader, []) for reader in readers]
        if best := best_header(rows, wanted, separator):
            merit, index = best
            found.append((merit, Header(rows[index], separator, index, readers[index].line_num)))
            if wanted and merit.wanted_names == len(set(map(key, wanted))) and merit.several_cells:
                break
    if not found:
        raise DataError(f"{name} is empty.")
    return max(found)[1]
