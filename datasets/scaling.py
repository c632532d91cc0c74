"""Per-sensor scaling, fitted on a domain's training rows, optionally per operating condition."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seabench.datasets.errors import DataError

Normalise = Literal["minmax", "zscore", "minmax01", "window", "none"]
"""`minmax` scales to [-1, 1], and `minmax01` to [0, 1]."""
CHUNK = 1 << 15
LIMIT = 1e6
"""Scaled values are clipped here, so that no outlier overflows float32 further on."""


@dataclass(frozen=True)
class Scaler:
    method: Normalise
    conditions: tuple[str, ...]
    offsets: list[list[float]]
    """One row per condition."""
    scales: list[list[float]]

    @classmethod
    def fit(cls, method: Normalise, signal: np.ndarray, rows: np.ndarray, conditions: np.ndarray | None) -> "Scaler":
        names = [""] if conditions is None else np.unique(conditions[rows]).tolist()
        fits = [_fit(method, signal[rows if conditions is None else rows & (conditions == name)]) for name in names]
        return cls(method, tuple(names), [offset.tolist() for offset, _ in fits], [scale.tolist() for _, scale in fits])

    def apply(self, signal: np.ndarray, length: int, conditions: np.ndarray | None = None) -> np.ndarray:
        """Scale (time, sensors). Values that are missing become 0."""
        offsets, scales, which = np.array(self.offsets), np.array(self.scales), self._indices(conditions, len(signal))
        scaled = np.empty(signal.shape, np.float32)
        step = max(1, CHUNK // length) * length
        for rows in (slice(start, start + step) for start in range(0, len(signal), step)):
            values = np.nan_to_num((signal[rows] - offsets[which[rows]]) / scales[which[rows]], copy=False)
            if self.method == "window":
                windows = values.reshape(-1, length, signal.shape[1])
                windows -= windows.mean(1, keepdims=True)
                windows /= windows.std(1, keepdims=True) + 1e-8
            scaled[rows] = values.clip(-LIMIT, LIMIT)
        return scaled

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


def _fit(method: Normalise, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
