import torch.nn.functional as F
from torch import Tensor, nn

from seabench.algorithms.core.base import Algorithm, Batch, Terms, register
from seabench.algorithms.core.losses import divergence, entropies, outer
from seabench.algorithms.core.networks import SpectralMixer, amplitude, confusion_terms, mlp
from seabench.algorithms.core.settings import BaseSettings, setting, weight


@register
class Acon(Algorithm):
    """Time and frequency classifiers teach each other, under a discriminator on their features' cross product."""

    name = "ACON"
    paper = "Liu et al., NeurIPS 2024"
    tasks = ("classification",)
    passes = 1.8

    class Settings(BaseSettings):
        lambda_confusion: float = weight(1.0)
        lambda_mutual: float = weight(1.0)
        lambda_entropy: float = weight(0.01)
        segments: int = setting(2, "periods per window", ge=1)

    def build(self) -> None:
        self.period = max(1, self.problem.length // self.settings.segments)
        modes = self.period // 2 + 1
        self.mixer = SpectralMixer(self.problem.sensors, modes)
        self.frequency = nn.Linear(self.problem.sensors * modes, 128)
        self.frequency_head = nn.Linear(128, self.outputs)
        self.discriminator = mlp(10 * self.width, 128, 128, 1)

    def amplitudes(self, windows: Tensor) -> Tensor:
        segments = windows.unfold(2, self.period, self.period).transpose(1, 2)
        return amplitude(*self.mixer(segments.flatten(0, 1))).unflatten(0, segments.shape[:2]).mean(1)

    def losses(self, batch: Batch) -> Terms:
        time, frequency = self.embed(batch.windows), self.frequency(self.amplitudes(batch.windows).flatten(1))
        source, target = self.head(time).chunk(2)
        spectral_source, spectral_target = self.frequency_head(frequency).chunk(2)
        crossed = outer(F.adaptive_avg_pool1d(frequency, 10).softmax(1), time)
        return {
            "task": self.task_loss(source, batch.labels) + self.task_loss(spectral_source, batch.labels),
            **confusion_terms(self.discriminator, crossed),
            "mutual": (divergence(spectral_source, source) + divergence(target, spectral_target)) / self.outputs,
            "entropy": (entropies(target) + entropies(spectral_target)).mean(),
        }
