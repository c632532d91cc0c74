import torch
import torch.nn.functional as F
from torch import Tensor

from seabench.algorithms.core.base import Batch, Part, Stage, Terms, Update, register
from seabench.algorithms.core.networks import Follower, domain_losses, mlp, without_learning
from seabench.algorithms.core.settings import BaseSettings, setting
from seabench.algorithms.source import Source

BETAS = (0.5, 0.9)


@register
class AdaRul(Source):
    """Trains on the source, then moves the encoder until the target's features pass for the frozen source's."""

    name = "ADARUL"
    paper = "Ragab et al., ICPHM 2020"
    uses_target = True
    passes = 0.6

    class Settings(BaseSettings):
        adapt_rate: float = setting(
            0.01,
            "the encoder's share of the learning rate while it adapts",
            regression=0.002,
            search=(0.001, 0.5),
            gt=0,
        )

    def build(self) -> None:
        self.source_encoder = Follower(self.encoder)
        self.discriminator = mlp(self.width, 64, 32, 1)

    def stages(self) -> list[Stage]:
        # The authors start from a trained source model, and update the discriminator 35 to 100 times as often as the
        # encoder. Within one budget, the discriminator gets a head start and the full learning rate.
        supervised = Stage([Update(self.losses)], [Part([self.encoder, self.head])], share=0.8)
        head_start = Stage([Update(self.watch)], self.critics(), share=0.05, begin=self.freeze_source_encoder)
        encoder = Part([self.encoder], self.settings.adapt_rate, BETAS)
        adaptation = Stage([Update(self.adapt)], [encoder, *self.critics()], share=0.15)
        return [supervised, head_start, adaptation]

    def freeze_source_encoder(self) -> None:
        self.source_encoder.follow(self.encoder)

    def critics(self) -> list[Part]:
        """The networks that judge the target's features."""
        return [Part([self.discriminator], betas=BETAS)]

    def watch(self, batch: Batch) -> Terms:
        with torch.no_grad():
            target = self.embed(batch.target)
        return self.judge(target, batch)

    def adapt(self, batch: Batch) -> Terms:
        target = self.embed(batch.target)
        confusion = F.softplus(-without_learning(self.discriminator, target)).mean()
        return self.judge(target, batch) | {"confusion": confusion}

    def judge(self, target: Tensor, batch: Batch) -> Terms:
        """The critics' terms, on the target's features."""
        both = torch.cat([self.source_encoder(batch.source).pooled, target.detach()])
        return {"domain": domain_losses(self.discriminator(both)).mean()}
