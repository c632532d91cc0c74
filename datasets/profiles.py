"""A domain's windows in a few numbers each, so that domains can be compared."""

from dataclasses import dataclass, replace

import numpy as np

LABEL_BANDS = 8
"""Numeric labels are treated as this many classes."""
MOST_POINTS = 1600


def label_bands(labels: np.ndarray, classification: bool, like: np.ndarray | None = None) -> np.ndarray:
    """Each label's class or, for numbers, its band among equally frequent ones. The labels `like` set the bands."""
    if classification:
        return labels.astype(int)
    edges = np.quantile(labels if like is None else like, np.arange(1, LABEL_BANDS) / LABEL_BANDS)
    return np.searchsorted(np.unique(edges), labels, side="right")


@dataclass(frozen=True)
class Profile:
    """A sample of scaled windows, as each sensor's mean and deviation in each: both (windows, sensors)."""

    levels: np.ndarray
    spreads: np.ndarray
    weights: np.ndarray
    """How many of the domain's windows each one stands for."""
    labels: np.ndarray
    opening: np.ndarray
    """Which windows come from the start of a recording."""

    def __getitem__(self, chosen: np.ndarray) -> Profile:
        return Profile(*(array[chosen] for array in vars(self).values()))

    @classmethod
    def pooled(cls, parts: list[Profile]) -> Profile:
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts))))

    def moved(self, gain: np.ndarray, shift: np.ndarray) -> Profile:
        return replace(self, levels=self.levels * gain + shift, spreads=self.spreads * gain)

    def keeping(self, sensors: np.ndarray) -> Profile:
        """With all but these `sensors` (a mask) at 0."""
        return replace(self, levels=self.levels * sensors, spreads=self.spreads * sensors)

    def thinned(self) -> Profile:
        """At most `MOST_POINTS` of the windows: comparing two profiles costs the product of their sizes."""
        return self[np.random.default_rng(0).permutation(len(self.labels))[:MOST_POINTS]]

    def moments(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each sensor's mean and deviation over all steps."""
        weights = self.weights if weights is None else weights
        mean = np.average(self.levels, axis=0, weights=weights)
        return mean, np.sqrt(np.average((self.levels - mean) ** 2 + self.spreads**2, axis=0, weights=weights))
