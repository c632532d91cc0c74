"""From class probabilities to ones whose largest is the chance of being right.

The weights were fitted on pairs of domains from the development data sets of `seabench measure`: see docs/adapt.md.
"""

import math
from typing import NamedTuple

from torch import Tensor

DISTANCES = (0.1, 1.0)
"""The range that was met in fitting. No weight is trusted beyond it."""


class Evidence(NamedTuple):
    """What says, beside the probabilities, how hard a target is."""

    roughness: float
    """The share of like windows to which the members give different classes."""
    distance: float
    """The mean squared distance from the target's windows to the source's nearest."""
    is_foreign: bool
    """Whether no scaling makes the target look like any mix of the source's classes."""


class Calibration(NamedTuple):
    """A logistic model of the accuracy. These are its weights."""

    sureness: float
    """On the logit of the mean of the largest probability."""
    roughness: float
    distance: float
    """On its logarithm."""
    intercept: float

    def accuracy(self, probabilities: Tensor, evidence: Evidence) -> float:
        distance = math.log(min(max(evidence.distance, DISTANCES[0]), DISTANCES[1]))
        others = self.roughness * evidence.roughness + self.distance * distance + self.intercept
        return float((self.sureness * probabilities.amax(1).mean().logit(1e-3) + others).sigmoid())


WITHOUT_LABELS = Calibration(0.67, -1.3, -0.78, -0.35)
WITH_LABELS = Calibration(1.7, 0.0, -0.5, -3.05)


def tempered(probabilities: Tensor, power: Tensor | float) -> Tensor:
    """Sharper for a `power` above 1, and flatter below. The order of the classes stays, and so does a 0."""
    raised = (probabilities / probabilities.amax(1, keepdim=True)) ** power
    return raised / raised.sum(1, keepdim=True)


def power_for(probabilities: Tensor, accuracy: float) -> float:
    """The power at which the mean of the largest probability is `accuracy`, by bisection."""
    low, high = 0.02, 4.0
    for _ in range(20):
        middle = (low * high) ** 0.5
        if tempered(probabilities, middle).amax(1).mean() < accuracy:
            low = middle
        else:
            high = middle
    return low
