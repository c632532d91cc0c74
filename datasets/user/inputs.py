"""Raw data to predict on -> windows, read, cut and scaled as in training."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from seabench.datasets import arrays, codes
from seabench.datasets.errors import DataError
from seabench.datasets.public import cmapss, files
from seabench.datasets.scaling import Scaler
from seabench.datasets.user import axes, cells, folders, table_files
from seabench.datasets.user.array_files import domain_names
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.ready_cut import mended
from seabench.datasets.user.recordings import Recordings, arrange, counted, mending_notes
from seabench.datasets.user.sheets import Sheet
from seabench.datasets.user.tables import Table
from seabench.datasets.user.tidy_frames import tidy
from seabench.datasets.windows import Windows, cut, from_array

Scalers = Mapping[str, Scaler]
"""By domain, with the target's first. That one also scales the rows of any domain that is not listed."""


class TooFewRows(DataError):
    """No recording is as long as a window."""


def read_input(
    data: Any, sensors: Sequence[str], length: int, scalers: Scalers, layout: Mapping[str, Any]
) -> tuple[Windows, pd.DataFrame]:
    """The windows in `data`, and where each ends. For a file or a table, standard error says how it was read.

    Args:
        data: a path, a DataFrame, or an array of windows.
        sensors: the model's sensors, which are matched by name.
        length: the steps in a window.
        scalers: the model's scalers.
        layout: the fields of `Layout`: what the model remembers, and what the user gave.
    """
    reader = InputReader(sensors, length, scalers, Layout.of(layout))
    windows, positions = reader.read(data)
    if isinstance(data, str | Path | pd.DataFrame):
        sys.stderr.writelines(f"{note}\n" for note in reader.notes)
    return windows, positions


