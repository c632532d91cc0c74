"""Tells raw windows of the source from those of the target, where nothing else says whose they are."""

import numpy as np
from scipy.stats import binomtest
from sklearn.neighbors import NearestNeighbors

KEPT_WINDOWS = 1000
CLEARLY_NEARER = 2
SIGNIFICANCE = 0.01


def _described(windows: np.ndarray, count: int) -> np.ndarray:
    """Each sensor's level and spread, which is what scaling changes, in a sample of `count` windows."""
    sample = np.ma.masked_invalid(windows[np.random.default_rng(0).permutation(len(windows))[:count]].astype(float))
    return np.hstack([sample.mean(2).filled(0), sample.std(2).filled(0)])


class DomainRecogniser:
    def __init__(self, source: np.ndarray, target: np.ndarray) -> None:
        """Both are (windows, sensors, length)."""
        count = min(KEPT_WINDOWS, len(source), len(target))  # equal, or the larger domain would be nearer to anything
        sides = _described(source, count), _described(target, count)
        self.shape = source.shape[1:]
        # A sensor's level and spread share one unit: its whole variation, in the domain where that is less.
        variation = [np.hypot(levels.std(0), spreads.mean(0)) for levels, spreads in (np.hsplit(s, 2) for s in sides)]
        self.units = np.tile(np.maximum(np.minimum(*variation), 1e-3 * np.maximum(*variation)) + 1e-30, 2)
        self.neighbours = [
            NearestNeighbors(n_neighbors=1, algorithm="ball_tree").fit(side / self.units) for side in sides
        ]

    def is_source(self, windows: np.ndarray) -> bool:
        """Whether the windows lie much nearer to the source's than to the target's, or nearer too often for chance."""
        if windows.shape[1:] != self.shape:
            return False
        rows = _described(windows, KEPT_WINDOWS) / self.units
        to_source, to_target = (index.kneighbors(rows)[0][:, 0] for index in self.neighbours)
        if np.mean(CLEARLY_NEARER * to_source < to_target) > 0.5:
            return True
        return binomtest(int((to_source < to_target).sum()), len(rows), alternative="greater").pvalue < SIGNIFICANCE
