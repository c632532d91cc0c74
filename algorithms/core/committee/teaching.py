"""How a target's labels correct the class probabilities of its other windows."""

import torch
import torch.nn.functional as F
from torch import Tensor

from seabench.algorithms.core.committee.adapted import held_out_errors, learned_residuals
from seabench.algorithms.core.losses import squared_distances

FALL = 4.0
"""How fast a label's influence falls with the squared distance."""
NOISE = 0.02
DOUBT = 0.3
"""Added to each class's count of labels, and to its predicted count, so that a label or two move little."""


class Teaching:
    """`truth` has a one-hot row for each of the `known` windows among those at `places`."""

    def __init__(self, places: Tensor, probabilities: Tensor, known: Tensor, truth: Tensor) -> None:
        self.probabilities, self.known, self.truth = probabilities, known, truth
        self.kernel = (-FALL * squared_distances(places, places)).exp()

    def scores(self) -> Tensor:
        """About 1 for each window's class, and 0 for the others.

        A class that was predicted for the labelled windows more often than it was found loses weight. What is still
        wrong at those windows is then spread to their neighbours. Far from all labels, nothing changes.
        """
        before, known = self.probabilities, self.known
        reweighted = F.normalize(before * (self.truth.sum(0) + DOUBT) / (before[known].sum(0) + DOUBT), p=1)
        corrected = reweighted + learned_residuals(self.kernel, known, self.truth - reweighted[known], NOISE)
        return torch.lerp(before, corrected, self.kernel[:, known].amax(1, keepdim=True) ** 0.25)

    def unaided_accuracy(self) -> float:
        """On the labelled windows, each block of which is corrected by the other blocks' labels alone."""
        residuals, blocks = self.truth - self.probabilities[self.known], max(20, 3 * self.truth.shape[1])
        unaided = self.truth - held_out_errors(self.kernel, self.known, residuals, NOISE, blocks)
        return float((unaided.argmax(1) == self.truth.argmax(1)).double().mean())
