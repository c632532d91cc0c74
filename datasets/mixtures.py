"""The source's windows, mixed in other shares of their labels, and how near such a mix comes to another domain.

Nearness is the energy distance between the two clouds of windows. It is a quadratic form of the shares, so the best
mix is one least-squares problem.
"""

from typing import NamedTuple

import numpy as np

from seabench.datasets.profiles import Profile

NEGLIGIBLE = 0.007
"""A distance that sampling alone can give."""
ODD = 2
"""A sensor is odd if it lies this many deviations off under the mix of labels that suits the other sensors."""
MOST_CLASSES_TRIED = 8
ROUNDS = 6


class Fit(NamedTuple):
    """A way to move a domain onto the source, and how well it then fits a mix of the source's labels."""

    gain: np.ndarray
    shift: np.ndarray
    shares: np.ndarray
    distance: float


def _points(profile: Profile) -> np.ndarray:
    """Each window's levels and spreads, as one point. The 0.05 keeps the logarithm of a quiet sensor finite."""
    sensors = profile.levels.shape[1]
    return np.hstack([profile.levels, np.log(profile.spreads + 0.05) / 2]) / np.sqrt(sensors)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(squares.clip(min=0))


def _relative_distance(form: np.ndarray, to_bands: np.ndarray, shares: np.ndarray) -> float:
    """From 0 to 2. Were it not relative, squeezing a target into one compact class would look like a close fit."""
    return max(0.0, float(shares @ form @ shares)) / max(float(shares @ to_bands), 1e-9)


class Mixture:
    """The source's windows by label, to be mixed in any shares. `bands` has each window's class or band."""

    def __init__(self, source: Profile, bands: np.ndarray) -> None:
        self.source, self.points = source, _points(source)
        members = (bands == np.unique(bands)[:, None]) * source.weights
        self.shares = members.sum(axis=1) / members.sum()
        """The source's own mix."""
        self.opening_shares = members @ source.opening / ((members @ source.opening).sum() or 1)
        """The mix at the start of its recordings, where machines are new."""
        self.members = members / members.sum(axis=1, keepdims=True)
        """(bands, windows): each window's weight within its band."""
        self.between_bands = self.members @ _distances(self.points, self.points) @ self.members.T

    def _compare(self, target: Profile) -> tuple[np.ndarray, np.ndarray]:
        """(form, mean distance to each band): a mix's energy distance to `target` is `shares @ form @ shares`."""
        points, weights = _points(target), target.weights / target.weights.sum()
        to_bands = self.members @ _distances(self.points, points) @ weights
        within_target = weights @ _distances(points, points) @ weights
        return to_bands[:, None] + to_bands - self.between_bands - within_target, to_bands

    def distance(self, target: Profile, shares: np.ndarray) -> float:
        return _relative_distance(*self._compare(target), shares)

    def explained_by(self, target: Profile, shares: np.ndarray) -> float:
        """What share of the distance from the source to `target` goes when the source is mixed in these `shares`."""
        form, _ = self._compare(target)
        return float(1 - shares @ form @ shares / max(self.shares @ form @ self.shares, 1e-9))

    def nearest_mix(self, target: Profile) -> tuple[np.ndarray, float]:
        """The shares at which the source is nearest to `target`, and the distance that remains."""
        from scipy.optimize import nnls

        form, to_bands = self._compare(target)
        values, vectors = np.linalg.eigh(form)
        root = np.sqrt(values.clip(min=0))[:, None] * vectors.T
        # The last row asks for a sum near 1. That changes the length of the solution, but not its direction.
        shares, _ = nnls(np.vstack([root, np.ones(len(form))]), np.append(np.zeros(len(form)), 1))
        shares /= shares.sum()
        return shares, _relative_distance(form, to_bands, shares)

    def matched(self, target: Profile, shares: np.ndarray) -> Fit:
        """Give `target` the moments that the source has at these `shares`."""
        wanted_mean, wanted_deviation = self.source.moments(shares @ self.members)
        mean, deviation = target.moments()
        varies = (deviation > 1e-6) & (wanted_deviation > 1e-6)
        gain = np.divide(wanted_deviation, deviation, out=np.ones(len(mean)), where=varies)
        shift = wanted_mean - gain * mean
        return Fit(gain, shift, *self.nearest_mix(target.moved(gain, shift)))

    def refined(self, target: Profile, fit: Fit) -> Fit:
        """Match moments and estimate shares in turn."""
        for _ in range(ROUNDS):
            previous, fit = fit, self.matched(target, fit.shares)
            if np.abs(fit.shares - previous.shares).sum() < 0.01:
                break
        return fit

    def odd_sensors(self, target: Profile) -> np.ndarray:
        """A mask of those whose level in `target` is far off under the mix that suits the sensors best."""
        mixes = np.array([self.shares, self.nearest_mix(target)[0], *self.guesses(classification=False)])
        misses = np.abs(mixes @ self.members @ self.source.levels - target.moments()[0])
        return misses[misses.clip(max=ODD).sum(axis=1).argmin()] > ODD

    def is_older(self, shares: np.ndarray) -> bool:
        """Whether this mix has less of what recordings start with than the source has."""
        return bool(shares @ self.opening_shares < self.shares @ self.opening_shares)

    def guesses(self, classification: bool) -> list[np.ndarray]:
        """Mixes that targets often have: one class alone or, of numeric labels, one end of the range."""
        count = len(self.shares)
        commonest = np.argsort(-self.shares, kind="stable")[:MOST_CLASSES_TRIED]
        masks = [np.arange(count) == band for band in commonest]
        if not classification:
            masks += [side for edge in range(1, count) for side in (np.arange(count) < edge, np.arange(count) >= edge)]
        return [self.shares * mask / (self.shares @ mask) for mask in masks]

    def implausibility(self, fit: Fit, shared: Profile, separate: Profile) -> float:
        """Of two fits that are about as close, prefer one that moves few sensors, to labels that new machines have."""
        (mean, deviation), (new_mean, new_deviation) = shared.moments(), separate.moved(fit.gain, fit.shift).moments()
        stretch = np.log((new_deviation + 1e-6) / (deviation + 1e-6))
        movement = np.log(0.01 + (new_mean - mean) ** 2 + stretch**2).mean()
        return float(np.log(fit.distance + NEGLIGIBLE) + movement / 2 - fit.shares @ self.opening_shares / 2)
