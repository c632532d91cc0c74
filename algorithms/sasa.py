import torch
from torch import Tensor, nn

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.losses import unit
from seabench.algorithms.core.settings import BaseSettings, weight
from seabench.backbones.runtime.compiling import compilable


def sparsemax(scores: Tensor) -> Tensor:
    """The projection of the last axis onto the simplex."""
    fixed = scores.detach()
    # Newton's method on sum(max(scores - t, 0)) = 1 rises to t from below, and needs no sort.
    threshold = fixed.amax(-1, keepdim=True) - 1
    for _ in range(scores.shape[-1].bit_length() + 2):
        excess = (fixed - threshold).clamp(min=0)
        threshold = threshold + (excess.sum(-1, keepdim=True) - 1) / excess.sign().sum(-1, keepdim=True)
    support = (fixed - threshold).clamp(min=0).sign()
    return support * (scores - ((scores * support).sum(-1, keepdim=True) - 1) / support.sum(-1, keepdim=True))


def attention_gap(attention: Tensor) -> Tensor:
    source, target = attention.unflatten(0, (2, -1)).mean(1)
    return ((source - target).square().sum(-1) + 1e-12).sqrt().mean()


@register
class Sasa(Algorithm):
    """Adds sparse attention within and between sensors to the backbone, and aligns that attention."""

    name = "SASA"
    paper = "Cai et al., AAAI 2021"
    needs = frozenset({"sensors"})
    passes = 2.0

    class Settings(BaseSettings):
        lambda_attention: float = weight(1.0, regression=0.1)

    def build(self) -> None:
        hidden = self.encoder.hidden
        self.query, self.key, self.value = (nn.Linear(hidden, hidden) for _ in range(3))
        self.head = nn.Linear(2 * self.encoder.nodes * hidden, self.outputs)

    @compilable
    def attend(self, sensors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states = sensors.permute(1, 2, 0, 3).contiguous()
        _, count, patches, hidden = states.shape
        within = sparsemax((self.query(states.mean(2, keepdim=True)) * self.key(states)).sum(-1) / hidden**0.5)
        summaries = self.value((within[..., None] * states).sum(2))

        others = states.flatten(1, 2)
        itself = torch.eye(count, device=states.device).repeat_interleave(patches, 1)
        # Cosines lie in [-1, 1], so 4 less keeps a sensor's own patches out of the support.
        between = sparsemax(unit(summaries) @ unit(others).mT - 4 * itself)
        return torch.cat([summaries, between @ others], -1).flatten(1), within, between

    def embed(self, windows: Tensor) -> Tensor:
        return self.attend(self.encoder(windows, {"sensors"}).sensors)[0]

    def losses(self, batch: Batch) -> Terms:
        features, within, between = self.attend(self.encoder(batch.windows, {"sensors"}).sensors)
        return {"task": self.source_loss(features, batch), "attention": attention_gap(within) + attention_gap(between)}
