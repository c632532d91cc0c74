"""Ways to bring a target to the source's scale. Each rests on another guess at what the target's labels are."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from seabench.algorithms.core.committee.members import Committee, moments
from seabench.algorithms.core.fitted import Fitted

STILL = 1e-3
"""A sensor whose spread is below this has no gain that could be measured."""


class Scaling(NamedTuple):
    gain: Tensor
    offset: Tensor
    """Both (sensors,). They act on the windows."""
    shift: Tensor
    """(features,). It acts on the features."""

    def windows(self, windows: Tensor) -> Tensor:
        return windows.double() * self.gain[:, None] + self.offset[:, None]

    def rows(self, committee: Committee, windows: Tensor) -> Tensor:
        """The features of many windows, in this scaling."""
        parts = windows.split(committee.features.statistics.chunk)
        return torch.cat([committee.features(self.windows(part)) for part in parts]) + self.shift


def as_given(committee: Committee) -> Scaling:
    """For a target whose sensors read as the source's do, whatever its labels are."""
    zeros = torch.zeros_like(committee.levels[0])
    return Scaling(zeros + 1, zeros, torch.zeros_like(committee.centroids[0]))


def matched(committee: Committee, windows: Tensor, shares: Tensor, gains: bool = True) -> Scaling:
    """Give each sensor the mean, and with `gains` the spread, that the source would have with these band `shares`."""
    level, square = (moment.mean(0) for moment in moments(windows))
    wanted_level = shares @ committee.levels
    spread = (square - level.square()).clamp(min=0).sqrt()
    wanted_spread = (shares @ committee.squares - wanted_level.square()).clamp(min=0).sqrt()
    gain = torch.where((spread > STILL) & (wanted_spread > STILL) & gains, wanted_spread / spread, 1.0)
    return as_given(committee)._replace(gain=gain, offset=wanted_level - gain * level)


def centring(committee: Committee, rows: Tensor, shares: Tensor) -> Tensor:
    """The shift that gives `rows` the mean that the source would have with these band `shares`."""
    return shares @ committee.centroids - rows.mean(0)


class Scalings(Fitted):
    """The scalings that a fitted model uses, and their weights."""

    gains: Tensor
    offsets: Tensor
    shifts: Tensor
    weights: Tensor

    def __init__(self) -> None:
        super().__init__("gains", "offsets", "shifts", "weights")

    def keep(self, scalings: Sequence[Scaling], weights: Tensor) -> None:
        self.gains, self.offsets, self.shifts = (torch.stack(parts) for parts in zip(*scalings))
        self.weights = weights / weights.sum()

    def forward(self, committee: Committee, windows: Tensor) -> list[Tensor]:
        """The windows' features in each scaling."""
        scalings = (Scaling(self.gains[i], self.offsets[i], self.shifts[i]) for i in range(len(self.weights)))
        return [committee.features(scaling.windows(windows)) + scaling.shift for scaling in scalings]

    def mean(self) -> tuple[Tensor, Tensor]:
        """The weighted mean of the gains, and of the offsets."""
        return self.weights @ self.gains, self.weights @ self.offsets

    def mix(self, values: Sequence[Tensor]) -> Tensor:
        """The weighted mean of one (n, columns) tensor per scaling."""
        return (self.weights[:, None, None] * torch.stack(list(values))).sum(0)
