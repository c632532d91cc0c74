"""Raw data to predict on -> windows, cut and scaled as in training."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from seabench.datasets import arrays
from seabench.datasets.errors import DataError
from seabench.datasets.public import cmapss, files
from seabench.datasets.scaling import Scaler
from seabench.datasets.user import table_files
from seabench.datasets.user.recordings import gather
from seabench.datasets.windows import Windows, cut, fill_gaps, from_array

Scalers = Mapping[str, Scaler]
"""By domain, with the target's first. That one also scales the rows of any domain that is not listed."""


def read_input(
    data: Any, sensors: Sequence[str], length: int, scalers: Scalers, layout: Mapping[str, Any]
) -> tuple[Windows, pd.DataFrame]:
    """The windows, and where each ends."""
    if isinstance(data, pd.DataFrame):
        return _from_sheet(table_files.from_frame(data, "The table"), sensors, length, scalers, layout)
    if not isinstance(data, str | Path):
        return _from_values(np.asarray(data), None, sensors, length, scalers)
    if not (path := Path(data)).is_file():
        raise DataError(f"There is no file {path}.")
    if path.suffix.lower() == ".pt":
        return _from_values(arrays.read_pt(path, path.name)[0], None, sensors, length, scalers)
    if path.suffix.lower() == ".npz":
        stored = arrays.read_npz(path)
        if not (names := [name for name in ("x", f"x_{next(iter(scalers))}") if name in stored]):
            raise DataError(f"{path.name} needs the windows as X. It has: {', '.join(stored)}.")
        return _from_values(stored[names[0]], stored.get("sensors"), sensors, length, scalers, stored.get("domain"))
    table_files.check_size([path])
    if path.suffix.lower() == ".txt" and tuple(sensors) == cmapss.SENSOR_NAMES:
        return _from_sheet(_nasa_sheet(path, length), sensors, length, scalers, layout)
    return _from_sheet(table_files.read_sheet(path, sensors), sensors, length, scalers, layout)


def _nasa_sheet(path: Path, length: int) -> table_files.Sheet:
    rows = cmapss.padded(files.numbers(path.read_bytes(), path.name, cmapss.COLUMNS), length)
    frame = pd.DataFrame(rows[:, [0, 1, *cmapss.SENSOR_COLUMNS]], columns=["engine", "cycle", *cmapss.SENSOR_NAMES])
    return table_files.from_frame(frame.assign(condition=cmapss.conditions(rows)), path.name)


def _scale(
    signal: np.ndarray, length: int, scalers: Scalers, domains: Any = None, conditions: Any = None
) -> np.ndarray:
    owners = np.zeros(len(signal), int) if domains is None else pd.Index(list(scalers)).get_indexer(domains).clip(min=0)
    scaled = np.empty(signal.shape, np.float32)
    for index, scaler in enumerate(scalers.values()):
        if (rows := owners == index).any():
            scaled[rows] = scaler.apply(signal[rows], length, None if conditions is None else conditions[rows])
    return scaled


def _from_values(
    values: np.ndarray,
    names: np.ndarray | None,
    sensors: Sequence[str],
    length: int,
    scalers: Scalers,
    domains: Any = None,
) -> tuple[Windows, pd.DataFrame]:
    values = arrays.checked(values, "X")
    if names is not None:
        given = [table_files.key(name) for name in names.astype(str).ravel()][: values.shape[1]]
        if missing := [name for name in sensors if table_files.key(name) not in given]:
            raise DataError(f"The data has no sensor {missing[0]!r}, which the model needs.")
        values = values[:, [given.index(table_files.key(name)) for name in sensors]]
    if values.shape[1:] != (len(sensors), length):
        raise DataError(
            f"The model takes windows of {len(sensors)} sensors and {length} steps, not {values.shape[1:]}."
        )
    if domains is not None and domains.shape != (len(values),):
        raise DataError("`domain` must have one entry for each window of X.")
    windows = from_array(values)
    fill_gaps(windows.signal, [length] * len(values))
    signal = _scale(windows.signal, length, scalers, None if domains is None else domains.astype(str).repeat(length))
    return replace(windows, signal=signal), pd.DataFrame({"window": range(len(values))})


def _from_sheet(
    sheet: table_files.Sheet, sensors: Sequence[str], length: int, scalers: Scalers, layout: Mapping[str, Any]
) -> tuple[Windows, pd.DataFrame]:
    stride = layout.get("stride", length)
    if stride < 1:
        raise DataError(f"--stride must be at least 1, not {stride}.")
    named = {option.removesuffix("_column"): name for option, name in layout.items() if option.endswith("_column")}
    roles = {role: name for role, name in named.items() if table_files.key(name) in sheet.columns}
    data = gather([sheet], roles, sensors=sensors, decimal=layout.get("decimal"), date_format=layout.get("date_format"))
    windows = cut(data.signal, data.sizes, length, stride, np.full(len(data.signal), np.nan))
    if not len(windows):
        raise DataError(f"The model needs {length} consecutive rows, and the longest group has {data.sizes.max()}.")
    notes = data.notes + [
        f"No column {named[role]!r}: the rows are taken {how}."
        for role, how in (("group", "as one group"), ("time", "in the file's order"))
        if role in named.keys() - roles.keys()
    ]
    if short := (data.sizes < length).sum():
        notes.append(f"Groups shorter than the window, left out: {short:,}")
    sys.stderr.writelines(f"{note}\n" for note in notes)

    positions = data.positions(windows, roles)
    if next(iter(scalers.values())).method == "window":
        windows = from_array(windows.values())
        return replace(windows, signal=_scale(windows.signal, length, scalers)), positions
    domains, conditions = (data.text[role].to_numpy(str) if role in roles else None for role in ("domain", "condition"))
    return replace(windows, signal=_scale(data.signal, length, scalers, domains, conditions)), positions
