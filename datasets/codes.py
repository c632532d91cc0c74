"""A logger's own codes for "no reading", such as -1000, 888.8 or the 0 of a dropout.

A code is a value that a sensor repeats exactly, far from all its others. But so is the 0 of a motor that is off. The
sources' labels, and what the sources have seen, tell the two apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seabench.datasets.outliers import FAR, STILL_STEPS, is_telling
from seabench.datasets.profiles import label_bands
from seabench.datasets.scaling import Scaler

if TYPE_CHECKING:
    from seabench.datasets.domain import Domain

LEAST_REPEATS, LEAST_LEVELS = 5, 10
"""An isolated value repeats this often, in a sensor that has more than this many other values."""
LEAST_SHARE = 0.001
"""Rarer readings of a source teach nothing."""
SAME_DISTANCE = 2
"""Distances within this factor count as equal."""

Codes = list[list[float]]
"""For each sensor."""


class _Isolated(NamedTuple):
    value: float
    width: float
    """Of the middle half of the sensor's values."""
    distance: float
    """From their middle, in such widths. It is negative below them."""


def _isolated_values(column: np.ndarray) -> list[_Isolated]:
    values, counts = np.unique(column[np.isfinite(column)].astype(np.float32), return_counts=True)
    if len(values) <= LEAST_LEVELS:
        return []
    # Each value counts once here, so it does not matter how much of the time a code takes up.
    low, middle, high = np.quantile(values.astype(float), [0.25, 0.5, 0.75])
    distances, gaps = (values - middle) / (high - low), np.diff(values, prepend=-np.inf, append=np.inf)
    is_alone = np.minimum(gaps[:-1], gaps[1:]) > high - low
    found = np.flatnonzero((counts >= LEAST_REPEATS) & (np.abs(distances) > FAR) & is_alone)
    return [_Isolated(float(values[index]), high - low, distances[index]) for index in found]


class CodeFinder:
    """For the domains of one data set. It looks at the labels of sources alone."""

    def __init__(self, domains: Mapping[str, "Domain"], classification: bool) -> None:
        self.domains, self.classification = domains, classification
        self._isolated: dict[str, list[list[_Isolated]]] = {}
        self._of_sources: dict[str, Codes] = {}

    def _isolated_in(self, name: str) -> list[list[_Isolated]]:
        if name not in self._isolated:
            self._isolated[name] = [_isolated_values(column) for column in self.domains[name].raw_signal().T]
        return self._isolated[name]

    def in_source(self, name: str) -> Codes:
        """0 is taken for a machine at rest. Any other isolated value is a code, unless it tells of a label."""
        if name not in self._of_sources:
            self._of_sources[name] = [
                [value for value, _, _ in found if value != 0 and not self._tells_of_a_label(name, sensor, value)]
                for sensor, found in enumerate(self._isolated_in(name))
            ]
        return self._of_sources[name]

    def in_target(self, name: str, sources: Sequence[str]) -> Codes:
        """Every isolated value of which the sources teach nothing."""

        def is_known(sensor: int, isolated: _Isolated) -> bool:
            return any(self._has_such_a_state(source, sensor, isolated) for source in sources)

        return [
            [each.value for each in found if not is_known(sensor, each)]
            for sensor, found in enumerate(self._isolated_in(name))
        ]

    def states(self, codes: Mapping[str, Codes]) -> Codes:
        """The isolated values that are none of the `codes`, in any of those domains."""
        of_domains = [
            [{each.value for each in found} - set(known) for found, known in zip(self._isolated_in(name), codes[name])]
            for name in codes
        ]
        return [sorted(set().union(*of_sensor)) for of_sensor in zip(*of_domains)]

    def _tells_of_a_label(self, name: str, sensor: int, value: float) -> bool:
        windows = self.domains[name].fit.labelled()
        last_steps = self.domains[name].raw_signal()[windows.starts + windows.length - 1, sensor]
        bands = np.unique(label_bands(windows.labels, self.classification), return_inverse=True)[1]
        return is_telling(bands, last_steps.astype(np.float32) == value)

    def _has_such_a_state(self, source: str, sensor: int, isolated: _Isolated) -> bool:
        """Whether the source has real readings near that value or, in case the units differ, as far from its own."""
        column, codes = self.domains[source].raw_signal()[:, sensor].astype(np.float32), self.in_source(source)[sensor]
        near = (np.abs(column - isolated.value) < isolated.width) & ~np.isin(column, codes)
        states = [each for each in self._isolated_in(source)[sensor] if each.value not in codes]
        as_far = any(1 / SAME_DISTANCE < each.distance / isolated.distance < SAME_DISTANCE for each in states)
        return as_far or bool(near.mean() >= LEAST_SHARE)


def with_new_codes(scaler: Scaler, signal: np.ndarray, conditions: np.ndarray | None) -> Scaler:
    """A trained model's `scaler`, with the codes that first appear in this raw `signal`.

    Those are beyond all that training saw, and either isolated or the only value of a sensor that has got stuck.
    """
    if not (scaler.spike_limits and scaler.states):
        return scaler
    far = np.abs(replace(scaler, spike_limits=[]).apply(signal, 1, conditions)) > scaler.spike_limits
    codes = [list(of_sensor) for of_sensor in scaler.codes]
    for sensor in np.flatnonzero(far.sum(axis=0) >= LEAST_REPEATS):
        column = signal[:, sensor].astype(np.float32)
        is_stuck = len(column) >= STILL_STEPS and np.ptp(column) == 0
        suspects = [float(column[0])] if is_stuck else [each.value for each in _isolated_values(column)]
        unknown = set(suspects) - set(scaler.states[sensor])
        codes[sensor] += sorted(unknown & set(column[far[:, sensor]].tolist()))
    return replace(scaler, codes=codes)


def notes_on(codes: Codes, signal: np.ndarray, sensors: Sequence[str], where: str = "") -> list[str]:
    """How often each code occurs in the raw `signal`. `where` is such as " in north"."""
    return [
        f"Taken for missing readings{where} ({sensor} = {code:g}): {count:,}"
        for sensor, column, of_sensor in zip(sensors, signal.T, codes)
        for code in of_sensor
        if (count := np.sum(column.astype(np.float32) == code))
    ]
