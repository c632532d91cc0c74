"""Windows as indices into a recording, and how they are cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seabench.datasets.errors import DataError

MAX_SENSORS = 1024
MAX_WINDOW = 16_384


@dataclass(frozen=True, eq=False)
class Windows:
    signal: np.ndarray
    """(time, sensors), float32. Many `Windows` share one."""
    starts: np.ndarray
    length: int
    labels: np.ndarray
    """A value or a class index per window, as floats; NaN where there is none."""
    groups: np.ndarray
    """The engine or recording that each window comes from."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: np.ndarray | slice) -> Windows:
        return replace(self, starts=self.starts[chosen], labels=self.labels[chosen], groups=self.groups[chosen])

    def values(self) -> np.ndarray:
        """A copy, of shape (windows, sensors, length)."""
        return np.lib.stride_tricks.sliding_window_view(self.signal, self.length, axis=0)[self.starts]

    def labelled(self) -> Windows:
        return self[~np.isnan(self.labels)]

    def sample(self, most: int) -> Windows:
        return self[np.random.default_rng(0).permutation(len(self))[:most]]

    def covered(self) -> np.ndarray:
        """Which time steps of the signal lie in some window."""
        size = len(self.signal) + 1
        opened = np.bincount(self.starts, minlength=size) - np.bincount(self.starts + self.length, minlength=size)
        return opened.cumsum()[:-1] > 0


def check_shape(sensors: int, length: int) -> None:
    if not (1 <= sensors <= MAX_SENSORS and 1 <= length <= MAX_WINDOW):
        raise DataError(
            f"Windows of {sensors:,} sensors and {length:,} steps are outside the limits: "
            f"1 to {MAX_SENSORS:,} sensors and 1 to {MAX_WINDOW:,} steps."
        )


def cut(signal: np.ndarray, sizes: Sequence[int] | np.ndarray, length: int, stride: int, labels: np.ndarray) -> Windows:
    """Slide over consecutive recordings of the given sizes. A window takes its last step's label."""
    sizes = np.asarray(sizes, dtype=np.int64)
    counts = np.maximum((sizes - length) // stride + 1, 0)
    groups = np.repeat(np.arange(len(sizes)), counts)
    position = np.arange(len(groups)) - (counts.cumsum() - counts)[groups]
    starts = (sizes.cumsum() - sizes)[groups] + position * stride
    return Windows(signal, starts, length, labels[starts + length - 1].astype(float), groups)


def from_array(values: np.ndarray, labels: np.ndarray | None = None, groups: np.ndarray | None = None) -> Windows:
    """Windows that are already cut: (windows, sensors, length)."""
    count, sensors, length = values.shape
    signal = np.array(values.transpose(0, 2, 1), np.float32, order="C").reshape(-1, sensors)
    labels = np.full(count, np.nan) if labels is None else labels.astype(float)
    return Windows(signal, np.arange(count) * length, length, labels, np.arange(count) if groups is None else groups)


def pool(parts: Sequence[Windows]) -> Windows:
    if len(parts) == 1:
        return parts[0]
    rows = np.cumsum([0, *(len(part.signal) for part in parts)])
    groups = np.cumsum([0, *(part.groups.max(initial=0) + 1 for part in parts)])
    return Windows(
        np.concatenate([part.signal for part in parts]),
        np.concatenate([part.starts + offset for part, offset in zip(parts, rows)]),
        parts[0].length,
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.groups + offset for part, offset in zip(parts, groups)]),
    )


def fill_gaps(signal: np.ndarray, sizes: Sequence[int] | np.ndarray) -> int:
    """Interpolate values that are not finite, in place and within each recording, and count them.

    A gap at an end repeats the nearest value. A sensor with no value in a whole recording stays NaN.
    """
    gaps = ~np.isfinite(signal)
    ends = np.cumsum(sizes)
    for sensor in np.flatnonzero(gaps.any(0)):
        column, missing, known = signal[:, sensor], np.flatnonzero(gaps[:, sensor]), np.flatnonzero(~gaps[:, sensor])
        column[missing] = np.nan
        recording = np.searchsorted(ends, missing, side="right")
        first, stop = np.searchsorted(known, (ends - sizes)[recording]), np.searchsorted(known, ends[recording])
        if (fillable := first < stop).any():
            inside = missing[fillable].clip(known[first[fillable]], known[stop[fillable] - 1])
            column[missing[fillable]] = np.interp(inside, known, column[known])
    return int(gaps.sum())
