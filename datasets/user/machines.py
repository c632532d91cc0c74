"""Signs that the rows of several machines lie among each other, where no column was named to tell them apart."""

import warnings

import numpy as np
import pandas as pd

CLEARLY = 0.8
"""One roughness is clearly lower than another below this ratio."""
MOST_ROWS = 20_000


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


def takes_turns(names: np.ndarray, signal: np.ndarray) -> bool:
    """Whether `names` come round in turn, and some sensor is smoother within one name than from row to row."""
    codes, distinct = pd.factorize(names[:MOST_ROWS])
    if not 2 <= len(distinct) <= len(codes) / 10 or (np.diff(codes) != 0).mean() < 0.8:
        return False
    order = np.argsort(codes, kind="stable")
    same_name = np.diff(codes[order]) == 0
    earlier, later = order[:-1][same_name], order[1:][same_name]
    in_turn = (later - earlier).std() < 0.6 * (later - earlier).mean()
    within = _roughness(signal, earlier, later)
    # A sensor that never changes within a name is the name again.
    return bool(in_turn and ((within > 0) & (within < CLEARLY * _from_row_to_row(signal[:MOST_ROWS]))).any())
