import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seabench.algorithms.core.base import Batch, Part, Stage, Terms, Update, register
from seabench.algorithms.core.losses import contrast
from seabench.algorithms.core.networks import Follower, domain_losses, mlp, without_learning
from seabench.algorithms.core.settings import BaseSettings, setting, weight
from seabench.algorithms.source import Source


@register
class CtsAda(Source):
    """Trains on the source, then adapts the encoder adversarially while a contrastive term keeps the input."""

    name = "CtsADA"
    aliases = ("CADA",)
    paper = "Ragab et al., IEEE TII 2021"
    uses_target = True
    passes = 0.8

    class Settings(BaseSettings):
        lambda_nce: float = weight(0.2)
        adapt_rate: float = setting(0.05, "stage 2's share of the learning rate", search=(0.005, 0.5), gt=0)

    def build(self) -> None:
        self.source_encoder = Follower(self.encoder)
        self.discriminator = mlp(self.width, 64, 32, 1)
        self.readers = nn.Linear(self.width, self.problem.length * self.problem.sensors)

    def stages(self) -> list[Stage]:
        betas = (0.5, 0.9)
        parts = [
            Part([self.encoder, self.discriminator], self.settings.adapt_rate, betas),
            Part([self.readers], 10, betas),
        ]
        return [
            Stage([Update(self.losses)], [Part([self.encoder, self.head])], share=0.5),
            Stage([Update(self.adapt)], parts, share=0.5, begin=lambda: self.source_encoder.follow(self.encoder)),
        ]

    def input_contrast(self, windows: Tensor, features: Tensor) -> Tensor:
        guesses = self.readers(features).unflatten(1, (self.problem.length, -1))
        return contrast(windows.permute(2, 0, 1) @ guesses.permute(1, 2, 0)).mean()

    def adapt(self, batch: Batch) -> Terms:
        target = self.embed(batch.target)
        both = torch.cat([self.source_encoder(batch.source).pooled, target.detach()])
        return {
            "domain": domain_losses(self.discriminator(both)).mean(),
            "confusion": F.softplus(-without_learning(self.discriminator, target)).mean(),
            "nce": self.input_contrast(batch.target, target),
        }
