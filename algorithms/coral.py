from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.losses import Scaling, coral, relative_mean_gap
from seabench.algorithms.core.settings import BaseSettings, setting, weight


@register
class Coral(Algorithm):
    """Matches the covariances of the global features."""

    name = "Coral"
    aliases = ("DeepCoral",)
    paper = "Sun and Saenko, ECCV workshops 2016"

    class Settings(BaseSettings):
        lambda_coral: float = weight(1.0, regression=0.01)
        lambda_mean: float = weight(0.0, "the gap between the features' means; not in the paper")
        scaling: Scaling = setting("relative", "`printed` gives the paper's formula")

    def losses(self, batch: Batch) -> Terms:
        source, target = self.embed(batch.windows).chunk(2)
        terms = {"task": self.source_loss(source, batch), "coral": coral(source, target, self.settings.scaling)}
        if self.settings.lambda_mean:
            terms["mean"] = relative_mean_gap(source, target)
        return terms
