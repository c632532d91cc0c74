"""A shortcut for a DataFrame that is already one tidy recording, as a program passes it again and again.

On a few rows, the full reader spends far longer in pandas than the model takes to predict.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from seabench.datasets.outliers import HUGE, SENTINELS
from seabench.datasets.user import cells
from seabench.datasets.user.layout import Layout


class TidyFrame(NamedTuple):
    signal: np.ndarray
    domain: str
    places: list[pd.Series]
    """The columns that say where a row is."""
    has_time: bool

    def positions(self, ends: np.ndarray) -> pd.DataFrame:
        """As `Recordings.positions`, for the windows that end in these rows."""
        columns = {column.name: _text(column, ends) for column in self.places}
        return pd.DataFrame(columns if self.has_time else columns | {"line": ends + 1}, copy=False)


def _text(column: pd.Series, rows: np.ndarray) -> pd.api.extensions.ExtensionArray:
    if column.dtype.kind in "fM":
        return cells.names(column).array[rows]
    return pd.array([str(value) for value in column.to_numpy()[rows]], "string[pyarrow]")


def _is_one_name(column: pd.Series) -> bool:
    first, *others = column.tolist()
    is_plain = type(first) is int or (isinstance(first, str) and first == first.strip() != "")
    return is_plain and all(type(name) is type(first) and name == first for name in others)


def _keeps_the_pace(column: pd.Series, layout: Layout) -> bool:
    kinds = "M" if layout.step_unit else "iuf"
    if not (isinstance(column.dtype, np.dtype) and column.dtype.kind in kinds and layout.usual_step):
        return False
    steps = np.diff(column.to_numpy())
    steps = steps / np.timedelta64(1, "s") if layout.step_unit else steps
    return len(steps) > 0 and bool((np.abs(steps / layout.usual_step - 1) < 0.01).all())


def _readings(columns: Sequence[pd.Series]) -> np.ndarray | None:
    """(time, sensors), if all are plain numbers that need no mending."""
    if not all(isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf" for column in columns):
        return None
    signal = np.column_stack([column.to_numpy(float) for column in columns])
    is_sound = (np.abs(signal) <= HUGE).all() and not np.isin(signal.astype(np.float32), SENTINELS).any()
    return signal if is_sound else None


def tidy(frame: pd.DataFrame, sensors: Sequence[str], layout: Layout) -> TidyFrame | None:
    """The frame's one recording, or None if the full reader might make anything else of it."""
    time, titles = layout.time_column, frame.columns.tolist()
    naming = [title for title in (layout.domain_column, layout.group_column) if title]
    if layout.condition_column or layout.time_step or layout.date_format or not isinstance(time, str | None):
        return None
    places = [*naming, time] if time else naming
    if frame.empty or not {*sensors, *places} <= set(titles) or len(set(map(cells.key, titles))) < len(titles):
        return None
    columns = {title: frame[title] for title in places}
    if not all(_is_one_name(columns[title]) for title in naming):
        return None
    if time and not _keeps_the_pace(columns[time], layout):
        return None
    if (signal := _readings([frame[sensor] for sensor in sensors])) is None:
        return None
    domain = str(columns[layout.domain_column].iloc[0]) if layout.domain_column else ""
    return TidyFrame(signal, domain, list(columns.values()), bool(time))
