"""From class probabilities to ones whose largest is the chance of being right.

The constants were fitted on the development problems of `seabench measure`; docs/adapt.md has the method.
"""

from typing import NamedTuple

from torch import Tensor


class Calibration(NamedTuple):
    """A logistic model of whether a prediction is right."""

    slope: float
    """On the logit of the largest probability."""
    roughness: float
    """On the share of like windows to which the members give different classes."""
    intercept: float

    def accuracy(self, probabilities: Tensor, roughness: float) -> float:
        logits = self.slope * probabilities.amax(1).logit(0.01) + self.roughness * roughness + self.intercept
        return float(logits.sigmoid().mean())


WITHOUT_LABELS = Calibration(0.72, -3.3, 0.67)
WITH_LABELS = Calibration(0.72, -3.3, 0.67)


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
