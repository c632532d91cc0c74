"""Whether ready-cut windows hold their sensors before their steps, or after them."""

import warnings

import numpy as np

from seabench.datasets.errors import DataError

SAMPLED_WINDOWS = 200


def _roughness_ratio(values: np.ndarray) -> float:
    """Below 1 if neighbours along the second axis are more alike than those along the third, as steps in time are."""
    sample = values[:: max(1, len(values) // SAMPLED_WINDOWS)].astype(float)
    sample[~np.isfinite(sample)] = np.nan
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return float(np.nanmean(np.abs(np.diff(sample, axis=1))) / np.nanmean(np.abs(np.diff(sample, axis=2))))


def guess_channels(values: np.ndarray, named_sensors: int | None = None) -> str | None:
    """`first` or `last` for windows with three axes, or None if neither their shape nor their values say."""
    _, second, third = values.shape
    if second != third and named_sensors in (second, third):
        return "first" if named_sensors == second else "last"
    if second < 8:
        return "first"
    if third <= 3 and second >= 4 * third:
        return "last"
    ratio = _roughness_ratio(values)
    if second <= third:
        return "last" if second >= 16 and ratio < 0.3 else "first"
    if ratio < 0.75 or (second >= 8 * third and ratio < 1.33):
        return "last"
    return "first" if (ratio > 1.33 and second < 32 * third) or second < 2 * third else None


def decide_channels(values: np.ndarray, channels: str | None, named_sensors: int | None) -> str:
    """The user's `channels`, or else a guess that the data supports."""
    if channels not in (None, "first", "last"):
        raise DataError(f"--channels is first or last, not {channels!r}.")
    if values.ndim != 3:
        return "first"
    if decided := channels or guess_channels(values, named_sensors):
        return decided
    _, second, third = values.shape
    raise DataError(
        f"The windows could be {second} sensors of {third} steps, or {third} sensors of {second} steps. "
        "Say which, with --channels first or --channels last."
    )


def sensors_first(values: np.ndarray, channels: str | None) -> np.ndarray:
    return values.transpose(0, 2, 1) if channels == "last" and values.ndim == 3 else values
