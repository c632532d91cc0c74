import torch
from torch import Tensor, nn

from seabench.algorithms.core.base import Algorithm, Batch, Part, Stage, Terms, Update, register
from seabench.algorithms.core.settings import BaseSettings, setting, weight


@register
class Mcd(Algorithm):
    """Two heads seek to disagree on the target, and the encoder removes their disagreement."""

    name = "MCD"
    paper = "Saito et al., CVPR 2018"
    extended_to_regression = True
    passes = 3.2

    class Settings(BaseSettings):
        lambda_discrepancy: float = weight(0.1, regression=0.03)
        repeats: int = setting(4, "encoder updates against the discrepancy, per step", ge=1, le=100)

    def build(self) -> None:
        self.second_head = nn.Linear(self.width, self.outputs)

    def forward(self, windows: Tensor) -> Tensor:
        features = self.embed(windows)
        both = self.head(features) + self.second_head(features)
        return both if self.problem.classes else both / 2

    def stages(self) -> list[Stage]:
        disagree = Update(self.disagree, only=[self.head, self.second_head])
        agree = Update(self.agree, only=[self.encoder])
        return [Stage([Update(self.losses), disagree, *[agree] * self.settings.repeats], [Part([self])])]

    def both_task_losses(self, source: Tensor, batch: Batch) -> Tensor:
        return self.source_loss(source, batch) + self.task_loss(self.second_head(source), batch.labels)

    def discrepancy(self, target: Tensor) -> Tensor:
        outputs = torch.stack([self.head(target), self.second_head(target)])
        first, second = outputs.softmax(-1) if self.problem.classes else outputs.clamp(0, 1)
        return (first - second).abs().mean()

    def losses(self, batch: Batch) -> Terms:
        return {"task": self.both_task_losses(self.embed(batch.source), batch)}

    def disagree(self, batch: Batch) -> Terms:
        with torch.no_grad():
            source, target = self.embed(batch.windows).chunk(2)
        return {"task": self.both_task_losses(source, batch), "discrepancy": -self.discrepancy(target)}

    def agree(self, batch: Batch) -> Terms:
        return {"discrepancy": self.discrepancy(self.embed(batch.target))}
