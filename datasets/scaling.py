"""Per-sensor scaling, fitted on a domain's training rows, optionally per operating condition."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from seabench.datasets.errors import DataError
from seabench.datasets.outliers import remove_spikes, without_codes

Normalise = Literal["minmax", "zscore", "minmax01", "window", "none"]
"""`minmax` scales to [-1, 1], and `minmax01` to [0, 1]."""
Scaling = Literal["auto", "shared", "separate", "source"]
"""Z-scores that ignore outliers, and depend on the scenario: by the source's statistics, or by each domain's.

`source` scales the sources as `auto` does, and the target as `shared` does. It is for Auto, which tries other scalings
of the target by itself.
"""
Statistics = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From (time, sensors) to each sensor's offset and scale."""
CHUNK = 1 << 15
LIMIT = 1e6
"""Scaled values are clipped here, so that no outlier overflows float32 further on."""


@dataclass(frozen=True)
class Scaler:
    """`(value - offset) / scale`, for each sensor."""

    method: Normalise
    conditions: tuple[str, ...]
    offsets: list[list[float]]
    """One row per condition."""
    scales: list[list[float]]
    """Infinite for a sensor that is left out, which is then 0 throughout."""
    spike_limits: list[float] = field(default_factory=list)
    """For each sensor, the scaled size beyond which a brief excursion is a spike. If empty, none is."""
    basis: str = ""
    """Whose statistics these are, in words, if not simply the domain's."""
    codes: list[list[float]] = field(default_factory=list)
    """For each sensor, the raw values that stand for "no reading". If empty, none does."""
    states: list[list[float]] = field(default_factory=list)
    """For each sensor, the raw values that look like such codes, but are real."""

    @classmethod
    def fit(
        cls,
        method: Normalise,
        signal: np.ndarray,
        rows: np.ndarray,
        conditions: np.ndarray | None,
        statistics: Statistics | None = None,
    ) -> Scaler:
        """Fit on the `rows` (a mask) of `signal` (time, sensors), with the `method`'s statistics or those given.

        `conditions` names each row's operating condition. One that `rows` lack is fitted on the rows that it has.
        """
        statistics = statistics or partial(statistics_of, method)
        names = [""] if conditions is None else np.unique(conditions).tolist()
        offsets, scales = [], []
        for name in names:
            members = rows if conditions is None else conditions == name
            offset, scale = statistics(signal[members & rows if (members & rows).any() else members])
            offsets.append(offset.tolist())
            scales.append(scale.tolist())
        return cls(method, tuple(names), offsets, scales)

    @property
    def left_out(self) -> np.ndarray:
        """Which sensors have no effect."""
        return np.isinf(self.scales[0])

    def apply(self, signal: np.ndarray, length: int, conditions: np.ndarray | None = None) -> np.ndarray:
        """Scale (time, sensors), for windows of `length` steps. Missing values become 0; spikes are interpolated."""
        return self.apply_and_count(signal, length, conditions)[0]

    def apply_and_count(
        self, signal: np.ndarray, length: int, conditions: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `apply` gives, and each sensor's number of spikes."""
        offsets, scales, which = np.array(self.offsets), np.array(self.scales), self._indices(conditions, len(signal))
        signal, scaled = without_codes(signal, self.codes), np.empty(signal.shape, np.float32)
        step = max(1, CHUNK // length) * length
        for rows in (slice(start, start + step) for start in range(0, len(signal), step)):
            values = np.nan_to_num((signal[rows] - offsets[which[rows]]) / scales[which[rows]], copy=False)
            if self.method == "window":
                windows = values.reshape(-1, length, signal.shape[1])
                windows -= windows.mean(1, keepdims=True)
                windows /= windows.std(1, keepdims=True) + 1e-8
            scaled[rows] = values.clip(-LIMIT, LIMIT)
        return scaled, remove_spikes(scaled, self.spike_limits)

    def restore(self, scaled: np.ndarray, conditions: np.ndarray | None = None) -> np.ndarray:
        """The raw values of a signal that `apply` gave, to within rounding."""
        which = self._indices(conditions, len(scaled))
        return scaled * np.array(self.scales, np.float32)[which] + np.array(self.offsets, np.float32)[which]

    def followed_by(self, gain: np.ndarray, shift: np.ndarray) -> Scaler:
        """The scaler that gives `gain * scaled + shift`, with one gain and one shift per sensor."""
        scales = np.array(self.scales) / gain
        offsets = self.offsets - np.where(self.left_out, 0, scales) * shift
        return replace(self, offsets=offsets.tolist(), scales=scales.tolist())

    def borrowing_from(self, other: Scaler) -> Scaler:
        """This scaler's conditions, with `other`'s statistics wherever it knows the condition."""
        offsets, scales = list(self.offsets), list(self.scales)
        for row, name in enumerate(self.conditions):
            if name in other.conditions:
                offsets[row] = other.offsets[other.conditions.index(name)]
                scales[row] = other.scales[other.conditions.index(name)]
        return replace(self, offsets=offsets, scales=scales)

    def with_sensors_of(self, other: Scaler, sensors: np.ndarray) -> Scaler:
        """With `other`'s statistics for the `sensors` (a mask). The two have the same conditions."""
        offsets, scales = np.where(sensors, other.offsets, self.offsets), np.where(sensors, other.scales, self.scales)
        return replace(self, offsets=offsets.tolist(), scales=scales.tolist())

    def without(self, sensors: np.ndarray) -> Scaler:
        """The scaler that leaves out the `sensors` (a mask)."""
        return replace(self, scales=np.where(sensors, np.inf, self.scales).tolist())

    def _indices(self, conditions: np.ndarray | None, count: int) -> np.ndarray:
        if conditions is None:
            if len(self.conditions) > 1:
                raise DataError("This scaling is per operating condition, so the data needs its condition column.")
            return np.zeros(count, np.intp)
        if unseen := set(np.unique(conditions).tolist()) - set(self.conditions):
            raise DataError(
                f"Operating condition {min(unseen)!r} is not in the training data, "
                f"which has: {', '.join(self.conditions[:20])}."
            )
        return np.searchsorted(self.conditions, conditions)


def statistics_of(method: Normalise, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset and the scale that `method` gives each column of `values`."""
    offsets, scales = np.zeros(values.shape[1]), np.ones(values.shape[1])
    if method in ("minmax", "minmax01", "zscore"):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a sensor may be empty
            low, high = np.nanmin(values, 0).astype(float), np.nanmax(values, 0).astype(float)
            if method == "minmax":
                offsets, scales = (low + high) / 2, (high - low) / 2
            elif method == "minmax01":
                offsets, scales = low, high - low
            else:
                offsets, scales = np.nanmean(values, 0, dtype=float), np.nanstd(values, 0, dtype=float)
        scales = np.where(high > low, scales, 1.0)
    return np.nan_to_num(offsets), scales
