"""Does a domain differ from the source in its labels, or in its sensors?

A machine that runs cooler may be healthier, or have a thermometer that reads low. In the first case its windows
look like some mix of the source's labels just as they are. In the second they do so only once they are moved.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

LABEL_BANDS = 8
"""Numeric labels are treated as this many classes."""
NEGLIGIBLE = 0.007
"""A distance that sampling alone can give."""
EXPLAINED = 1 / 3
"""Another mix of labels explains a difference if it removes this share of the distance..."""
PLAUSIBLE = 4
"""...and leaves no more than this many times what moving the domain would leave."""
DECISIVE = 0.6
"""Otherwise, another mix is believed only if it cuts the distance after moving to this share."""
WIDEST_PART = 1.2
"""A target that ranges this much more widely than the source is no part of the source's range."""
SLIGHT = 0.2
"""A movement, in deviations, that is not worth making."""
PLAIN = 0.5
"""A difference, in deviations, that chance does not give."""
ODD = 2
"""A sensor is odd if it lies this many deviations off under the mix of labels that suits the other sensors."""
MOST_CLASSES_TRIED = 8
MOST_POINTS = 1600
ROUNDS = 6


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

    def __getitem__(self, chosen: np.ndarray) -> "Profile":
        return Profile(*(array[chosen] for array in vars(self).values()))

    @classmethod
    def pooled(cls, parts: list["Profile"]) -> "Profile":
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts))))

    def moved(self, gain: np.ndarray, shift: np.ndarray) -> "Profile":
        return replace(self, levels=self.levels * gain + shift, spreads=self.spreads * gain)

    def keeping(self, sensors: np.ndarray) -> "Profile":
        """With all but these `sensors` (a mask) at 0."""
        return replace(self, levels=self.levels * sensors, spreads=self.spreads * sensors)

    def thinned(self) -> "Profile":
        """At most `MOST_POINTS` of the windows: comparing two profiles costs the product of their sizes."""
        return self[np.random.default_rng(0).permutation(len(self.labels))[:MOST_POINTS]]

    def moments(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each sensor's mean and deviation over all steps."""
        weights = self.weights if weights is None else weights
        mean = np.average(self.levels, axis=0, weights=weights)
        return mean, np.sqrt(np.average((self.levels - mean) ** 2 + self.spreads**2, axis=0, weights=weights))


class Fit(NamedTuple):
    """A way to move a domain onto the source, and how well it then fits a mix of the source's labels."""

    gain: np.ndarray
    shift: np.ndarray
    shares: np.ndarray
    distance: float


class Verdict(NamedTuple):
    kind: Literal["shared", "separate", "reweighted"]
    """The source's statistics; the domain's; or the domain's, matched to another mix of the source's labels."""
    fit: Fit
    reason: str
    odd_sensors: np.ndarray | None = None
    """Under `shared`, a mask of the few sensors that need the fit all the same."""


def _points(profile: Profile) -> np.ndarray:
    sensors = profile.levels.shape[1]
    return np.hstack([profile.levels, np.log(profile.spreads + 0.05) / 2]) / np.sqrt(sensors)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(squares.clip(min=0))


def _relative_distance(form: np.ndarray, to_bands: np.ndarray, shares: np.ndarray) -> float:
    """From 0 to 2. Were it not relative, squeezing a target into one compact class would look like a close fit."""
    return max(0.0, float(shares @ form @ shares)) / max(float(shares @ to_bands), 1e-9)


class _Mixture:
    """The source's windows by label, to be mixed in any shares."""

    def __init__(self, source: Profile, bands: np.ndarray) -> None:
        self.source, self.points = source, _points(source)
        members = (bands == np.unique(bands)[:, None]) * source.weights
        self.shares = members.sum(axis=1) / members.sum()
        self.opening_shares = members @ source.opening / ((members @ source.opening).sum() or 1)
        self.members = members / members.sum(axis=1, keepdims=True)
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


def _movement(before: Profile, after: Profile) -> float:
    """The largest change of a sensor's mean and deviation, in deviations of the source."""
    (mean, deviation), (new_mean, new_deviation) = before.moments(), after.moments()
    return float(np.hypot(new_mean - mean, new_deviation - deviation).max())


def _travel(source: Profile, target: Profile) -> float:
    """How widely `target` ranges, beside `source`, in the direction in which the numeric label grows."""
    levels, labels = source.levels - source.levels.mean(axis=0), source.labels - source.labels.mean()
    ridge = 0.1 * len(levels) * np.eye(levels.shape[1])
    direction = np.linalg.solve(levels.T @ levels + ridge, levels.T @ labels)
    return float((target.levels @ direction).std() / max((levels @ direction).std(), 1e-12))


def _decisively_nearer(distance: float, than: float) -> bool:
    return distance + NEGLIGIBLE < DECISIVE * (than + NEGLIGIBLE)


def judge_target(source: Profile, shared: Profile, separate: Profile, classification: bool) -> Verdict:
    """How to scale a target whose labels are unknown.

    `source` is in z-scores. `shared` is the target under the source's scaler, and `separate` in its z-scores, which
    the verdict's fit moves.
    """
    profiles = source.thinned(), shared, separate
    if classification:  # classes have a shape, by which `_judge` recognises them however far a sensor is off
        return _judge(*profiles, classification)
    return _judge_without_odd_sensors(*profiles) or _judge(*profiles, classification)


def _judge_without_odd_sensors(source: Profile, shared: Profile, separate: Profile) -> Verdict | None:
    """`shared` for all but a few sensors, if the others plainly show another mix of numeric labels.

    A sensor that was replaced, or that logs in other units, would otherwise drown what they say.
    """
    mixture = _Mixture(source, label_bands(source.labels, classification=False))
    odd, varies = mixture.odd_sensors(shared), source.moments()[1] > 0
    if not 0 < odd.sum() <= varies.sum() / 3:
        return None
    others = [profile.keeping(~odd) for profile in (source, shared, separate)]
    verdict = _judge(*others, classification=False)
    if verdict.kind != "shared" or _movement(others[0], others[1]) < PLAIN:
        return None
    return verdict._replace(fit=mixture.matched(separate, verdict.fit.shares), odd_sensors=odd)


def _judge(source: Profile, shared: Profile, separate: Profile, classification: bool) -> Verdict:
    mixture = _Mixture(source, label_bands(source.labels, classification))
    implausibility = partial(mixture.implausibility, shared=shared, separate=separate)
    shares, unmoved_distance = mixture.nearest_mix(shared)
    same_mix, nearby = mixture.matched(separate, mixture.shares), mixture.matched(separate, shares)
    fits = [same_mix, nearby, *(mixture.matched(separate, guess) for guess in mixture.guesses(classification))]
    fits += [mixture.refined(separate, fit) for fit in sorted(fits, key=implausibility)[:3]]
    decisive = [fit for fit in fits if _decisively_nearer(fit.distance, than=same_mix.distance)]
    best = min(decisive, key=implausibility, default=same_mix)

    explained = mixture.explained_by(shared, shares)
    is_another_mix = explained >= EXPLAINED and unmoved_distance < PLAUSIBLE * (best.distance + NEGLIGIBLE)
    if is_another_mix and (classification or _travel(source, shared) < WIDEST_PART):
        reason = f"as another mix of labels explains {explained:.0%} of the difference"
        # Bands are too coarse a picture of numeric labels for their moments to improve on the raw levels.
        if not classification or _movement(shared, separate.moved(nearby.gain, nearby.shift)) < SLIGHT:
            return Verdict("shared", nearby, reason)
        return Verdict("reweighted", nearby, f"{reason}, and the sensors the rest")
    if best is same_mix or _movement(separate, separate.moved(best.gain, best.shift)) < SLIGHT:
        return Verdict("separate", same_mix, "as no other mix of labels explains the difference")
    return Verdict("reweighted", best, "as the sensors differ, and the windows have the shape of another mix")


def judge_source(reference: Profile, shared: Profile, separate: Profile, classification: bool) -> Fit | None:
    """How to move one more source onto the `reference`, or None if it can share its scaling.

    The profiles are as in `judge_target`. Here the labels are known, so like is compared with like.
    """
    reference_bands = label_bands(reference.labels, classification)
    bands = label_bands(shared.labels, classification, like=reference.labels)
    in_range = (reference.labels.min() <= shared.labels) & (shared.labels <= reference.labels.max())
    comparable = in_range & np.isin(bands, reference_bands)
    if comparable.sum() < 10:
        return None
    shared, separate = shared[comparable], separate[comparable]
    shares = (bands[comparable] == np.unique(reference_bands)[:, None]) @ shared.weights / shared.weights.sum()
    mixture = _Mixture(reference, reference_bands)
    fit = mixture.matched(separate, shares)
    moved = separate.moved(fit.gain, fit.shift)
    helps = _decisively_nearer(mixture.distance(moved, shares), than=mixture.distance(shared, shares))
    return fit if helps and _movement(shared, moved) >= SLIGHT else None
