"""Does a domain differ from the source in its labels, or in its sensors?

A machine that runs cooler may be healthier, or have a thermometer that reads low. In the first case its windows
look like some mix of the source's labels just as they are. In the second they do so only once they are moved.
"""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from seabench.datasets.mixtures import NEGLIGIBLE, Fit, Mixture
from seabench.datasets.profiles import Profile, label_bands

EXPLAINED = 1 / 3
"""Another mix of labels explains a difference if it removes this share of the distance..."""
PLAUSIBLE = 4
"""...and leaves no more than this many times what moving the domain would leave."""
DECISIVE = 0.6
"""Otherwise, another mix is believed only if it cuts the distance after moving to this share."""
CLOSE = 4 * NEGLIGIBLE
"""A fit within this distance is believed, whatever its mix."""
WIDEST_PART = 1.2
"""A target that ranges this much more widely than the source is no part of the source's range."""
SLIGHT = 0.2
"""A movement, in deviations, that is not worth making."""
PLAIN = 0.5
"""A difference, in deviations, that chance does not give."""


class Verdict(NamedTuple):
    kind: Literal["shared", "separate", "reweighted"]
    """The source's statistics; the domain's; or the domain's, matched to another mix of the source's labels."""
    fit: Fit
    reason: str
    odd_sensors: np.ndarray | None = None
    """Under `shared`, a mask of the few sensors that need the fit all the same."""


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
    mixture = Mixture(source, label_bands(source.labels, classification=False))
    odd, varies = mixture.odd_sensors(shared), source.moments()[1] > 0
    if not 0 < odd.sum() <= varies.sum() / 3:
        return None
    source, shared = source.keeping(~odd), shared.keeping(~odd)
    verdict = _judge(source, shared, separate.keeping(~odd), classification=False)
    if verdict.kind != "shared" or _movement(source, shared) < PLAIN:
        return None
    return verdict._replace(fit=mixture.matched(separate, verdict.fit.shares), odd_sensors=odd)


def _best_fit(mixture: Mixture, shared: Profile, separate: Profile, fits: list[Fit], classification: bool) -> Fit:
    """The best way to move the target. The first of the `fits` keeps the source's mix, and stands unless beaten."""
    same_mix, implausibility = fits[0], partial(mixture.implausibility, shared=shared, separate=separate)
    fits = fits + [mixture.matched(separate, guess) for guess in mixture.guesses(classification)]
    fits += [mixture.refined(separate, fit) for fit in sorted(fits, key=implausibility)[:3]]
    decisive = [fit for fit in fits if _decisively_nearer(fit.distance, than=same_mix.distance)]
    if not classification:
        # The end of a life varies so much that it roughly resembles any target that is unlike the source.
        decisive = [fit for fit in decisive if fit.distance < CLOSE or not mixture.is_older(fit.shares)]
    return min(decisive, key=implausibility, default=same_mix)


def _judge(source: Profile, shared: Profile, separate: Profile, classification: bool) -> Verdict:
    mixture = Mixture(source, label_bands(source.labels, classification))
    shares, unmoved_distance = mixture.nearest_mix(shared)
    same_mix, nearby = mixture.matched(separate, mixture.shares), mixture.matched(separate, shares)
    best = _best_fit(mixture, shared, separate, [same_mix, nearby], classification)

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
    mixture = Mixture(reference, reference_bands)
    fit = mixture.matched(separate, shares)
    moved = separate.moved(fit.gain, fit.shift)
    helps = _decisively_nearer(mixture.distance(moved, shares), than=mixture.distance(shared, shares))
    return fit if helps and _movement(shared, moved) >= SLIGHT else None
