from typing import Literal

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.losses import kernel_mmd, mean_gap
from seabench.algorithms.core.settings import BaseSettings, setting, weight


@register
class Ddc(Algorithm):
    """Matches the means of the global features."""

    name = "DDC"
    paper = "Tzeng et al., arXiv 1412.3474"

    class Settings(BaseSettings):
        lambda_mmd: float = weight(0.25, regression=0.003)
        mmd: Literal["linear", "gaussian"] = setting("linear", "the MMD's kernel")

    def losses(self, batch: Batch) -> Terms:
        source, target = self.embed(batch.windows).chunk(2)
        distance = mean_gap if self.settings.mmd == "linear" else kernel_mmd
        return {"task": self.source_loss(source, batch), "mmd": distance(source, target)}
