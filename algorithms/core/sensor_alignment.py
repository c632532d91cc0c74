"""SEA's endo-feature alignment (Eq. 4, 5 and 7-9).

Inputs are (patches, 2n, sensors, ...), with the n source windows first. Results hold one value per patch.
"""

import torch
from torch import Tensor

from seabench.algorithms.core.losses import (
    Scaling,
    centred,
    contrast,
    covariance,
    matrix_distance,
    scaled,
    squared_distances,
)

SHARPNESS = 5
"""Relative distances lie in [0, 2]; this turns them into scores that a softmax can tell apart."""


def by_domain(values: Tensor) -> Tensor:
    return values.unflatten(1, (2, -1))


def sca(edges: Tensor, scaling: Scaling) -> Tensor:
    """Eq. 4: how far the mean edges differ. `relative` measures that in units of the mean edge, 1 / sensors."""
    source, target = by_domain(edges).mean(2).unbind(1)
    return (source - target).abs().mean((1, 2)) * (1 if scaling == "printed" else edges.shape[-1])


def isca(edges: Tensor, scaling: Scaling) -> Tensor:
    """Eq. 7: how far the edges' variances differ."""
    rows = by_domain(edges)
    variances = (rows - rows.mean(2, keepdim=True)).square().sum(2) / (rows.shape[2] - 1)
    return matrix_distance(variances[:, 0], variances[:, 1], scaling)


def _pairwise(statistics: Tensor, scaling: Scaling) -> Tensor:
    """(patches, 2, sensors, entries) -> the distance from each source sensor to each target sensor."""
    source, target = statistics.unbind(1)
    energy = source.square().sum(-1)[..., None] + target.square().sum(-1)[..., None, :]
    return scaled(squared_distances(source, target), energy, statistics.shape[-1], scaling)


def sfa(sensors: Tensor, scaling: Scaling) -> Tensor:
    """Eq. 5: a sensor's mean should be closer to its own in the other domain than to any other sensor's."""
    means = by_domain(sensors).mean(2)
    if scaling == "printed":
        return contrast(means[:, 0] @ means[:, 1].mT)
    return contrast(-SHARPNESS * _pairwise(means, scaling))


def sensor_distances(sensors: Tensor, scaling: Scaling) -> Tensor:
    """(patches, sensors, sensors): Coral between each source sensor and each target sensor."""
    return _pairwise(covariance(by_domain(sensors).transpose(2, 3)).flatten(-2), scaling)


def isfa(sensors: Tensor, scaling: Scaling) -> Tensor:
    """Eq. 8, with its sign corrected: the same contrast on covariances."""
    return contrast(-(1 if scaling == "printed" else SHARPNESS) * sensor_distances(sensors, scaling))


def patch_weights(sensors: Tensor, scaling: Scaling) -> Tensor:
    """Eq. 9: Coral on all sensors of a patch side by side, without gradient. `relative` weights sum to 1."""
    rows = centred(by_domain(sensors.detach().flatten(2)))
    n, width = rows.shape[2:]
    # |X'X - Y'Y|² = |XX'|² + |YY'|² - 2 |XY'|², and sample-by-sample products are far smaller than covariances.
    both = rows.flatten(1, 2)
    blocks = (both @ both.mT / (n - 1)).square().view(-1, 2, n, 2, n).sum((2, 4))
    energy = blocks[:, 0, 0] + blocks[:, 1, 1]
    distances = scaled((energy - 2 * blocks[:, 0, 1]).clamp(min=0), energy, width**2, scaling)
    if scaling == "printed":
        return distances
    distances = distances + torch.finfo(distances.dtype).eps
    return distances / distances.sum()
