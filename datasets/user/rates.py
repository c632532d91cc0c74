"""The time between rows: whether all recordings agree on it, where a hole interrupts it, and thinning to one rate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from seabench.datasets.errors import DataError

HOLE = 4.5
"""A gap of more than this many usual steps is a hole, unless the steps vary that much anyway."""
SAME_RATE = 1.15
"""Steps within this factor count as equal."""
STRETCH = 25
"""Rates are also compared between stretches of this many steps."""


class Steps(NamedTuple):
    """The times between consecutive rows of a group."""

    sizes: np.ndarray
    rows: np.ndarray
    """The row at which each step ends."""
    domains: np.ndarray
    groups: np.ndarray
    unit: str
    """`s`, or empty if the time column holds plain numbers."""

    def usual(self) -> float | None:
        return float(f"{np.median(self.sizes):.6g}") if len(self.sizes) else None


class _Extreme(NamedTuple):
    step: float
    bound: float
    """The step as far towards the other extreme as its uncertainty allows."""
    row: int


def _quartiles(values: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """(3, parts)"""
    return pd.Series(values).groupby(parts).quantile([0.25, 0.5, 0.75]).to_numpy().reshape(-1, 3).T


def _extremes(steps: Steps) -> list[tuple[_Extreme, _Extreme]]:
    """The fastest and the slowest among the domains, among the groups, and among short stretches."""
    found = []
    stretches = steps.groups * (len(steps.rows) // STRETCH + 1) + np.arange(len(steps.rows)) // STRETCH
    for parts, tolerated in ((steps.domains, 0), (steps.groups, 0), (stretches, 0.02)):
        _, first, counts = np.unique(parts, return_index=True, return_counts=True)
        if not len(judged := np.flatnonzero(counts >= 8)):
            continue
        low, middle, high = _quartiles(np.log(steps.sizes), parts)[:, judged]
        doubt = 6 * np.maximum(high - low, np.median(high - low)) / np.sqrt(counts[judged])
        odd = int(tolerated * len(judged))  # a logger may stutter now and then
        fast, slow = np.argsort(middle + doubt)[odd], np.argsort(doubt - middle)[odd]
        fastest = _Extreme(np.exp(middle[fast]), np.exp(middle[fast] + doubt[fast]), steps.rows[first[judged[fast]]])
        slowest = _Extreme(np.exp(middle[slow]), np.exp(middle[slow] - doubt[slow]), steps.rows[first[judged[slow]]])
        found.append((fastest, slowest))
    return found


def check_rates(steps: Steps, place: Callable[[int], str], time_step: float | None, model_step: float | None) -> None:
    """Refuse rates that differ from each other or from the `model_step`, unless thinning to `time_step` mends that.

    `place` says where a row is.
    """

    def every(step: float) -> str:
        return f"a row every {step:.6g} {steps.unit}".strip()

    for fastest, slowest in _extremes(steps):
        slow = f"{place(slowest.row)} has {every(slowest.step)}"
        if model_step and slowest.bound > SAME_RATE * model_step:
            raise DataError(f"The sampling rates differ: {slow}, and the model was trained on {every(model_step)}.")
        if time_step:
            if slowest.bound > SAME_RATE * time_step:
                raise DataError(f"--time-step {time_step:g} can only thin rows out, and {slow}.")
            continue
        fast = f"{place(fastest.row)} has {every(fastest.step)}"
        if model_step and SAME_RATE * fastest.bound < model_step:
            raise DataError(
                f"The sampling rates differ: {fast}, and the model was trained on {every(model_step)}. "
                f"Give --time-step {model_step:.6g} to thin the rows out."
            )
        if slowest.bound > SAME_RATE * fastest.bound:
            raise DataError(
                f"The sampling rates differ: {fast}, and {slow}. Give --time-step {slowest.step:.6g} to thin all to "
                "the slower rate or, if the time between rows does not matter, give it to --ignore-columns, and not "
                "to --time-column."
            )


def holes(steps: Steps, time_step: float | None) -> np.ndarray:
    """The rows that come after a hole."""
    if not len(steps.rows):
        return steps.rows
    low, middle, high = _quartiles(steps.sizes, steps.groups)[:, np.unique(steps.groups, return_inverse=True)[1]]
    longest = np.maximum(HOLE * np.maximum(middle, time_step or 0), middle + 8 * (high - low))
    return steps.rows[steps.sizes > longest]


def thinned(times: np.ndarray, recordings: np.ndarray, time_step: float) -> np.ndarray:
    """The rows nearest to every `time_step` from the start of their recording. Both arrays are in order."""
    first = np.flatnonzero(np.diff(recordings, prepend=-1))
    elapsed = (times - np.repeat(times[first], np.diff(first, append=len(times)))) / time_step
    slots = elapsed.round()
    order = np.lexsort((np.abs(elapsed - slots), slots, recordings))
    return order[(np.diff(slots[order], prepend=-1) != 0) | (np.diff(recordings[order], prepend=-1) != 0)]
