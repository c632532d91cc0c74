import torch
from torch import Tensor

from seabench.algorithms.base import Algorithm, Batch, Terms, register
from seabench.algorithms.settings import BaseSettings, weight


def soft_bins(values: Tensor) -> Tensor:
    """(n, 1) predictions -> memberships of five bins on [0, 1]."""
    centres = torch.linspace(0, 1, 5, device=values.device)
    return (-(values.clamp(0, 1) - centres).square() / (2 * 0.125**2)).softmax(1)


def nuclear_loss(probabilities: Tensor) -> Tensor:
    # The SVD raises on NaN, where a diverged run should fail by its task loss like any other.
    return -torch.linalg.svdvals(probabilities.nan_to_num()).mean()


@register
class Bnm(Algorithm):
    """Makes target predictions confident and varied by raising their nuclear norm."""

    name = "BNM"
    paper = "Cui et al., CVPR 2020"
    extended_to_regression = True

    class Settings(BaseSettings):
        lambda_nuclear: float = weight(1.0, regression=0.01)

    def losses(self, batch: Batch) -> Terms:
        source, target = self(batch.windows).chunk(2)
        probabilities = target.softmax(1) if self.problem.classes else soft_bins(target)
        return {"task": self.task_loss(source, batch.labels), "nuclear": nuclear_loss(probabilities)}