class InputReader:
    """Reads data for one model, and keeps `notes` on what it did. The arguments are those of `read_input`."""

    def __init__(self, sensors: Sequence[str], length: int, scalers: Scalers, layout: Layout) -> None:
        self.sensors, self.length, self.scalers, self.layout = tuple(sensors), length, scalers, layout
        self.target, self.stride = next(iter(scalers)), layout.stride or length
        self.notes: list[str] = []
        self.label_column: str | None = None
        """If set, a table's labels are read too."""
        self.recordings: Recordings | None = None
        """The rows of the table that was last read from a path or from sheets."""
        if layout.stride is not None and layout.stride < 1:
            raise DataError(f"--stride must be at least 1, not {layout.stride}.")
        if layout.domain is not None and not self._known([layout.domain]):
            raise DataError(f"The model has no domain {layout.domain!r}. Choose from: {cells.listed(list(scalers))}.")

    def read(self, data: Any) -> tuple[Windows, pd.DataFrame]:
        if isinstance(data, pd.DataFrame):
            return self._from_frame(data)
        if not isinstance(data, str | Path):
            return self.from_values(data)
        if not (path := Path(data)).exists():
            raise DataError(f"There is no file {path}.")
        with folders.opened(path) as contents:
            if contents.arrays:
                return self._from_array_file(contents.arrays)
            if path.suffix.lower() == ".txt" and self.sensors == cmapss.SENSOR_NAMES and not _has_header(path):
                return self.from_sheets([_nasa_sheet(path, self.length)])
            wanted = replace(self._columns(), sensor_name_column=self.layout.sensor_name_column).names()
            sheets = folders.read_tables(contents, wanted)
            self.notes += contents.notes()
            return self.from_sheets([replace(sheet, domain=self._domain_of(sheet, contents.root)) for sheet in sheets])

    def _from_frame(self, frame: pd.DataFrame) -> tuple[Windows, pd.DataFrame]:
        recording = None if self.label_column else tidy(frame, self.sensors, self.layout)
        if not recording or len(frame) < self.length or self.scalers[self.target].method == "window":
            return self.from_sheets([table_files.from_frame(frame, "The table")])
        signal = self._scaled(recording.signal, {recording.domain: slice(None)})
        windows = cut(signal, [len(signal)], self.length, self.stride, np.full(len(signal), np.nan))
        return windows, recording.positions(windows.starts + self.length - 1)

    def _known(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that are the model's domains, as the model spells them."""
        return [name for name in cells.respelled(names, list(self.scalers)) if name in self.scalers]

    def _domain_of(self, sheet: Sheet, root: Path) -> str:
        """The domain that a file's place implies, by the rule of training if that finds one of the model's."""
        candidates = folders.possible_domains(root / sheet.name, sheet.domain, self.layout)
        return next(iter(self._known(candidates)), sheet.domain)

    def _columns(self) -> Columns:
        layout = self.layout
        return Columns(
            domain_column=layout.domain_column,
            group_column=layout.group_column,
            time_column=layout.time_column,
            condition_column=layout.condition_column,
            decimal=layout.decimal,
            date_format=layout.date_format,
            time_step=layout.time_step,
            sensor_columns=self.sensors,
        )

    def _columns_in(self, sheets: Sequence[Sheet]) -> Columns:
        """The columns of training that these sheets have."""

        def present(name: str | None) -> str | None:
            return name if name and any(sheet.has(name) for sheet in sheets) else None

        trained = self._columns()
        times = tuple(filter(present, trained.time_columns))
        if trained.group_column and not present(trained.group_column):
            self.notes.append(f"No column {trained.group_column!r}: each file is taken as one group.")
        if trained.time_columns and not times:
            self.notes.append(f"No column {trained.time_columns[0]!r}: the rows are taken in the file's order.")
        used = [name for name, left_out in zip(self.sensors, self.scalers[self.target].left_out) if not left_out]
        return replace(
            trained,
            domain_column=present(trained.domain_column),
            group_column=present(trained.group_column),
            time_column=times,
            condition_column=present(trained.condition_column),
            label_column=present(self.label_column),
            time_step=trained.time_step if times else None,
            sensor_columns=used,
            sensor_name_column=None if any(map(present, used)) else present(self.layout.sensor_name_column),
        )

    def from_sheets(self, sheets: Sequence[Sheet]) -> tuple[Windows, pd.DataFrame]:
        table = Table(sheets, self._columns_in(sheets), self.layout)
        data, timeline = arrange(table, self.layout.usual_step, self.layout.step_unit)
        data, _, mendings = data.mended()
        self.recordings = data
        self.notes += [*table.notes(), *counted(timeline.counts), *mendings]
        if empty := [name for name, column in zip(table.sensors, data.signal.T) if np.isnan(column).all()]:
            self.notes.append(f"Sensors that are empty throughout: {cells.listed(empty)}")
        signal = np.full((len(data.signal), len(self.sensors)), np.nan)
        signal[:, [self.sensors.index(name) for name in table.sensors]] = data.signal

        windows = replace(data, signal=signal).windows(self.length, self.stride)
        if not len(windows):
            raise TooFewRows(
                f"The model needs {self.length} consecutive rows, and the longest recording has {data.sizes.max()}."
            )
        self.notes += counted({"Recordings shorter than the window, left out": int((data.sizes < self.length).sum())})
        positions = data.positions(windows)
        if self.scalers[self.target].method == "window":
            windows = from_array(windows.values())
            return replace(windows, signal=self._scaled(windows.signal, {"": slice(None)})), positions
        conditions = data.text["condition"] if "condition" in table.roles else None
        return replace(windows, signal=self._scaled(signal, data.rows_by_domain(), conditions)), positions

    def _from_array_file(self, paths: Sequence[Path]) -> tuple[Windows, pd.DataFrame]:
        if len(paths) > 1:
            raise DataError(f"Give one file of windows, not {len(paths):,}.")
        [path] = paths
        if path.suffix.lower() == ".pt":
            name = re.sub(r"^(train|test)_", "", path.stem)
            return self.from_values(arrays.read_pt(path, path.name)[0], domains=np.array(name))
        stored = arrays.read_npz(path)
        if "x" in stored:
            return self.from_values(stored["x"], stored.get("sensors"), stored.get("domain", np.array(path.stem)))
        name = self.layout.domain or self.target
        if f"x_{name.lower()}" not in stored:
            raise DataError(f"{path.name} needs the windows as X or X_{name}. It has: {', '.join(stored)}.")
        return self.from_values(stored[f"x_{name.lower()}"], stored.get("sensors"), np.array(name))

    def from_values(
        self, given: Any, names: np.ndarray | None = None, domains: np.ndarray | None = None
    ) -> tuple[Windows, pd.DataFrame]:
        """`names` are the sensors', and `domains` has one name for each window, or one for all."""
        values = arrays.numeric_windows(given, "X")
        # Training's order of the axes comes first. A file's may differ, where its shape leaves no doubt.
        channels = self.layout.channels or "first"
        if values.ndim == 3 and axes.sensors_first(values, channels).shape[2] != self.length:
            channels = "last" if channels == "first" and domains is not None else "first"
        values = arrays.checked(axes.sensors_first(values, channels), "X")
        if names is not None:
            keys = [cells.key(name) for name in names.astype(str).ravel()][: values.shape[1]]
            if missing := [name for name in self.sensors if cells.key(name) not in keys]:
                raise DataError(f"The data has no sensor {missing[0]!r}, which the model needs.")
            values = values[:, [keys.index(cells.key(name)) for name in self.sensors]]
        if values.shape[1:] != (len(self.sensors), self.length):
            raise DataError(
                f"The model takes windows of {len(self.sensors)} sensors and {self.length} steps, "
                f"not {np.shape(given)[1:]}."
            )
        owners = domain_names(np.array("") if domains is None else domains)
        if len(owners) not in (1, len(values)):
            raise DataError("`domain` must have one entry for each window of X.")
        windows, counts = mended(values)
        self.notes += mending_notes(*counts)
        codes, distinct = pd.factorize(owners)
        of_row = np.broadcast_to(codes, len(values)).repeat(self.length)
        signal = self._scaled(windows.signal, {name: of_row == code for code, name in enumerate(distinct)})
        return replace(windows, signal=signal), pd.DataFrame({"window": range(len(values))})

    def _scaled(
        self, signal: np.ndarray, rows_of: Mapping[str, Any], conditions: pd.Series | None = None
    ) -> np.ndarray:
        """`signal`, with the rows of each domain under that domain's scaler."""
        scaled, spikes, used = np.empty(signal.shape, np.float32), 0, []
        for name, rows in rows_of.items():
            known = self._known([self.layout.domain or name])
            owner = known[0] if known else self.target
            scaler = self.scalers[owner]
            named = None if conditions is None else cells.spelled_as(conditions.iloc[rows], scaler.conditions)
            scaler = codes.with_new_codes(scaler, signal[rows], named)
            self.notes += codes.notes_on(scaler.codes, signal[rows], self.sensors)
            scaled[rows], counts = scaler.apply_and_count(signal[rows], self.length, named)
            spikes += int(counts.sum())
            how = f"{owner}'s" + (f" ({scaler.basis})" if scaler.basis else "")
            used.append(how if known else f"{how} for {name or 'all rows'}, as the target; see --domain")
        self.notes += [
            *counted({"Spikes interpolated": spikes}),
            f"Scaling used: {cells.listed(list(dict.fromkeys(used)))}",
        ]
        return scaled


def _has_header(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb"[A-Za-z]{2}|s\d", file.readline(1000)))


def _nasa_sheet(path: Path, length: int) -> Sheet:
    table_files.check_size([path])
    rows = cmapss.padded(files.numbers(path.read_bytes(), path.name, cmapss.COLUMNS), length)
    frame = pd.DataFrame(rows[:, [0, 1, *cmapss.SENSOR_COLUMNS]], columns=["engine", "cycle", *cmapss.SENSOR_NAMES])
    # The copies that pad a short engine get the cycles before its first.
    frame["cycle"] -= frame.groupby(["engine", "cycle"]).cumcount(ascending=False)
    return table_files.from_frame(frame.assign(condition=cmapss.conditions(rows)), path.name)
