import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seabench.algorithms.core.base import Batch, Part, Stage, Terms, Update, register
from seabench.algorithms.core.losses import contrast
from seabench.algorithms.core.networks import Follower, Predictor, domain_losses, without_learning
from seabench.algorithms.core.settings import BaseSettings, setting, weight
from seabench.algorithms.source import Source
from seabench.backbones import noise
from seabench.backbones.core.recurrent import Gru

PRETRAINING_RATE = 0.3


def pseudo_label_loss(student: Tensor, teacher: Tensor, threshold: float) -> Tensor:
    confidence, labels = teacher.softmax(1).max(1)
    sure = confidence > threshold
    return (F.cross_entropy(student, labels, reduction="none") * sure).sum() / sure.sum().clamp(min=1)


class SequenceDiscriminator(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.reader, self.verdict = Gru(inputs, 128), nn.Linear(128, 1)

    def forward(self, sequence: Tensor) -> Tensor:
        return self.verdict(self.reader(sequence)[-1])


@register
class Slarda(Source):
    """Self-supervised and supervised training on the source, then a sequence discriminator and a teacher."""

    name = "SLARDA"
    paper = "Ragab et al., TNNLS 2022"
    tasks = ("classification",)
    needs = frozenset({"sensors"})
    uses_target = True
    passes = 0.8

    class Settings(BaseSettings):
        lambda_pseudo: float = weight(0.1)
        adapt_rate: float = setting(
            0.02, "the share of the learning rate at which adaptation starts", search=(0.005, 0.5), gt=0
        )
        confidence: float = setting(0.9, "the teacher's least confidence in a label", ge=0, le=1)

    def build(self) -> None:
        size = self.encoder.nodes * self.encoder.hidden
        self.horizon = self.encoder.patches // 2
        self.context = Gru(size, 16)
        self.forecast = nn.Linear(16, max(self.horizon, 1) * size, bias=False)
        self.discriminator = SequenceDiscriminator(size)
        self.source_encoder = Follower(self.encoder)
        self.teacher = Follower(self.student())

    def student(self) -> Predictor:
        return Predictor(self.encoder, self.head)

    def stages(self) -> list[Stage]:
        # The authors adapt a fully trained source model, so the labels get most of the budget.
        forecasting = Part([self.encoder, self.context, self.forecast], PRETRAINING_RATE)
        pretraining = Stage([Update(self.predict_ahead)], [forecasting], share=0.02)
        supervised = Stage([Update(self.losses)], [Part([self.encoder, self.head])], share=0.86)
        adaptation = [self.adaptation_third(index) for index in range(3)]
        return [pretraining, supervised, *adaptation] if self.horizon else [supervised, *adaptation]

    def adaptation_third(self, index: int) -> Stage:
        """The authors divide the student's rate by ten at each third of adaptation."""
        rate, betas = self.settings.adapt_rate, (0.5, 0.99)
        return Stage(
            [Update(self.adapt)],
            [Part([self.encoder, self.head], rate / 10**index, betas), Part([self.discriminator], rate, betas)],
            share=0.04,
            begin=self.copy_source_model if index == 0 else None,
            after_step=lambda batch: self.teacher.follow(self.student(), 0.004),
        )

    def copy_source_model(self) -> None:
        self.source_encoder.follow(self.encoder)
        self.teacher.follow(self.student())

    def predict_ahead(self, batch: Batch) -> Terms:
        sequence = self.encoder(batch.source, {"sensors"}).sensors.flatten(2)
        cuts = len(sequence) - self.horizon
        cut = (noise.uniform((1,), sequence) * cuts).long().clamp(max=cuts - 1)
        context = self.context(sequence[:cuts]).index_select(0, cut)[0]
        ahead = sequence.index_select(0, cut + torch.arange(1, self.horizon + 1, device=cut.device))
        guesses = self.forecast(context).unflatten(1, (self.horizon, -1))
        return {"forecast": contrast(ahead @ guesses.permute(1, 2, 0)).mean()}

    def adapt(self, batch: Batch) -> Terms:
        features = self.encoder(batch.target, {"sensors"})
        target = features.sensors.flatten(2)
        source = self.source_encoder(batch.source, {"sensors"}).sensors.flatten(2)
        _, taught = self.teacher(batch.target)
        return {
            "domain": domain_losses(self.discriminator(torch.cat([source, target.detach()], 1))).mean(),
            "confusion": F.softplus(-without_learning(self.discriminator, target)).mean(),
            "pseudo": pseudo_label_loss(self.head(features.pooled), taught, self.settings.confidence),
        }
