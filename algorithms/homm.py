from torch import Tensor

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.losses import centred
from seabench.algorithms.core.settings import BaseSettings, weight


def third_moment_gap(source: Tensor, target: Tensor) -> Tensor:
    """The mean squared difference of the third central moments, without building their F³ entries."""
    s, t = centred(source), centred(target)
    within_source, within_target, across = ((a @ b.T).pow(3).mean() for a, b in ((s, s), (t, t), (s, t)))
    return (within_source + within_target - 2 * across) / source.shape[1] ** 3


@register
class Homm(Algorithm):
    """Matches the third central moments of the global features."""

    name = "HoMM"
    paper = "Chen et al., AAAI 2020"

    class Settings(BaseSettings):
        lambda_moments: float = weight(10.0, regression=1500.0, search=(1, 10_000))

    def losses(self, batch: Batch) -> Terms:
        features = self.encoder(batch.windows)
        source, target = features.raw.tanh().chunk(2)
        return {"task": self.source_loss(features.pooled, batch), "moments": third_moment_gap(source, target)}
