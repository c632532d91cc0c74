"""Times of day: with colons or without, and running on through midnight."""

import numpy as np
import pandas as pd

from seabench.datasets.user import cells

DAY = 86_400
DAY_IN_UNITS = (1, 24, 1440, DAY)
LATEST_ARRIVAL = 7200
"""A clock that goes back by more seconds than this has come round to the next day."""
_CLOCK = r"^(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?:[.,:](?P<fraction>\d+))?"
_CLOCK += r" ?(?:(?P<half>[apAP])\.?[mM]\.?)?$"
PACKED_FORMATS = {
    "%H%M": r"\d{1,4}",
    "%H%M%S": r"\d{1,6}",
    "%H.%M": r"\d\d?(?:\.\d\d?)?",
    "%H.%M.%S": r"\d\d?\.\d\d\.\d\d",
}
"""Times of day that look like numbers or dates, and the pattern of each."""


def are_clock_times(text: pd.Series) -> bool:
    return len(cells.extracted(text, _CLOCK)) == len(text)


def seconds(text: pd.Series) -> np.ndarray:
    """Since midnight, of cells that `are_clock_times`."""
    parts = cells.extracted(text, _CLOCK)
    hour, minute, second = (("0" + parts[name]).astype(int).to_numpy() for name in ("hour", "minute", "second"))
    fraction = ("0." + parts["fraction"]).astype(float).to_numpy()
    if (parts["second"] == "").all() and (parts["fraction"] != "").any():  # minutes and seconds, as in 59:58.5
        return 60 * hour + minute + fraction
    half = parts["half"].str.lower().to_numpy(str)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    return 3600 * hour + 60 * minute + second + fraction


def padded(text: pd.Series, packed_format: str) -> pd.Series:
    """With the zeros that were lost as the times were stored as numbers: 5 becomes 0005, and 22.3 becomes 22.30."""
    if packed_format == "%H.%M":
        text = text.str.replace(r"^(\d+)$", r"\1.0", regex=True)
        return text.mask(text.str.contains(r"\.\d$"), text + "0")
    return text if "." in packed_format else text.str.zfill(len(packed_format))


def _packed_seconds(text: pd.Series, packed_format: str) -> np.ndarray | None:
    if not text.str.fullmatch(PACKED_FORMATS[packed_format]).all():
        return None
    fields = padded(text, packed_format).str.replace(".", "", regex=False).astype(int).to_numpy()
    fields = fields if "%S" in packed_format else 100 * fields
    hours, minutes, rest = fields // 10_000, fields // 100 % 100, fields % 100
    return 3600 * hours + 60 * minutes + rest if hours.max() < 24 and max(minutes.max(), rest.max()) < 60 else None


def packed_formats(text: pd.Series) -> list[str]:
    """Those in which every cell is a valid time of day."""
    distinct = text.drop_duplicates()
    return [each for each in PACKED_FORMATS if _packed_seconds(distinct, each) is not None]


def evident_packed_format(text: pd.Series) -> str | None:
    """The format of numbers such as 2359, if they are evenly spaced as times of day, and not as numbers."""

    def even_steps(values: np.ndarray) -> int:
        return int(np.unique(np.diff(np.sort(values)).round(6), return_counts=True)[1].max(initial=0))

    distinct = text.drop_duplicates()
    for each in packed_formats(distinct):
        if each == "%H.%M.%S":  # no date has a day or a month 00
            return each if distinct.str.contains(".00.", regex=False).any() else None
        as_times = _packed_seconds(distinct, each)
        assert as_times is not None
        if even_steps(as_times) >= even_steps(distinct.astype(float).to_numpy()) + 2:
            return each
    return None


def across_midnight(clock: np.ndarray, recordings: np.ndarray, *, dated: bool = False) -> np.ndarray:
    """Times of day, with a day added each time that a recording passes midnight.

    The file's order says when that is. Rows in no order are taken to span the shortest time that they can, unless
    they are `dated`, that is, each recording is one date's.
    """
    period = DAY * (clock.max() // DAY + 1)  # an elapsed time may show more than 24 hours
    order = np.argsort(recordings, kind="stable")
    times = clock.copy()
    for rows in np.split(order, np.flatnonzero(np.diff(recordings[order])) + 1):
        steps = np.diff(clock[rows])
        moves = steps[steps != 0] % period
        if not len(moves):
            continue
        forward = (moves <= period / 2).mean()
        if forward > 0.9 or forward < 0.1:
            direction = 1 if forward > 0.9 else -1  # some loggers write the newest row first
            onward = direction * steps
            days = (onward < -LATEST_ARRIVAL).astype(int) - (onward > period - LATEST_ARRIVAL)
            times[rows[1:]] += direction * period * days.cumsum()
        elif not dated:
            distinct = np.unique(clock[rows])
            start = distinct[np.diff(distinct, prepend=distinct[-1] - period).argmax()]
            times[rows] += period * (clock[rows] < start)
    return times


def numbers_across_midnight(numbers: np.ndarray, recordings: np.ndarray) -> np.ndarray:
    """Plain numbers, with a day added wherever they come round as a time of day does, and one step later."""
    if numbers.min() < 0 or numbers.max() > DAY:
        return numbers
    day = min(each for each in DAY_IN_UNITS if numbers.max() <= each)
    steps = pd.Series(numbers).groupby(recordings).diff()
    usual, goes_back = steps.median(), steps < -day / 2
    # A count that starts at 0 for each machine may come round at 24 or 1,440 too.
    starts_late = (numbers[steps.isna()] > usual).all()
    if starts_late and goes_back.any() and steps[goes_back].add(day).between(0, 2 * usual).all():
        return numbers + day * goes_back.groupby(recordings).cumsum().to_numpy()
    return numbers
