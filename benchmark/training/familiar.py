"""What a model saw in training, so that it can tell when new data lies far from that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seabench.datasets.windows import Windows

SAMPLED_VALUES = 1 << 21
SAMPLED_WINDOWS = 2000
SPREAD_FACTOR = 3
"""A window is far if a sensor varies this many times more, or less, than it ever did."""


class UnfamiliarData(UserWarning):
    """Predictions were made on data that lies far from the training data."""


def levels_and_spreads(windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Each sensor's mean and standard deviation, in a sample of the windows."""
    count = np.clip(SAMPLED_VALUES // (windows.length * windows.signal.shape[1]), 50, SAMPLED_WINDOWS)
    values = windows.sample(int(count)).values()
    return values.mean(2, dtype=float), values.std(2, dtype=float)


@dataclass(frozen=True)
class Familiar:
    """For each sensor, the lowest and highest level and spread of the scaled training windows."""

    levels: list[list[float]]
    spreads: list[list[float]]

    @classmethod
    def of(cls, domains: Sequence[Windows]) -> Familiar:
        levels, spreads = (np.concatenate(parts) for parts in zip(*map(levels_and_spreads, domains)))
        return cls(*(np.quantile(values, [0.002, 0.998], axis=0).tolist() for values in (levels, spreads)))

    def moved(self, gain: np.ndarray, shift: np.ndarray) -> Familiar:
        """The ranges of `gain * value + shift`, with one positive gain and one shift per sensor."""
        return Familiar((gain * self.levels + shift).tolist(), (gain * self.spreads).tolist())

    def joined(self, other: Familiar) -> Familiar:
        """The ranges that hold both."""
        pairs = (self.levels, other.levels), (self.spreads, other.spreads)
        return Familiar(*(np.sort([*mine, *theirs], axis=0)[[0, -1]].tolist() for mine, theirs in pairs))

    def far_sensors(self, windows: Windows) -> np.ndarray:
        """A mask of the sensors that lie far from these ranges in most of the scaled `windows`."""
        (lowest, highest), (calmest, liveliest) = np.array(self.levels), np.array(self.spreads)
        levels, spreads = levels_and_spreads(windows)
        margin = (highest - lowest) / 2 + liveliest + 1e-6
        other_level = (levels < lowest - margin) | (levels > highest + margin)
        other_spread = (spreads < calmest / SPREAD_FACTOR) | (spreads > liveliest * SPREAD_FACTOR + 1e-6)
        return (other_level | other_spread).mean(0) > 0.5
