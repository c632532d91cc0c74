"""Signs that the rows of several machines lie among each other, where no column was named to tell them apart."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

CLEARLY = 0.8
"""One roughness is clearly lower than another below this ratio."""
MOST_ROWS = 20_000
LEAST_ROWS_A_NAME = 10
HOPPING = 0.2
"""A column hops if it changes in more than this share of the rows."""
_NOUNS = "machine|device|asset|equipment|unit|engine|turbine|pump|motor|fan|compressor|vehicle|cell|subject|patient"
_MACHINE = re.compile(f"(?i){_NOUNS}")
_IDENTIFIER = re.compile(f"(?i)(?:{_NOUNS}|serial)[ _-]?(?:id|no\\.?|nr\\.?|number|name)|serial")


class Stretch(NamedTuple):
    """The first rows of a domain, in order."""

    signal: np.ndarray
    counters: np.ndarray
    """The columns that were left out as counters: (rows, columns)."""
    starts: np.ndarray
    """Which rows start a recording."""
    has_groups: bool
    """Whether the user named a column of machines."""


def _roughness(signal: np.ndarray, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """How much each sensor changes between these pairs of rows, on average. NaN if it has no such pair."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        changes = np.abs(signal[later] - signal[earlier])
        return np.nanmean(np.where(np.isfinite(changes), changes, np.nan), axis=0)


def _from_row_to_row(signal: np.ndarray, lag: int = 1) -> np.ndarray:
    rows = np.arange(len(signal) - lag)
    return _roughness(signal, rows, rows + lag)


def repeats_every(signal: np.ndarray, count: int) -> bool:
    """Whether some sensor is clearly nearer to its value `count` rows before than to the last one."""
    signal = signal[:MOST_ROWS]
    return bool((_from_row_to_row(signal, count) < CLEARLY * _from_row_to_row(signal)).any())


def has_coarse_clock(signal: np.ndarray, times: np.ndarray) -> bool:
    """Whether rows that share a time are consecutive readings of one machine, whose clock is slower than its logger.

    Then the signal runs on from row to row, no less smoothly where the clock ticks.
    """
    signal, ticks = signal[:MOST_ROWS], np.diff(times[:MOST_ROWS]) != 0
    per_tick = max(2, round(len(signal) / (ticks.sum() + 1)))
    if per_tick >= len(signal) or repeats_every(signal, per_tick):
        return False
    within, across = (_roughness(signal, rows, rows + 1) for rows in (np.flatnonzero(~ticks), np.flatnonzero(ticks)))
    measured = (within > 0) & (np.diff(signal, n=2, axis=0) != 0).any(axis=0)  # neither a constant nor a counter
    smooth = (within < CLEARLY * _from_row_to_row(signal, per_tick)) & (across < 1.5 * within)
    return bool(measured.any() and smooth[measured].mean() >= 0.5)


def _takes_turns(names: np.ndarray) -> bool:
    """Whether the `names`, as numbers, come round at a steady pace."""
    earlier, later = _pairs_of_one_name(names)
    return bool((np.diff(names) != 0).mean() >= 0.8 and (later - earlier).std() < 0.6 * (later - earlier).mean())


def _pairs_of_one_name(names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows, and for each the next row of the same name."""
    order = np.argsort(names, kind="stable")
    same_name = np.diff(names[order]) == 0
    return order[:-1][same_name], order[1:][same_name]


def _is_smoother_by_name(names: np.ndarray, signal: np.ndarray) -> bool:
    within = _roughness(signal, *_pairs_of_one_name(names))
    # A sensor that never changes within a name is the name again.
    return bool(((within > 0) & (within < CLEARLY * _from_row_to_row(signal))).any())


def tells_recordings_apart(title: str, column: np.ndarray, stretch: Stretch) -> bool:
    """Whether `column`, of text or of whole numbers, names several machines or sensors within one recording."""
    names, distinct = pd.factorize(column)
    changes = (np.diff(names) != 0) & ~stretch.starts[1:]
    if not changes.any() or len(distinct) > len(names) / LEAST_ROWS_A_NAME:
        return False
    is_identifier = bool(_IDENTIFIER.fullmatch(title))
    is_a_machine = bool(_MACHINE.fullmatch(title)) and not set(distinct) <= {0, 1}  # or else it is on and off
    if changes.mean() > HOPPING:  # the rows lie among each other
        is_numbered = not stretch.has_groups and all(re.fullmatch(r"[A-Za-z]\D*\d+", str(name)) for name in distinct)
        may_be_names = is_a_machine or is_numbered or _takes_turns(names)
        return is_identifier or (may_be_names and _is_smoother_by_name(names, stretch.signal))
    # One after the other: no name returns within its recording, or each brings a counter back to its start.
    in_recording = names + len(distinct) * stretch.starts.cumsum()
    never_returns = len(np.unique(in_recording)) == 1 + np.count_nonzero(np.diff(in_recording))
    restarts = (_restarts(counter) & ~stretch.starts[1:] for counter in stretch.counters.T)
    return ((is_identifier or is_a_machine) and never_returns) or any((each == changes).all() for each in restarts)


def _restarts(counter: np.ndarray) -> np.ndarray:
    steps = np.diff(counter)
    return steps * np.sign(np.nanmedian(steps)) < 0
