"""The target's own structure: which of its windows are alike, and so probably have the same label."""

import torch
from torch import Tensor

from seabench.algorithms.core.fitted import Fitted
from seabench.algorithms.core.losses import TINY, centred, squared_distances

DIMENSIONS = 32
NEIGHBOURS = 6
ONE_SIDED = 0.05
"""The weight of an edge that only one of its two windows counts among its nearest."""
VOTES = 0.7
"""How much the committee's votes count in a window's place, beside its features."""
FOCUS = 6
"""A landmark's weight falls with this power of its squared distance."""


def _others(places: Tensor) -> Tensor:
    """Squared distances, with each row infinitely far from itself."""
    return squared_distances(places, places).fill_diagonal_(torch.inf)


class Graph:
    """Windows joined to their nearest neighbours."""

    def __init__(self, places: Tensor) -> None:
        nearest = _others(places).topk(max(1, min(NEIGHBOURS, len(places) - 1)), largest=False).indices
        chosen = places.new_zeros(len(places), len(places)).scatter_(1, nearest, 1.0)
        edges = chosen * chosen.T + ONE_SIDED * torch.maximum(chosen, chosen.T)
        self.steps = (edges / edges.sum(1, keepdim=True)).to_sparse()

    def smoothed(self, values: Tensor, persistence: float) -> Tensor:
        """Each row's mean over a random walk that goes on with the chance `persistence` at every step."""
        result = values
        for _ in range(round(4 / (1 - persistence))):
            result = (1 - persistence) * values + persistence * (self.steps @ result)
        return result

    def cut(self, probabilities: Tensor) -> float:
        """The share of edges whose two windows are given different classes."""
        classes, (first, second) = probabilities.argmax(1), self.steps.indices()
        return float(self.steps.values()[classes[first] != classes[second]].sum() / len(classes))


def _spread(rows: Tensor) -> Tensor:
    return (rows.var(0, correction=0).sum() + 1e-12).sqrt()


class Landmarks(Fitted):
    """Target windows, placed so that like ones lie close, and what was found for each. New ones take after them."""

    projection: Tensor
    origin: Tensor
    places: Tensor
    """(landmarks, dimensions). Their mean squared length is about 1."""
    reach: Tensor
    """The squared distance beyond which a window resembles no landmark."""
    values: Tensor
    """(landmarks, columns)"""

    def __init__(self) -> None:
        super().__init__("projection", "origin", "places", "reach", "values")

    def fit(self, rows: Tensor, votes: Tensor) -> None:
        """Place windows by their features and the committee's votes. Features on which neighbours agree count most."""
        rows_about_mean = centred(rows)
        variance = rows_about_mean.square().mean(0)
        agreement = ((Graph(rows).steps @ rows_about_mean) * rows_about_mean).mean(0) / (variance + TINY)
        agreement = agreement.clamp(0.01, 0.98)
        weight = agreement / ((1 - agreement) * variance / (variance.mean() + TINY) + 0.05).sqrt()
        weight = torch.cat([weight / _spread(rows * weight), (VOTES / _spread(votes)).expand(votes.shape[1])])
        both = torch.cat([rows, votes], 1)
        _, _, axes = torch.pca_lowrank(both * weight, min(DIMENSIONS, *both.shape), niter=4)
        self.projection = weight[:, None] * axes / _spread(both * weight)
        self.origin = both.mean(0) @ self.projection
        self.places = self.place(rows, votes)
        self.reach = (4 * _others(self.places).amin(1).quantile(0.9, interpolation="lower")).clamp(1e-3, 1)

    def place(self, rows: Tensor, votes: Tensor) -> Tensor:
        return torch.cat([rows, votes], 1) @ self.projection - self.origin

    def forward(self, places: Tensor, fallback: Tensor) -> Tensor:
        """The values of the landmarks nearest to each place, or the `fallback` where none is within reach."""
        closeness = self.reach / (squared_distances(places, self.places) + 1e-4 * self.reach)
        weights = closeness**FOCUS
        return (weights @ self.values + fallback) / (weights.sum(1, keepdim=True) + 1)

    def most_telling(self, count: int, known: Tensor) -> Tensor:
        """The landmarks whose labels would help most, best first, given a mask of those whose labels are `known`.

        Each is the one that brings all landmarks nearest to a labelled one (greedy facility location).
        """
        distances = squared_distances(self.places, self.places).sqrt().float()
        nearest = distances[:, known].amin(1) if known.any() else torch.full((len(known),), torch.inf)
        known, chosen = known.clone(), []
        for _ in range(min(count, int((~known).sum()))):
            best = int(torch.minimum(distances, nearest).sum(1).masked_fill(known, torch.inf).argmin())
            nearest, known[best] = torch.minimum(nearest, distances[best]), True
            chosen.append(best)
        return torch.tensor(chosen, dtype=torch.long)
