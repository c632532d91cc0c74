"""All that Auto knows of the source. Fitting it to a target needs nothing else."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from seabench.algorithms.core.fitted import Fitted
from seabench.algorithms.core.losses import squared_distances
from seabench.algorithms.core.shallow import (
    Features,
    Labelled,
    Learner,
    band_means,
    bands_of,
    sample_of,
    without_spikes,
)

Members = Mapping[str, tuple[type[Learner], float]]
"""By name: a learner, and its weight before the source has been tried."""
EXAMPLES = 600
NEAREST = 3
PROBE = 400


def probe(rows: Tensor) -> Tensor:
    """Enough of `rows` for a distance."""
    return rows[:: max(1, len(rows) // PROBE)]


def moments(windows: Tensor) -> tuple[Tensor, Tensor]:
    """Each window's mean and mean square, per sensor."""
    level, variance = without_spikes(windows.mean(-1)), without_spikes(windows.var(-1, correction=0))
    return level.double(), variance + level.double().square()


def noise(windows: Tensor) -> Tensor:
    """Each sensor's usual change from one step to the next."""
    return windows.diff().square().sum(-1).sqrt().median(0).values / windows.shape[-1] ** 0.5


class Committee(Fitted):
    """The members, their weights, and a summary of the source by band: by class, or by tenth of the labels."""

    weights: Tensor
    shares: Tensor
    """(bands,): of the source's windows."""
    levels: Tensor
    squares: Tensor
    """(bands, sensors): the mean and the mean square."""
    noise: Tensor
    centroids: Tensor
    """(bands, features)"""
    examples: Tensor
    """The features of some source windows."""
    example_bands: Tensor

    def __init__(self, sensors: int, length: int, members: Members) -> None:
        super().__init__("weights", "shares", "levels", "squares", "noise", "centroids", "examples", "example_bands")
        self.features = Features(sensors, length)
        self.members = nn.ModuleDict({name: learner() for name, (learner, _) in members.items()})
        self.weigh(torch.tensor([weight for _, weight in members.values()], dtype=torch.float64))

    def weigh(self, weights: Tensor) -> None:
        self.weights = weights / weights.sum()

    def fit(self, sample: Labelled, chunks: Iterable[Tensor], labels: Tensor, outputs: int) -> None:
        """The members learn from all of `chunks` and their `labels`. The features and the summary follow `sample`."""
        variations, varied_labels = self.features.fit(sample)
        rows = torch.cat([self.features.of_all(chunks), variations])
        for member in self.members.children():
            assert isinstance(member, Learner)
            member.fit(rows, torch.cat([labels, varied_labels]), outputs)

        bands, plain = bands_of(sample.labels), self.features.of_all([sample.windows])
        sizes = bands.bincount() if labels.is_floating_point() else labels.bincount(minlength=outputs)
        self.shares = sizes.double() / sizes.sum()
        self.levels, self.squares = (band_means(moment, bands, len(sizes)) for moment in moments(sample.windows))
        self.noise = noise(sample.windows)
        self.centroids = band_means(plain.double(), bands, len(sizes))
        chosen = sample_of(bands, EXAMPLES)
        self.examples, self.example_bands = plain[chosen], bands[chosen]

    def opinions(self, rows: Tensor) -> Tensor:
        """(members, n, outputs)"""
        return torch.stack([member(rows) for member in self.members.children()])

    def weighed(self, opinions: Tensor) -> Tensor:
        return (self.weights[:, None, None] * opinions).sum(0)

    def forward(self, rows: Tensor) -> Tensor:
        return self.weighed(self.opinions(rows))

    def distances(self, rows: Tensor) -> Tensor:
        """Each row's mean squared distance to the nearest of the source's examples."""
        distances = squared_distances(rows.double(), self.examples.double())
        return distances.topk(min(NEAREST, len(self.examples)), largest=False).values.mean(1)

    def energy_distance(self, rows: Tensor, shares: Tensor) -> float:
        """Between `rows` and the source, were it to have these band `shares`. A little above 0 if they are alike."""
        examples = self.examples.double()
        weights = shares[self.example_bands] / self.example_bands.bincount()[self.example_bands]
        between, among_rows = torch.cdist(rows, examples).mean(0) @ weights, torch.cdist(rows, rows).mean()
        return max(1e-3, float(2 * between - among_rows - weights @ torch.cdist(examples, examples) @ weights))
