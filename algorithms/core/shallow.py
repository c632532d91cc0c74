"""What the methods that learn from window features share: the features, fitted to a source, and its variations."""

from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from seabench.algorithms.core.base import Algorithm, Problem, Stage, TrainingData
from seabench.algorithms.core.features import WindowFeatures
from seabench.algorithms.core.fitted import Fitted
from seabench.algorithms.core.losses import TINY

SAMPLE_WINDOWS = 3000
SAMPLE_VALUES = 1 << 26
VARIATIONS = 2
MOST_FEATURES = 1500
FEATURE_LIMIT = 6
"""In standard deviations. No single feature, however far off, outweighs all the others."""
BANDS = 10
LEAST_RELEVANCE = 0.4


class Labelled(NamedTuple):
    windows: Tensor
    labels: Tensor


def seed() -> int:
    """A seed for scikit-learn, drawn from the run's generator."""
    return int(torch.randint(2**31, ()))


def bands_of(labels: Tensor) -> Tensor:
    """The classes themselves or, on regression, each label's tenth by rank."""
    if not labels.is_floating_point():
        return labels
    shuffled = torch.randperm(len(labels))  # equal labels must not be told apart by their position
    ranks = shuffled[labels[shuffled].argsort(stable=True)].argsort()
    return ranks * min(BANDS, len(labels)) // len(labels)


def band_means(rows: Tensor, bands: Tensor, count: int) -> Tensor:
    """(count, columns). A band without rows has zeros."""
    sums = rows.new_zeros(count, rows.shape[1]).index_add_(0, bands, rows)
    return sums / bands.bincount(minlength=count).clamp(min=1)[:, None]


def sample_of(bands: Tensor, most: int) -> Tensor:
    """Random indices, in order. Rare bands get more than their share, so that none is lost."""
    chances = bands.bincount().double()[bands].rsqrt()
    return (torch.rand(len(bands)).log() / chances).topk(min(most, len(bands))).indices.sort().values


