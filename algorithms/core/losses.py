"""Distances and losses that several methods share. Samples are rows: the second axis from the end."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

Scaling = Literal["relative", "printed"]
TINY = 1e-20


def centred(rows: Tensor) -> Tensor:
    return rows - rows.mean(-2, keepdim=True)


def covariance(rows: Tensor) -> Tensor:
    rows = centred(rows)
    return rows.mT @ rows / (rows.shape[-2] - 1)


def scaled(gap: Tensor, energy: Tensor, entries: int, scaling: Scaling) -> Tensor:
    """|A - B|² as a distance, given `energy` = |A|² + |B|² and the number of entries in A.

    `printed` is the paper's Eq. 2. It grows with the fourth power of the features, and is too small to act.
    `relative` lies in [0, 2] whatever their scale.
    """
    return gap / (4 * entries) if scaling == "printed" else gap / (energy + TINY)


def matrix_distance(a: Tensor, b: Tensor, scaling: Scaling) -> Tensor:
    gap, energy = (a - b).square().sum((-2, -1)), (a.square() + b.square()).sum((-2, -1))
    return scaled(gap, energy, a.shape[-2] * a.shape[-1], scaling)


def coral(source: Tensor, target: Tensor, scaling: Scaling = "relative") -> Tensor:
    return matrix_distance(covariance(source), covariance(target), scaling)


def mean_gap(source: Tensor, target: Tensor) -> Tensor:
    """The squared distance between the means, which is the linear MMD."""
    return (source.mean(0) - target.mean(0)).square().sum()


def relative_mean_gap(source: Tensor, target: Tensor) -> Tensor:
    spread = (centred(source).square().sum() + centred(target).square().sum()) / (len(source) - 1)
    return mean_gap(source, target) / (spread + 1e-8)


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """Between every row of `a` and every row of `b`."""
    return (a.square().sum(-1)[..., None] + b.square().sum(-1)[..., None, :] - 2 * a @ b.mT).clamp(min=0)


def gaussian_kernel(rows: Tensor) -> Tensor:
    """The sum of five Gaussian kernels, whose widths lie around the mean squared distance."""
    rows = centred(rows)
    distances = squared_distances(rows, rows)
    # The width keeps its gradient. Detached, it rewards shrinking the features until every ReLU is dead.
    width = (distances.sum() / (len(rows) * (len(rows) - 1))).clamp(min=1e-10)
    factors = 2.0 ** torch.arange(-2, 3, device=rows.device)
    return (distances * (-factors / width)[:, None, None]).exp().sum(0)


def kernel_mmd(source: Tensor, target: Tensor) -> Tensor:
    signs = torch.cat([source.new_ones(len(source)) / len(source), -target.new_ones(len(target)) / len(target)])
    return signs @ gaussian_kernel(torch.cat([source, target])) @ signs


def contrast(scores: Tensor) -> Tensor:
    """InfoNCE for each score matrix, whose diagonal holds the positive pairs."""
    return -scores.log_softmax(-1).diagonal(dim1=-2, dim2=-1).mean(-1)


def entropies(logits: Tensor) -> Tensor:
    logs = logits.log_softmax(-1)
    return -(logs.exp() * logs).sum(-1)


def divergences(reference: Tensor, logits: Tensor) -> Tensor:
    """Each row's KL(softmax(reference) || softmax(logits))."""
    logs = reference.log_softmax(-1)
    return (logs.exp() * (logs - logits.log_softmax(-1))).sum(-1)


def divergence(reference: Tensor, logits: Tensor) -> Tensor:
    return divergences(reference, logits).mean()


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """As booleans. Unlike `F.one_hot`, it reads no value back from the device."""
    return labels[:, None] == torch.arange(classes, device=labels.device)


def outer(a: Tensor, b: Tensor) -> Tensor:
    """Each sample's outer product, flattened."""
    return (a[:, :, None] * b[:, None]).flatten(1)


def unit(rows: Tensor) -> Tensor:
    return F.normalize(rows, dim=-1, eps=1e-6)
