"""Which columns hold a table's time, and each row's time from them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from seabench.datasets.errors import DataError
from seabench.datasets.user import cells, clocks, dates
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.sheets import Sheet

SAMPLED_ROWS = 200
LEAST_TIMES = 20
"""A column with fewer different times is some other date, such as that of the last service."""


def _sample(column: pd.Series) -> pd.Series:
    return cells.names(column.head(SAMPLED_ROWS))


def _holds_times(column: pd.Series) -> bool:
    sample = _sample(column)
    is_daily = sample.is_unique and not sample.str.isdigit().any() and dates.are_dates_alone(sample)
    return column.dtype.kind == "M" or is_daily or dates.are_moments(sample)


def _unnamed_time_column(columns: Columns, sheets: Sequence[Sheet]) -> str | None:
    """The only column that gives every row of every sheet a date or a time of day."""
    found = []
    for title in (str(column.name) for column in sheets[0].free_columns(columns) if _holds_times(column)):
        if all(sheet.has(title) for sheet in sheets):
            text = pd.concat(cells.names(sheet.column(title)) for sheet in sheets)
            if (text != "").all() and text.nunique() >= LEAST_TIMES:
                found.append(title)
    return found[0] if len(found) == 1 else None


def _with_other_half(columns: Columns, sheet: Sheet) -> Columns:
    """Where the date and the time of day stand in two columns, both, in that order."""
    given = sorted(columns.time_columns, key=lambda name: clocks.are_clock_times(_sample(sheet.column(name))))
    if len(given) == 1:
        sample, free = _sample(sheet.column(given[0])), sheet.free_columns(columns)
        if clocks.are_clock_times(sample):
            given = [str(column.name) for column in free if dates.are_dates_alone(_sample(column))] + given
        elif dates.are_dates_alone(sample) and not sample.is_unique:
            given += [str(column.name) for column in free if clocks.are_clock_times(_sample(column))]
    if len(given) > 2:
        raise DataError(f"The time could stand in any of {cells.listed(given)}. Give --time-column DATE TIME.")
    return replace(columns, time_column=given[0] if len(given) == 1 else tuple(given))


def completed(columns: Columns, sheets: Sequence[Sheet], *, training: bool) -> Columns:
    """`columns`, with what the sheets show of their time. What `training` finds, a model remembers."""
    if len(columns.time_columns) > 2:
        raise DataError("--time-column takes one column, or a date's and a time's.")
    if training and not columns.time_columns:
        columns = replace(columns, time_column=_unnamed_time_column(columns, sheets))
    if not columns.time_columns:
        return columns
    columns = _with_other_half(columns, sheets[0])
    if training and len(columns.time_columns) == 1 and not columns.date_format:
        text = pd.concat(cells.names(sheet.column(columns.time_columns[0])) for sheet in sheets)
        columns = replace(columns, date_format=clocks.evident_packed_format(text))
    return columns


def _from_two_columns(
    day: pd.Series, clock: pd.Series, groups: np.ndarray, date_format: str | None, usual_format: str | None
) -> np.ndarray:
    if any(code in (date_format or usual_format or "") for code in ("%H", "%I")):
        return dates.seconds(day + " " + clock, date_format, usual_format)[0]
    days, _ = dates.seconds(day, date_format, usual_format)
    of_day, is_clock = dates.seconds(clock, next(iter(clocks.packed_formats(clock)), None))
    if not is_clock:
        raise cells.fault(clock, clock != "", "is not a time of day, as a second time column must be.")
    # A night shift may be logged under the date on which it began.
    shifts = groups * (len(days) + 1) + pd.factorize(days)[0]
    return days + clocks.across_midnight(of_day, shifts, dated=True)


def row_times(rows: pd.DataFrame, groups: np.ndarray, columns: Columns, trained: Layout) -> tuple[np.ndarray, str]:
    """Each row's time, and the unit: `s`, or nothing for plain numbers.

    Args:
        rows: as `Table.text`.
        groups: a number for each row's machine.
        columns: the options with which the table was read.
        trained: how a model's data was read, when predicting.
    """
    text, usual_format = rows["time"].rename(columns.time_columns[0]), trained.usual_date_format
    if "clock" in rows:
        clock = rows["clock"].rename(columns.time_columns[1])
        return _from_two_columns(text, clock, groups, columns.date_format, usual_format), "s"
    if "seconds" in rows and rows["seconds"].notna().all():
        return rows["seconds"].to_numpy(float), "s"

    has_format = columns.date_format or (usual_format and trained.step_unit == "s" and dates.fits(text, usual_format))
    if "time value" in rows and not has_format:
        numbers = rows["time value"].to_numpy(float)
        if not np.isfinite(numbers).all():
            raise cells.fault(text, ~np.isfinite(numbers), "is not a number, as the other times are.")
        if not dates.are_packed_dates(text):
            return clocks.numbers_across_midnight(numbers, groups), ""
    seconds, is_clock = dates.seconds(text, columns.date_format, usual_format)
    return clocks.across_midnight(seconds, groups) if is_clock else seconds, "s"