def sample_size(problem: Problem) -> int:
    return min(SAMPLE_WINDOWS, max(50, SAMPLE_VALUES // (problem.sensors * problem.length)))


def gathered(chunks: Iterable[Tensor], chosen: Tensor) -> Tensor:
    """The windows at the sorted indices `chosen`, on the CPU."""
    parts, start = [], 0
    for chunk in chunks:
        parts.append(chunk[chosen[(start <= chosen) & (chosen < start + len(chunk))] - start].cpu())
        start += len(chunk)
    return torch.cat(parts)


def source_sample(data: TrainingData, most: int) -> tuple[Labelled, Tensor]:
    """Some of the source's windows, and their indices."""
    labels = data.labels.cpu()
    chosen = sample_of(bands_of(labels), most)
    return Labelled(gathered(data.source(), chosen), labels[chosen]), chosen


def without_spikes(rows: Tensor) -> Tensor:
    """Each column's highest and lowest hundredth, moved in to the rest."""
    ordered, cut = rows.sort(0).values, len(rows) // 100
    return rows.clamp(ordered[cut], ordered[-1 - cut])


def varied(windows: Tensor, regression: bool) -> Tensor:
    """The windows as another machine or wearer might give them.

    Each sensor gets another offset. For classes, it also gets another gain, a little of its neighbours (as from a
    device that is mounted askew) and another tempo. Those would change a quantity such as wear.
    """
    count, sensors, length = windows.shape
    offsets = 0.4 * torch.randn(count, sensors, 1)
    if regression:
        return windows + offsets
    level = windows.mean(-1, keepdim=True)
    gains = (0.25 * torch.randn(count, 1, 1) + 0.2 * torch.randn(count, sensors, 1)).exp()
    windows = level + gains * (windows - level) + offsets
    turned = windows.clone()
    for distance in range(1, min(3, sensors)):
        angles = 0.28 * torch.randn(count, sensors - distance, 1)
        turned[:, distance:] += angles * windows[:, :-distance]
        turned[:, :-distance] -= angles * windows[:, distance:]
    # The last step, whose label the window has, stays in place.
    time = 1 - (0.12 * torch.randn(count, 1, 1)).exp() * torch.linspace(2, 0, length)
    grid = torch.stack([time, torch.zeros_like(time)], -1).to(turned.dtype)
    return F.grid_sample(turned[:, :, None], grid, "bicubic", "reflection", align_corners=True)[:, :, 0]


def _relevance(scores: Tensor, labels: Tensor) -> Tensor:
    """For each standardised column, the spread of its means by band: from nearly 0 to 1."""
    bands = bands_of(labels)
    means = band_means(scores, bands, int(bands.max()) + 1)
    return (bands.bincount() / len(bands) @ means.square() + 1e-6).sqrt()


def _adds_to_trends(scores: Tensor, labels: Tensor, slow: int) -> Tensor:
    """Which of the columns after the first `slow` say much about what a line through those leaves unexplained.

    Where a quantity drifts, as in most wear, the others are noise that differs from one machine to the next.
    """
    trends = scores[:, :slow].double()
    ridge = 0.01 * len(trends) * torch.eye(slow)
    line = torch.linalg.solve(trends.T @ trends + ridge, trends.T @ labels.double())
    return _relevance(scores[:, slow:], labels - trends @ line) > LEAST_RELEVANCE


class Features(Fitted):
    """The window features that say most about a source's labels: standardised, and weighted by how much they say."""

    chosen: Tensor
    mean: Tensor
    spread: Tensor
    weight: Tensor

    def __init__(self, sensors: int, length: int) -> None:
        super().__init__("chosen", "mean", "spread", "weight")
        self.statistics = WindowFeatures(sensors, length)

    def fit(self, sample: Labelled) -> tuple[Tensor, Tensor]:
        """Fit to a sample of the source. Returns the features and labels of its variations, which train beside it."""
        regression, parts = sample.labels.is_floating_point(), sample.windows.split(self.statistics.chunk)
        plain = [self.statistics(part).float() for part in parts]
        variations = [self.statistics(varied(part, regression)).float() for part in parts * VARIATIONS]
        rows = without_spikes(torch.cat(plain + variations))
        mean, spread = rows.mean(0), rows.std(0) + 1e-3
        scores, labels = (rows - mean) / spread, sample.labels.repeat(1 + VARIATIONS)
        weight = _relevance(scores, labels)
        if regression:
            weight[self.statistics.slow :] *= _adds_to_trends(scores, labels, self.statistics.slow)
        self.chosen = weight.topk(min(MOST_FEATURES, int((weight > 0).sum()))).indices.sort().values
        self.mean, self.spread = mean[self.chosen], spread[self.chosen]
        self.weight = weight[self.chosen] / (weight[self.chosen].norm() + TINY)
        return self._standardised(torch.cat(variations)), labels[len(sample.labels) :]

    def _standardised(self, statistics: Tensor) -> Tensor:
        scores = (statistics[:, self.chosen] - self.mean) / self.spread
        return scores.clamp(-FEATURE_LIMIT, FEATURE_LIMIT) * self.weight

    def forward(self, windows: Tensor) -> Tensor:
        """(n, features) in double precision. A source row's mean squared length is about 1."""
        return self._standardised(self.statistics(windows))

    def of_all(self, chunks: Iterable[Tensor]) -> Tensor:
        """As `forward`, for many windows and in single precision."""
        return torch.cat([self(part).float() for chunk in chunks for part in chunk.split(self.statistics.chunk)])


class Learner(Fitted):
    """Learns from `Features`. It gives (n, classes) logits, which add up to 0, or (n, 1) values."""

    def fit(self, rows: Tensor, labels: Tensor, outputs: int) -> None:
        raise NotImplementedError


class Shallow(Algorithm):
    """A `Learner` on the source's window features, with no adaptation and no backbone."""

    learner: ClassVar[type[Learner]]
    uses_target = False
    has_network = False
    passes = 0.4
    cpu_only = True

    def build(self) -> None:
        self.features = Features(self.problem.sensors, self.problem.length)
        self.head: Learner = self.learner()

    def stages(self) -> list[Stage]:
        return []

    def embed(self, windows: Tensor) -> Tensor:
        return self.features(windows)

    def forward(self, windows: Tensor) -> Tensor:
        return super().forward(windows).to(windows.dtype)

    def finish(self, data: TrainingData) -> None:
        sample, _ = source_sample(data, sample_size(self.problem))
        rows, labels = self.features.fit(sample)
        rows = torch.cat([self.features.of_all(data.source()), rows])
        self.head.fit(rows, torch.cat([data.labels, labels]), self.outputs)
