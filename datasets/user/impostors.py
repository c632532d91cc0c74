"""Numeric columns that are no sensors: counters, and copies of the label. Either lets a model pass without learning."""

import numpy as np
import pandas as pd

NEARLY_ALL = 0.9
LEAST_ROWS = 20
UNIX_TIMES = (1e9, 1e12, 1e15, 1e18)


def counts_rows(column: np.ndarray) -> bool:
    """Whether `column`, in the file's order, numbers the rows."""
    steps = np.diff(column)
    return len(steps) >= LEAST_ROWS and max((steps == 1).mean(), (steps == -1).mean()) >= NEARLY_ALL


def _is_staircase(steps: np.ndarray) -> bool:
    """Whether it rises by one amount after every so many rows, as an hour meter does."""
    rises = np.flatnonzero(steps)
    if not LEAST_ROWS <= len(rises) <= NEARLY_ALL * len(steps):
        return False
    waits = np.diff(rises)
    is_regular = (np.abs(waits - np.median(waits)) <= 1).mean() >= 0.8  # each recording's start breaks the pace
    return bool(is_regular and steps[rises[0]] > 0 and np.allclose(steps[rises], steps[rises[0]], rtol=1e-3, atol=0))


def _is_unix_time(column: np.ndarray, steps: np.ndarray) -> bool:
    """In seconds, or in thousandths and so on, between the years 2001 and 2064."""
    low, high = np.nanmin(column), np.nanmax(column)
    return bool((steps >= 0).all() and low < high and any(unit <= low and high < 3 * unit for unit in UNIX_TIMES))


def is_counter(column: np.ndarray, times: np.ndarray, starts: np.ndarray, domains: np.ndarray) -> bool:
    """Whether `column` goes up or down by one fixed amount, with each row or with time.

    A sensor that rises slowly has noise, or stays level at times, or rises faster on one machine than on another.
    The rows are in order of time, and `starts` marks each recording's first.
    """
    steps = np.diff(column)
    within = ~starts[1:] & ~np.isnan(steps)
    steps, elapsed, domains = steps[within], np.diff(times)[within], domains[1:][within]
    if len(steps) >= LEAST_ROWS and (_is_staircase(steps) or _is_unix_time(column, steps)):
        return True
    if len(steps) < LEAST_ROWS or max((steps > 0).mean(), (steps < 0).mean()) < NEARLY_ALL:
        return False
    if (steps % 1 == 0).all() and (np.abs(steps) == 1).mean() > 0.5 and ((steps > 0).all() or (steps < 0).all()):
        return True  # a numbering from which rows were removed
    per_time = np.divide(steps, elapsed, out=np.zeros(len(steps)), where=elapsed > 0)
    for pace in (steps, per_time):
        usual = pd.Series(pace).groupby(domains).transform("median").to_numpy()
        if np.isclose(pace, usual, rtol=1e-3, atol=0).mean() >= NEARLY_ALL:
            return True
    return False


def copies_label(column: np.ndarray, labels: np.ndarray, classification: bool) -> bool:
    """Whether `column` is the label in other terms, within one domain. However well a sensor predicts, it has noise."""
    both = ~np.isnan(column) & ~np.isnan(labels)
    column, labels = column[both], labels[both]
    if len(column) < LEAST_ROWS or np.ptp(column) == 0 or np.ptp(labels) == 0:
        return False
    if classification:
        classes, usual = labels.astype(int), np.full(int(labels.max()) + 1, np.nan)
        middles = pd.Series(column).groupby(classes).median()
        usual[middles.index] = middles
        # Each class counts alike: a switch that is rarely on also agrees with a rare fault in nearly all rows.
        agreement = pd.Series(column == usual[classes]).groupby(classes).mean()
        return bool(middles.nunique() > 1 and agreement.min() >= 0.999 and len(middles) <= len(column) / 5)
    if abs(np.corrcoef(column, labels)[0, 1]) > 1 - 1e-7:
        return True
    # In a single life, all that wears keeps the label's order.
    moves = np.sign(np.diff(labels))
    if not ((moves > 0).any() and (moves < 0).any()) or len(np.unique(column)) < 10:
        return False
    return any((np.diff(values[np.lexsort((values, labels))]) >= 0).all() for values in (column, -column))
