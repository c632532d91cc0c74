import math

import torch
from torch import Tensor, nn

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.losses import squared_distances, unit
from seabench.algorithms.core.networks import SpectralMixer, amplitude
from seabench.algorithms.core.settings import BaseSettings, weight
from seabench.backbones import DomainBatchNorm
from seabench.backbones.runtime.flags import temporarily


@torch.no_grad()
def sinkhorn(costs: Tensor, smoothing: float = 0.05, iterations: int = 30) -> Tensor:
    """The entropic transport plan between uniform marginals, computed in the log domain."""
    scores = -costs / smoothing
    for _ in range(iterations):
        scores = scores.log_softmax(1).log_softmax(0)
    return (scores - math.log(costs.shape[1])).exp()


def transport_cost(source: Tensor, target: Tensor) -> Tensor:
    costs = squared_distances(source, target)
    return (sinkhorn(costs) * costs).sum()


@register
class Raincoat(Algorithm):
    """Adds a frequency branch to the backbone, and aligns the joint features by optimal transport."""

    name = "Raincoat"
    paper = "He et al., ICML 2023"
    extended_to_regression = True
    passes = 2.2

    class Settings(BaseSettings):
        lambda_transport: float = weight(0.2, regression=0.03)
        lambda_reconstruction: float = weight(2e-5, regression=1e-6)

    def build(self) -> None:
        sensors, length = self.problem.sensors, self.problem.length
        modes = max(1, length // 2)
        self.mixer = SpectralMixer(sensors, modes)
        self.frequency = nn.Sequential(nn.Conv1d(sensors, 1, 3, padding=1, bias=False), DomainBatchNorm(1), nn.ReLU())
        self.head = nn.Linear(2 * modes + self.width, self.outputs)
        self.spectrum_norm = DomainBatchNorm(sensors)
        self.decoder = nn.Sequential(
            nn.Linear(self.width, sensors * length),
            nn.Unflatten(1, (sensors, length)),
            DomainBatchNorm(sensors),
            nn.ReLU(),
        )

    def joint(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        real, imaginary = (part.contiguous() for part in self.mixer(windows.cos()))
        phase = torch.atan2(imaginary, real + 1e-6)  # the offset keeps the gradient finite at the origin
        with temporarily(torch.backends.cudnn, enabled=False):  # in a stack, its BatchNorm refuses one channel's layout
            frequency = self.frequency(torch.cat([amplitude(real, imaginary), phase], -1))[:, 0]
        return unit(torch.cat([frequency, super().embed(windows)], 1)), real, imaginary

    def embed(self, windows: Tensor) -> Tensor:
        return self.joint(windows)[0]

    def losses(self, batch: Batch) -> Terms:
        features, real, imaginary = self.joint(batch.windows)
        signals = torch.fft.irfft(torch.complex(real, imaginary), self.problem.length, norm="ortho")
        rebuilt = self.spectrum_norm(signals) + self.decoder(features[:, -self.width :])
        return {
            "task": self.source_loss(features, batch),
            "transport": transport_cost(*features.chunk(2)),
            "reconstruction": (rebuilt - batch.windows).abs().sum(),
        }
