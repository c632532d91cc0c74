import torch
from torch import Tensor

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.settings import BaseSettings, weight

POLAR_ITERATIONS = 30
"""Enough for singular values down to a ten-thousandth of the largest."""


def soft_bins(values: Tensor) -> Tensor:
    """(n, 1) predictions -> memberships of five bins on [0, 1]."""
    centres = torch.linspace(0, 1, 5, device=values.device)
    return (-(values.clamp(0, 1) - centres).square() / (2 * 0.125**2)).softmax(1)


def nuclear_loss(probabilities: Tensor) -> Tensor:
    """Minus the mean singular value. An SVD would wait for the GPU, and takes one matrix of a stack at a time."""
    # The Newton-Schulz iteration takes USV' to UV', which is the gradient of the singular values' sum.
    polar = probabilities.detach() / probabilities.detach().norm()
    for _ in range(POLAR_ITERATIONS):
        polar = polar.lerp(polar @ (polar.T @ polar), -0.5)
    return -(polar * probabilities).sum() / min(probabilities.shape)


@register
class Bnm(Algorithm):
    """Makes target predictions confident and varied by raising their nuclear norm."""

    name = "BNM"
    paper = "Cui et al., CVPR 2020"
    extended_to_regression = True

    class Settings(BaseSettings):
        lambda_nuclear: float = weight(1.0, regression=0.001)

    def losses(self, batch: Batch) -> Terms:
        source, target = self(batch.windows).chunk(2)
        probabilities = target.softmax(1) if self.problem.classes else soft_bins(target)
        return {"task": self.task_loss(source, batch.labels), "nuclear": nuclear_loss(probabilities)}
