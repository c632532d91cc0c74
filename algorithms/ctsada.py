from torch import Tensor, nn

from seabench.algorithms.adarul import BETAS, AdaRul
from seabench.algorithms.core.base import Batch, Part, Terms, register
from seabench.algorithms.core.losses import contrast
from seabench.algorithms.core.settings import weight


@register
class CtsAda(AdaRul):
    """ADARUL with a contrastive term, which keeps the input in the target's features."""

    name = "CtsADA"
    aliases = ("CADA",)
    paper = "Ragab et al., IEEE TII 2021"

    class Settings(AdaRul.Settings):
        lambda_nce: float = weight(0.2, search=(0.001, 1))

    def build(self) -> None:
        super().build()
        self.readers = nn.Linear(self.width, self.problem.length * self.problem.sensors)

    def critics(self) -> list[Part]:
        return [*super().critics(), Part([self.readers], 10, BETAS)]

    def judge(self, target: Tensor, batch: Batch) -> Terms:
        guesses = self.readers(target).unflatten(1, (self.problem.length, -1))
        scores = batch.target.permute(2, 0, 1) @ guesses.permute(1, 2, 0)
        return super().judge(target, batch) | {"nce": contrast(scores).mean()}
