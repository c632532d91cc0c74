"""A table that arrives line by line -> each window, as soon as its last row is there.

Each machine's latest rows are kept. When they may hold a new window, they are read as a file's rows would be.
"""

import codecs
import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from seabench.datasets.errors import DataError
from seabench.datasets.user import cells, headers
from seabench.datasets.user.inputs import InputReader, TooFewRows
from seabench.datasets.user.recordings import Recordings
from seabench.datasets.user.sheets import Sheet
from seabench.datasets.windows import Windows

NAME = "Standard input"
MOST_BYTES_A_ROW = 1 << 20


def _arrivals(stream: io.BufferedIOBase) -> Iterator[list[str]]:
    """The whole lines that have come since the last time. It waits only while there is none."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
    unfinished = ""
    try:
        while data := stream.read1(MOST_BYTES_A_ROW):
            *lines, unfinished = (unfinished + decoder.decode(data)).split("\n")
            if len(unfinished) > MOST_BYTES_A_ROW:
                raise DataError(f"{NAME} has a line of more than {MOST_BYTES_A_ROW:,} characters.")
            yield lines
        yield (unfinished + decoder.decode(b"", final=True)).splitlines()
    except UnicodeError:
        raise DataError(f"{NAME} is not UTF-8 text.") from None


@dataclass
class _Machine:
    rows: dict[int, list[str]] = field(default_factory=dict)
    """By line."""
    due_at: int = 0
    """The number of `rows` at which the next window may be whole."""


class ArrivingTable:
    """Reads a header, and then one row a line, with each machine's rows in order of time."""

    def __init__(self, reader: InputReader) -> None:
        self.reader, self.lines_read = reader, 0
        self._above: list[str] = []
        self._header: headers.Header | None = None
        self._machines: defaultdict[tuple[str, ...], _Machine] = defaultdict(lambda: _Machine(due_at=reader.length))

    def windows(self, stream: io.BufferedIOBase) -> Iterator[tuple[Windows, pd.DataFrame]]:
        """The new windows and where each ends, whenever some are whole."""
        found = False
        for lines in _arrivals(stream):
            answered = self.lines_read
            if (due := self._take(lines)) and (cut := self._cut(due, answered)):
                found = True
                yield cut
        if not self._header:
            raise self._no_header()
        if not found:
            raise DataError(f"{NAME} ended without the {self.reader.length} consecutive rows that the model needs.")

    def _no_header(self) -> DataError:
        return DataError(f"{NAME} has no header that names the sensors: {cells.listed(self.reader.sensors)}.")

    def _look_for_header(self, line: str) -> None:
        self._above.append(line)
        if len(self._above) > headers.TITLE_LINES:
            raise self._no_header()
        sensors = set(map(cells.key, self.reader.sensors))
        header = headers.find_header([line], self.reader.sensors, NAME) if line.strip() else None
        if header and sensors & set(map(cells.key, header.titles)):
            self._header, layout = header, self.reader.layout
            naming = [cells.key(name) for name in (layout.domain_column, layout.group_column) if name]
            self._naming = [index for index, title in enumerate(header.titles) if cells.key(title) in naming]
            Sheet.of(pd.DataFrame(columns=header.titles), NAME)  # refuses a name that stands twice

    def _take(self, lines: list[str]) -> list[_Machine]:
        """File each line under its machine, and return the machines that may now have a new window."""
        touched = {}
        for line in lines:
            self.lines_read += 1
            if not self._header:
                self._look_for_header(line)
            elif any(row := self._cells(line, self._header)):
                name = tuple(cells.folded(row[index]) for index in self._naming)
                machine = touched[name] = self._machines[name]
                machine.rows[self.lines_read] = row
        return [machine for machine in touched.values() if len(machine.rows) >= machine.due_at]

    def _cells(self, line: str, header: headers.Header) -> list[str]:
        width = len(header.titles)
        try:
            [row] = csv.reader([line], delimiter=header.separator, skipinitialspace=True)
        except csv.Error as error:
            raise DataError(f"{NAME}, line {self.lines_read}: {error}") from None
        if any(map(str.strip, row[width:])):
            raise header.too_many_cells(NAME, self.lines_read)
        return (row + [""] * width)[:width]

    def _sheet(self, due: list[_Machine]) -> Sheet:
        assert self._header
        rows = dict(sorted(row for machine in due for row in machine.rows.items()))
        frame = pd.DataFrame(list(rows.values()), columns=self._header.titles, dtype="string[pyarrow]")
        sheet = Sheet.of(frame, NAME, points_by_default=self._header.points_by_default)
        index = pd.MultiIndex.from_product([[NAME], list(rows)])
        return replace(sheet, columns={key: column.set_axis(index) for key, column in sheet.columns.items()})

    def _cut(self, due: list[_Machine], answered: int) -> tuple[Windows, pd.DataFrame] | None:
        """The windows that end after the line `answered`, in the order in which their last rows came."""
        try:
            windows, positions = self.reader.from_sheets([self._sheet(due)])
        except TooFewRows:
            windows = None
        assert self.reader.recordings
        lines = self.reader.recordings.text["line"].to_numpy()
        self._forget_old_rows(due, self.reader.recordings, lines)
        if windows is None:
            return None
        ends = lines[windows.starts + windows.length - 1]
        new = np.argsort(ends)[np.sort(ends) > answered]
        return (windows[new], positions.iloc[new].reset_index(drop=True)) if len(new) else None

    def _forget_old_rows(self, due: list[_Machine], recordings: Recordings, lines: np.ndarray) -> None:
        """Keep each machine's rows from its last window on. They hold the stride's phase, and show the usual rate."""
        length, stride = self.reader.length, self.reader.stride
        owners = {line: machine for machine in due for line in machine.rows}
        latest = {}
        for start, size in zip(np.flatnonzero(recordings.starts), recordings.sizes):
            if size > 2 and lines[start] > lines[start + size - 1]:
                raise DataError(f"{NAME} must bring each machine's oldest row first, and line {lines[start]} is older.")
            skipped = max(0, size - length) // stride * stride
            missing = length - size if size < length else stride - (size - length) % stride
            latest[id(owners[lines[start]])] = lines[start + skipped : start + size].min(), missing
        for machine in due:
            first_line, missing = latest.get(id(machine), (self.lines_read + 1, length))
            machine.rows = {line: row for line, row in machine.rows.items() if line >= first_line}
            machine.due_at = len(machine.rows) + missing
