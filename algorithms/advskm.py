import torch
from torch import Tensor, nn

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.losses import mean_gap
from seabench.algorithms.core.networks import reverse
from seabench.algorithms.core.settings import BaseSettings, weight


class SpectralLayer(nn.Sequential):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs))

    def forward(self, input: Tensor) -> Tensor:
        periodic, linear = super().forward(input).chunk(2, 1)
        return torch.cat([periodic.cos(), linear.relu()], 1)


@register
class AdvSkm(Algorithm):
    """MMD under a learned spectral kernel, which is trained to expose the gap between the domains."""

    name = "AdvSKM"
    paper = "Liu and Xue, IJCAI 2021"
    as_buffers = ("reversal",)
    reversal: Tensor

    class Settings(BaseSettings):
        reversal: float = weight(
            0.02, "scales the encoder's gradient, not the kernel's", regression=0.003, search=(0.002, 1)
        )

    def build(self) -> None:
        self.kernel = nn.Sequential(SpectralLayer(self.width, 256), SpectralLayer(256, 128))

    def losses(self, batch: Batch) -> Terms:
        features = self.embed(batch.windows)
        source, target = self.kernel(reverse(features, self.reversal)).chunk(2)
        return {"task": self.source_loss(features, batch), "mmd": -mean_gap(source, target)}
