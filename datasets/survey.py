"""What scaling needs to know of one domain: its statistics without outliers, and a profile of its windows."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from seabench.datasets import outliers
from seabench.datasets.profiles import Profile, label_bands
from seabench.datasets.scaling import Scaler, Statistics, statistics_of
from seabench.datasets.windows import Windows

if TYPE_CHECKING:
    from seabench.datasets.domain import Domain

PROFILE_WINDOWS = 400
LEAST_PER_CLASS = 15


class Survey:
    """Of a domain whose sensors have these `codes` for "no reading".

    Only `richness`, `impulse_reach` and `labelled_profile` look at labels, and they are asked of sources alone.
    """

    def __init__(self, domain: "Domain", classification: bool, codes: list[list[float]]) -> None:
        self.domain, self.classification, self.codes = domain, classification, codes
        self._mended = outliers.without_codes(domain.raw_signal(), codes) if any(codes) else None
        self._scalers: dict[bytes, Scaler] = {}

    @property
    def signal(self) -> np.ndarray:
        """Raw, but without the codes."""
        return self.domain.raw_signal() if self._mended is None else self._mended

    def _fit(self, statistics: Statistics) -> Scaler:
        return Scaler.fit("zscore", self.signal, self.domain.train.covered(), self.domain.conditions, statistics)

    @cached_property
    def bulk(self) -> Scaler:
        """Scales the bulk of each sensor's values to between -0.5 and 0.5."""
        return self._fit(outliers.bulk)

    @cached_property
    def stillness(self) -> np.ndarray:
        return outliers.stillness(self.signal)

    @cached_property
    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each sensor's lowest and highest value: NaN if it is empty."""
        return np.fmin.reduce(self.signal), np.fmax.reduce(self.signal)

    @property
    def dead(self) -> np.ndarray:
        """Which sensors are constant or empty throughout."""
        low, high = self.extremes
        return ~(high > low)

    @cached_property
    def level_counts(self) -> np.ndarray:
        """How many different values each sensor has, in a sample."""
        sample = self.signal[:: max(1, len(self.signal) // outliers.MOST_SAMPLED)]
        return np.array([len(np.unique(column)) for column in sample.T])

    @cached_property
    def richness(self) -> tuple[int, int, int]:
        """Orders sources by how much the others can be compared with: classes, then live sensors, then windows."""
        labels = self.domain.fit.labelled().labels
        return len(np.unique(labels)) if self.classification else 0, int((~self.dead).sum()), len(labels)

    def _sizes(self) -> np.ndarray:
        """How far each value is from the middle, in widths of the bulk."""
        return np.abs(self.bulk.apply(self.signal, 1, self.domain.conditions))

    @cached_property
    def tail_reach(self) -> np.ndarray:
        return np.array([outliers.tail_reach(column) for column in self._sizes().T])

    @cached_property
    def impulse_reach(self) -> np.ndarray:
        """For each sensor, the size in widths of the bulk up to which its values are real.

        Far values that come with one class, such as the knocks of a damaged bearing, are its signature.
        """
        windows = self.domain.fit.labelled()
        sizes, reach = self._sizes(), self.tail_reach.copy()
        if not len(windows):
            return reach
        bands = np.unique(label_bands(windows.labels, self.classification), return_inverse=True)[1]
        for sensor in np.flatnonzero((sizes > reach).sum(axis=0) >= 5):
            far = sizes[:, sensor] > reach[sensor]
            far_so_far = np.concatenate([[0], far.cumsum()])
            if outliers.is_telling(bands, far_so_far[windows.starts + windows.length] > far_so_far[windows.starts]):
                reach[sensor] = 3 * np.quantile(sizes[far, sensor], 0.9)
        return reach

    def robust_scaler(self, reach: np.ndarray) -> Scaler:
        """The domain's z-scores, from the values that lie within `reach`."""
        if reach.tobytes() not in self._scalers:
            self._scalers[reach.tobytes()] = self._fit(partial(_zscores_within, np.maximum(reach, self.tail_reach)))
        return self._scalers[reach.tobytes()]

    def limits(self, scaler: Scaler, reach: np.ndarray) -> np.ndarray:
        """For each sensor, the size under `scaler` beyond which a value is out of `reach`."""
        reach = np.maximum(reach, self.tail_reach)
        furthest = np.abs(np.subtract(self.bulk.offsets, scaler.offsets)) + reach * self.bulk.scales
        return (furthest / scaler.scales).max(axis=0)

    def spike_counts(self, scaler: Scaler) -> np.ndarray:
        """How many values of each sensor `scaler` takes for spikes."""
        low, high = self.extremes
        furthest = np.fmax(np.abs(low - scaler.offsets), np.abs(high - scaler.offsets)) / scaler.scales
        if not (furthest > scaler.spike_limits).any():
            return np.zeros(len(low), int)
        return scaler.apply_and_count(self.signal, 1, self.domain.conditions)[1]

    def profile(self, scaler: Scaler, reach: np.ndarray) -> Profile:
        """Of a sample that no label has chosen."""
        sample = self.domain.train.sample(PROFILE_WINDOWS)
        levels, spreads = self._levels_and_spreads(sample, scaler, reach)
        count = len(sample)
        return Profile(levels, spreads, np.ones(count), np.full(count, np.nan), np.zeros(count, bool))

    def labelled_profile(self, scaler: Scaler, reach: np.ndarray) -> Profile:
        """Of a sample of the labelled windows, in which rare classes have enough."""
        windows = self.domain.fit.labelled()
        bands, random = label_bands(windows.labels, self.classification), np.random.default_rng(0)
        least = min(LEAST_PER_CLASS, 4 * PROFILE_WINDOWS // len(np.unique(bands)))
        chosen: list[int] = []
        weights: list[float] = []
        for members in (np.flatnonzero(bands == band) for band in np.unique(bands)):
            picked = random.permutation(members)[: max(least, PROFILE_WINDOWS * len(members) // len(windows))]
            chosen += picked.tolist()
            weights += [len(members) / len(picked)] * len(picked)
        sample = windows[np.array(chosen)]
        levels, spreads = self._levels_and_spreads(sample, scaler, reach)
        return Profile(levels, spreads, np.array(weights), sample.labels, _opening(windows)[chosen])

    def _levels_and_spreads(self, sample: Windows, scaler: Scaler, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, conditions = (sample.starts[:, None] + np.arange(sample.length)).ravel(), self.domain.conditions
        limits = self.limits(scaler, reach)
        scaled = replace(scaler, spike_limits=limits.tolist()).apply(
            self.signal[rows], sample.length, None if conditions is None else conditions[rows]
        )
        values = scaled.clip(-limits, limits).reshape(len(sample), sample.length, -1)
        return values.mean(axis=1), values.std(axis=1)


def _zscores_within(reach: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    middles, widths = outliers.bulk(values)
    within = (middles - reach * widths <= values) & (values <= middles + reach * widths)
    return statistics_of("zscore", np.where(within, values, np.nan))


def _opening(windows: Windows) -> np.ndarray:
    """Which windows lie in the first tenth of their group."""
    first, last = np.full(windows.groups.max() + 1, np.inf), np.zeros(windows.groups.max() + 1)
    np.minimum.at(first, windows.groups, windows.starts)
    np.maximum.at(last, windows.groups, windows.starts)
    first, last = first[windows.groups], last[windows.groups]
    return windows.starts - first <= (last - first) / 10
