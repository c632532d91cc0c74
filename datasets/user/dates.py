"""From cells to seconds: dates, times of day and durations, however people write them."""

import warnings

import numpy as np
import pandas as pd

from seabench.datasets.errors import DataError
from seabench.datasets.user import cells, clocks

_DURATION = r"\d+ days?\b.*|PT?\d.*|[\d.]+ ?(?:ms|s|sec|min|h)"
_DATE_ALONE = (
    r"(?:\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4}|(?:19|20)\d{6}|[\d ,./-]*[A-Za-z]{3,9}[\d ,./-]{5,})(?:[ T]00:00:00)?"
)
_PACKED_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?"
_THREE_NUMBERS = r"^(?P<first>\d{1,2})[/.-](?P<second>\d{1,2})[/.-](?P<third>\d{4}|\d{2})\b,?"
_BEFORE_THE_DATE = r"^(?:[A-Za-z]{2,9}\.?,? |(\d+:[\d:.,]+(?: ?[AaPp][Mm])?),? )(\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}\b)"
"""A weekday or a time of day."""


def are_dates_alone(text: pd.Series) -> bool:
    distinct = text.drop_duplicates()
    return bool(distinct.str.fullmatch(_DATE_ALONE).all() and _parsed(distinct.head(1), "mixed").notna().all())


def are_moments(text: pd.Series) -> bool:
    """Whether every cell is a time of day, with a date or without."""
    distinct = text.drop_duplicates()
    return bool(distinct.str.contains(r"\d:\d\d").all() and _parsed(distinct, "mixed").notna().all())


def are_packed_dates(text: pd.Series) -> bool:
    """Whether these numbers are dates such as 20260131, in which a new month would look like a hole."""
    return bool(
        text.str.fullmatch(_PACKED_DATE).all() and text.str.len().nunique() == 1 and _packed(text).notna().all()
    )


def _packed(text: pd.Series) -> pd.Series:
    return _parsed(text.str.pad(14, "right", "0"), "%Y%m%d%H%M%S")


def _parsed(text: pd.Series, date_format: str) -> pd.Series:
    if date_format in clocks.PACKED_FORMATS:
        text = clocks.padded(text, date_format)
    with warnings.catch_warnings(action="ignore"):
        try:
            return pd.to_datetime(text, format=date_format, errors="coerce", utc=True)
        except ValueError as error:
            raise DataError(f"--date-format {date_format!r} is not valid: {error}") from None


def _since_1970(dates: pd.Series) -> np.ndarray:
    return (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds().to_numpy(float, na_value=np.nan)


def _as_iso(text: pd.Series) -> list[pd.Series]:
    """Every way to read dates such as 01/02/03 that gives each a valid month, rewritten with the year first."""
    parts = cells.extracted(text, _THREE_NUMBERS).drop_duplicates()
    if parts.empty:
        return [text]
    first, second, third = (parts[name].astype(int) for name in parts)
    short_years = (parts["third"].str.len() == 2).all()
    year = r"20\3" if short_years else r"\3"
    rewritings = []
    if second.between(1, 12).all():
        rewritings.append(rf"{year}-\2-\1")  # day first
    if first.between(1, 12).all():
        rewritings.append(rf"{year}-\1-\2")  # month first
    if short_years and second.between(1, 12).all() and third.between(1, 31).all():
        rewritings.append(r"20\1-\2-\3")  # year first
    if not rewritings:
        raise cells.fault(text, text != "", "starts a column that mixes day-first and month-first dates.")
    return [text.str.replace(_THREE_NUMBERS, rewriting, regex=True) for rewriting in rewritings]


def _date_seconds(text: pd.Series) -> np.ndarray:
    readings = []
    for reading in _as_iso(text.str.replace(_BEFORE_THE_DATE, r"\2 \1", regex=True).str.strip()):
        dates = _parsed(reading, "ISO8601")
        readings.append(_since_1970(dates if dates.notna().all() else _parsed(reading, "mixed")))
    complete = [seconds for seconds in readings if not np.isnan(seconds).any()]
    if not complete:
        problem = "is neither a number nor a date. Correct it, or give --date-format."
        raise cells.fault(text, np.isnan(readings[0]), problem)
    order = np.argsort(complete[0], kind="stable")
    if any((np.diff(seconds[order]) < 0).any() for seconds in complete[1:]):
        raise cells.fault(
            text, text != "", "can be read day first or month first. Give --date-format, such as %d/%m/%Y."
        )
    # The readings agree on the order. A wrong one takes consecutive days for months or years.
    return min(complete, key=np.ptp)


def _distinct_seconds(text: pd.Series, date_format: str | None, usual_format: str | None) -> tuple[np.ndarray, bool]:
    if chosen := date_format or usual_format:
        dates = _parsed(text, chosen)
        if dates.notna().all():
            has_day = any(code in chosen for code in ("%d", "%j", "%m", "%b", "%B", "%x", "%c", "%Y", "%y"))
            return (_since_1970(dates), False) if has_day else (_since_1970(dates) % clocks.DAY, True)
        if date_format:
            raise cells.fault(text, dates.isna(), f"does not match --date-format {date_format}.")
    if clocks.are_clock_times(text):
        return clocks.seconds(text), True
    if are_packed_dates(text):
        return _since_1970(_packed(text)), False
    if text.str.fullmatch(_DURATION).all():
        durations = pd.to_timedelta(text.astype(object), errors="coerce")
        if durations.notna().all():
            return durations.dt.total_seconds().to_numpy(), False
    # A time of day among dates would be read as today's.
    of_day = text.str.match(r"\d+:\d\d") & ~text.str.contains(r"\d{4}|/")
    if of_day.any():
        odd = ~of_day if of_day.mean() > 0.5 and not of_day.all() else of_day
        raise cells.fault(text, odd, "is not a time like the others. Correct it, or give --date-format.")
    return _date_seconds(text), False


def seconds(
    text: pd.Series, date_format: str | None = None, usual_format: str | None = None
) -> tuple[np.ndarray, bool]:
    """Each cell's time in seconds, and whether these are times of day.

    `date_format` must fit. `usual_format` is used if it does.
    """
    codes, _ = pd.factorize(text)
    values, is_clock = _distinct_seconds(text.drop_duplicates(), date_format, usual_format)
    return values[codes], is_clock


def fits(text: pd.Series, date_format: str) -> bool:
    return bool(_parsed(text.drop_duplicates(), date_format).notna().all())


def typed_seconds(column: pd.Series) -> np.ndarray:
    """The seconds of a column that already holds dates or durations."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(float)
    return _since_1970(pd.to_datetime(column, utc=True))
