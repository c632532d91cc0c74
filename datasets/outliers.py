"""Values that are no measurements: a logger's codes for "no reading", spikes, and sensors that stand still."""

from collections.abc import Sequence

import numpy as np

from seabench.datasets.windows import fill_gaps

_NINES = [10.0**digits - last for digits in range(3, 10) for last in (1, 0.1, 0.01)]
_INTEGER_LIMITS = [32767, -32767, -32768, 65535, 2**31 - 1, -(2**31), 2**32 - 1, 3276.7, -3276.8, 6553.5, 655.35]
SENTINELS = np.array([*_NINES, *np.negative(_NINES), *_INTEGER_LIMITS, -99, -99.9, -99.99, -127, -999.25], np.float32)
"""What loggers write in place of a reading."""
HUGE = 1e30
"""Larger values are such codes too."""

FAR = 3.5
"""A value is far if it lies this many widths of the bulk from its middle: 11 deviations, for Gaussian noise."""
FURTHEST_TAIL = 15
LONGEST_SPIKE = 8
"""An excursion of more steps is a state of the machine."""
MOST_SPIKES = 0.1
"""If a larger share of a sensor's values is far, that is how the sensor behaves."""
STILL_STEPS = 30
"""A sensor stands still where it repeats one value for this many steps."""
TELLING_SHARE, TELLING_RATIO = 0.1, 4
"""Odd values tell of a class if this share of its windows hold one, and that is this many times the others' share."""
MOST_SAMPLED = 20_000


def _run_lengths(values: np.ndarray) -> np.ndarray:
    """For each entry, the length of the run of equal entries that it lies in."""
    run = np.concatenate([[0], np.cumsum(values[1:] != values[:-1])])
    return np.bincount(run)[run]


def bulk(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the width of the central 90% of each sensor's values. `signal` is (time, sensors)."""
    if len(signal) > MOST_SAMPLED:
        signal = signal[np.random.default_rng(0).integers(len(signal), size=MOST_SAMPLED)]
    middles, widths = np.zeros(signal.shape[1]), np.ones(signal.shape[1])
    for sensor, column in enumerate(signal.T):
        values = column[np.isfinite(column)].astype(float)
        if not len(values):
            continue
        median = np.median(values)
        # A sensor that mostly rests at one value has its bulk in what it does otherwise.
        active = values[values != median]
        low, high = np.quantile(active if 0 < len(active) < len(values) / 2 else values, [0.05, 0.95])
        low, high = min(low, median), max(high, median)
        middles[sensor], widths[sensor] = (low + high) / 2, (high - low) or 1
    return middles, widths


def tail_reach(sizes: np.ndarray) -> float:
    """How far a sensor's real values go, given each value's distance from the middle in widths of the bulk.

    A heavy tail, as jolts and vibration have, thins out gradually. Spikes stand beyond a gap.
    """
    tail = np.sort(np.append(sizes[sizes > 1], np.ones(1)))
    before_gap = np.append(tail[1:] > 2 * tail[:-1], True)
    return float(np.clip(2 * tail[before_gap.argmax()], FAR, FURTHEST_TAIL))


def spike_limits(scaled: np.ndarray) -> np.ndarray:
    """For each sensor of (time, sensors), the size beyond which a value lies past the end of its tail."""
    middles, widths = bulk(scaled)
    reach = [tail_reach(np.abs(column - middle) / width) for column, middle, width in zip(scaled.T, middles, widths)]
    return np.abs(middles) + reach * widths


def blank_sentinels(signal: np.ndarray) -> int:
    """Set the sentinels in `signal` (time, sensors) to NaN, and count them.

    A code counts only where it lies well clear of the sensor's other values: a shaft may well turn at 999 rpm.
    """
    count = 0
    for column in signal.T:
        huge = np.isfinite(column) & (np.abs(column) > HUGE)
        column[huge] = np.nan
        coded = np.isin(column.astype(np.float32), SENTINELS)
        count += huge.sum()
        others = column[~coded & np.isfinite(column)] if coded.any() else []
        if not len(others):
            # With no other value to go by, -999 and 9999 are codes, but 999 may be a steady reading.
            unreal = coded & ((column < 0) | (column >= 9999))
            count += unreal.sum()
            column[unreal] = np.nan
            continue
        [middle], [width] = bulk(np.asarray(others)[:, None])
        for code in np.unique(column[coded]):
            outside = abs(code - middle) > 1.5 * width
            has_neighbours = (np.abs(others - code) < abs(code - middle) / 10).any()
            is_a_switch = code > 0 and np.ptp(others) == 0  # off, or fully on
            if outside and not has_neighbours and not is_a_switch:
                count += (column == code).sum()
                column[column == code] = np.nan
    return int(count)


def without_codes(signal: np.ndarray, codes: Sequence[Sequence[float]]) -> np.ndarray:
    """`signal` (time, sensors) with each sensor's `codes` interpolated where brief, and NaN where they last."""
    if not any(codes):
        return signal
    signal = signal.copy()
    for column, own_codes in zip(signal.T, codes):
        coded = np.isin(column.astype(np.float32), np.array(own_codes, np.float32))
        missing = np.isnan(column) | (coded & (_run_lengths(coded) > LONGEST_SPIKE))
        column[coded] = np.nan
        fill_gaps(column[:, None], [len(column)])
        column[missing] = np.nan
    return signal


def in_outage(signal: np.ndarray) -> np.ndarray:
    """Which rows lie in a stretch without any reading that is too long to interpolate, at the readings' usual pace."""
    empty = np.isnan(signal).all(axis=1)
    if not empty.any() or (~empty).sum() < 2:
        return np.zeros(len(signal), bool)
    usual_spacing = np.median(np.diff(np.flatnonzero(~empty)))
    return empty & (_run_lengths(empty) > LONGEST_SPIKE * usual_spacing)


def remove_spikes(scaled: np.ndarray, limits: Sequence[float]) -> np.ndarray:
    """Interpolate over brief excursions beyond each sensor's limit, in place, and count them per sensor."""
    counts = np.zeros(scaled.shape[1], int)
    for sensor, limit in enumerate(limits):
        far = np.abs(scaled[:, sensor]) > limit
        if 0 < far.sum() <= MOST_SPIKES * len(far):
            scaled[far & (_run_lengths(far) <= LONGEST_SPIKE), sensor] = np.nan
            counts[sensor] = fill_gaps(scaled[:, sensor : sensor + 1], [len(scaled)])
    return counts


def stillness(signal: np.ndarray) -> np.ndarray:
    """For each sensor, the share of the time in which it stands still or is empty, while some other sensor moves."""
    still = np.stack([(_run_lengths(column) >= STILL_STEPS) | np.isnan(column) for column in signal.T], axis=1)
    running = ~still.all(axis=1)
    return still[running].mean(axis=0) if running.any() else np.zeros(signal.shape[1])


def is_telling(classes: np.ndarray, marked: np.ndarray) -> bool:
    """Whether the `marked` windows are common in some class, and rare in the others. Classes are numbered from 0."""
    hits, totals = np.bincount(classes, marked), np.bincount(classes)
    elsewhere = (hits.sum() - hits) / np.maximum(totals.sum() - totals, 1)
    return bool((hits / totals >= np.maximum(TELLING_SHARE, TELLING_RATIO * elsewhere)).any())
