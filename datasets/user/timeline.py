"""Rows -> recordings: stretches of one machine's rows, in order of time, at one rate, with no hole."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

import numpy as np
import pandas as pd

from seabench.datasets.errors import DataError
from seabench.datasets.user import machines, rates

MANY_REPEATS = 0.25
LONG_STRETCH = 10
"""This many consecutive times that all have several rows are no accident."""


@dataclass(frozen=True)
class Rows:
    """A table's rows, in the files' order."""

    signal: np.ndarray
    domains: np.ndarray
    groups: np.ndarray
    """Numbered across all domains, in the domains' order."""
    files: np.ndarray
    places: pd.Series
    """Each row's domain by name, indexed by (file, line)."""
    times: np.ndarray | None
    time_title: str = ""
    time_unit: str = ""


def _slices(values: np.ndarray) -> Iterator[slice]:
    """The runs of equal values."""
    edges = [0, *(np.flatnonzero(np.diff(values)) + 1), len(values)]
    return (slice(start, stop) for start, stop in pairwise(edges))


class Timeline:
    """Sorts `rows` into recordings.

    `time_step` thins them to one rate. `model_step` is the time between rows that a trained model expects.
    """

    def __init__(self, rows: Rows, time_step: float | None = None, model_step: float | None = None) -> None:
        self._rows = rows
        self.counts: Counter[str] = Counter()
        """How often each remedy was needed."""
        self.step: float | None = None
        """The usual time between rows."""
        self.unit = rows.time_unit
        self.order = np.argsort(rows.groups, kind="stable")
        """The rows that are kept, recording by recording."""
        self.starts = np.diff(rows.groups[self.order], prepend=-1) != 0
        """Which of them start a recording."""
        self.times = np.arange(len(self.order), dtype=float)
        if rows.times is None:
            self.starts[1:] |= np.diff(rows.files[self.order]) != 0
            return
        groups = [self._in_order(self.order[members], rows.times) for members in _slices(rows.groups[self.order])]
        self.order, self.times, self.starts = (np.concatenate(parts) for parts in zip(*groups))
        self._at_one_rate(time_step, model_step)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(np.flatnonzero(self.starts), append=len(self.starts))

    def _place(self, row: int) -> str:
        file, line = self._rows.places.index[row]
        return f"{self._rows.places.iloc[row] or 'the table'} ({file}, near line {line})"

    def _refuse_as_mixed(self, row: int, sign: str) -> NoReturn:
        raise DataError(
            f"In {self._place(row)}, {sign}, so several recordings are mixed. Name the column that tells the machines "
            "apart with --group-column, or the one that names each row's sensor with --sensor-name-column. If the "
            "rows are one machine's, and in order, give their time to --ignore-columns, and not to --time-column."
        )

    def _in_order(self, rows: np.ndarray, all_times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One group's rows by time, their times, and which of them start a recording."""
        if np.sign(np.diff(all_times[rows])).sum() < 0:  # the newest row comes first
            rows = rows[::-1]
        passes = np.zeros(len(rows), int)
        if not (np.diff(all_times[rows]) > 0).all():
            rows = self._without_copies(rows, all_times)
            passes = self._overlapping_passes(rows, all_times[rows])
            order = np.lexsort((all_times[rows], passes))
            rows, passes = rows[order], passes[order]
        times, starts = all_times[rows], np.diff(passes, prepend=-1) != 0
        repeats = ~starts & (np.diff(times, prepend=np.nan) == 0)
        if not repeats.any():
            return rows, times, starts
        tick = np.cumsum(~repeats) - 1
        if repeats.sum() >= max(LONG_STRETCH, MANY_REPEATS * len(rows)):
            if not machines.has_coarse_clock(self._rows.signal[rows[: machines.MOST_ROWS]], times):
                sign = f"{repeats.sum():,} rows repeat an earlier {self._rows.time_title!r}"
                self._refuse_as_mixed(rows[repeats][0], sign)
            self.counts["Rows that share a time, as the clock is coarser than the logger"] += int(repeats.sum())
            return rows, _spread_within_ticks(times, tick), starts
        keep = ~_in_crowded_stretch(tick)
        self.counts["Rows left out, as several share each time for a while"] += int((~keep).sum())
        self.counts["Duplicate times, kept in the file's order"] += int(repeats[keep].sum())
        starts[1:] |= ~keep[:-1]
        return rows[keep], times[keep], starts[keep]

    def _without_copies(self, rows: np.ndarray, all_times: np.ndarray) -> np.ndarray:
        """Exports that overlap hold some rows twice."""
        shared = pd.Series(all_times[rows]).duplicated(keep=False).to_numpy()
        if not shared.any():
            return rows
        suspects = pd.DataFrame(np.column_stack([all_times[rows[shared]], self._rows.signal[rows[shared]]]))
        copies = np.zeros(len(rows), bool)
        copies[shared] = suspects.duplicated()
        if copies.sum() < 0.9 * suspects[0].duplicated().sum() and shared.mean() > 2 * MANY_REPEATS:
            return rows  # under a coarse clock, readings are equal by chance
        self.counts["Copies of other rows, left out"] += int(copies.sum())
        return rows[~copies]

    def _overlapping_passes(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """A number for each pass that the file makes through the same times, or all 0 if sorting mixes nothing.

        A clock that is put back, as in autumn, makes two passes through one hour.
        """
        new_file = np.diff(self._rows.files[rows]) != 0
        restarts = (np.diff(times) < 0) | new_file
        passes = np.concatenate([[0], restarts.cumsum()])
        switches = np.diff(passes[np.argsort(times, kind="stable")]) != 0
        alternations = (switches[1:] & switches[:-1]).sum()
        if alternations <= 3 * (passes[-1] + 1):
            return np.zeros(len(rows), int)
        if (restarts == new_file).all():  # each file is a run with a clock of its own
            return passes
        if alternations > len(rows) / 2:
            self._refuse_as_mixed(rows[restarts.argmax() + 1], f"{self._rows.time_title!r} starts again")
        self.counts["Times that the clock went back, each of which ends a recording"] += int(passes[-1])
        return passes

    def _at_one_rate(self, time_step: float | None, model_step: float | None) -> None:
        rows, gaps = self._rows, np.diff(self.times, prepend=np.nan)
        ends = np.flatnonzero(~self.starts & (gaps > 0))
        steps = rates.Steps(
            gaps[ends], ends, rows.domains[self.order[ends]], rows.groups[self.order[ends]], rows.time_unit
        )
        after_holes = rates.holes(steps, time_step)
        self._check_bursts(after_holes, gaps)
        rates.check_rates(steps, lambda row: self._place(self.order[row]), time_step, model_step)
        self.starts[after_holes] = True
        self.counts["Holes in time, each of which ends a recording"] = len(after_holes)
        self.step = time_step or steps.usual()
        if time_step:
            kept = rates.thinned(self.times, self.starts.cumsum(), time_step)
            self.counts["Rows left out by --time-step"] = len(self.order) - len(kept)
            self.order, self.times, self.starts = self.order[kept], self.times[kept], self.starts[kept]

    def _check_bursts(self, after_holes: np.ndarray, gaps: np.ndarray) -> None:
        """Machines that are polled in turn give quick bursts of rows, which look like short recordings."""
        groups = self._rows.groups[self.order[after_holes]]
        for holes in (after_holes[members] for members in _slices(groups)):
            if len(holes) < LONG_STRETCH:
                continue
            size, period = int(np.median(np.diff(holes))), np.median(np.diff(self.times[holes]))
            signal = self._rows.signal[self.order[holes[0] : holes[-1]][: machines.MOST_ROWS]]
            is_brief = np.median(gaps[holes]) > 0.95 * period
            if is_brief and 1 < size < len(signal) and machines.repeats_every(signal, size):
                self._refuse_as_mixed(
                    self.order[holes[0]], f"the rows come in bursts of {size} that resemble each other"
                )


def _spread_within_ticks(times: np.ndarray, tick: np.ndarray) -> np.ndarray:
    _, first, counts = np.unique(tick, return_index=True, return_counts=True)
    length = np.median(np.diff(times[first])) if len(first) > 1 else 1
    return times + length * (np.arange(len(times)) - first[tick]) / counts[tick]


def _in_crowded_stretch(tick: np.ndarray) -> np.ndarray:
    """Which rows lie in a long stretch of times that all have several rows."""
    crowded = np.bincount(tick) > 1
    stretch = np.cumsum(np.diff(crowded, prepend=False))
    return (crowded & (np.bincount(stretch)[stretch] >= LONG_STRETCH))[tick]
