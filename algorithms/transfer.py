"""What SEA-T finds without target labels: which sensors transfer, and what the target's clusters are."""

import warnings
from collections.abc import Iterable

import torch
from torch import Tensor

from seabench.algorithms.losses import TINY

FLOOR = 0.05
"""Added to spreads, so that a still sensor's noise does not dominate their logarithms."""


def correlations(chunks: Iterable[Tensor]) -> Tensor:
    """Between sensors, over all time steps. A constant sensor correlates with none."""
    moments = torch.tensor(0.0, dtype=torch.float64)
    for windows in chunks:
        steps = torch.nn.functional.pad(windows.mT.flatten(0, 1).double(), (0, 1), value=1.0)
        moments = moments + steps.T @ steps
    moments = moments / moments[-1, -1]
    covariances = moments[:-1, :-1] - moments[:-1, -1:] * moments[-1:, :-1]
    spreads = (covariances.diagonal().clamp(min=0) + 1e-9).sqrt()
    return covariances / (spreads[:, None] * spreads)


def transferable(source: Tensor, target: Tensor, tolerance: float) -> Tensor:
    """1 for the sensors to keep, 0 for the others, given each domain's correlations.

    The sensor whose correlations with the remaining ones differ most goes, until none differs by more than
    `tolerance` on average or half are gone.
    """
    gaps = (source - target).abs().fill_diagonal_(0)
    kept = gaps.new_ones(len(gaps))
    for _ in range(min(len(gaps) // 2, len(gaps) - 2)):  # of two sensors, neither is to blame
        worst, sensor = (kept * (gaps @ kept) / (kept.sum() - 1)).max(0)
        if worst <= tolerance:
            break
        kept[sensor] = 0
    return kept


def describe(windows: Tensor) -> Tensor:
    """Per sensor: level, spread, roughness and skew. Windows of one activity by one person lie close in these."""
    level = windows.mean(-1)
    changes = windows - level[..., None]
    spread = changes.square().mean(-1).sqrt() + FLOOR
    roughness = (windows.diff().square().sum(-1) / windows.shape[-1]).sqrt() + FLOOR
    return torch.cat([level, spread.log(), roughness.log(), (changes**3).mean(-1) / spread**3], 1)


def cluster_centres(rows: Tensor, count: int) -> Tensor:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    means = KMeans(min(count, len(rows)), n_init=2, random_state=torch.initial_seed() % 2**32)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # of duplicate rows
        centres = rows.new_tensor(means.fit(rows.cpu().numpy()).cluster_centers_)
    return centres[torch.arange(count) % len(centres)]  # repeated centres stay empty


def linear_guesses(source: Tensor, labels: Tensor, target: Tensor) -> Tensor:
    """Class probabilities for `target`, by logistic regression on `source`, with each domain centred."""
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    if labels.max() == 0:
        return target.new_ones(len(target), 1)
    known, unknown = ((rows - rows.mean(0)).double().cpu().numpy() for rows in (source, target))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # of convergence, which it does not need
        return target.new_tensor(LogisticRegression().fit(known, labels.cpu().numpy()).predict_proba(unknown))


def balanced(votes: Tensor, sizes: Tensor, shares: Tensor, iterations: int) -> Tensor:
    """Each cluster's class probabilities, scaled by Sinkhorn's method until the classes have the given shares."""
    votes = votes / votes.sum(1, keepdim=True)
    for _ in range(iterations):
        votes = votes * (shares / (sizes @ votes + TINY))
        votes = votes / votes.sum(1, keepdim=True)
    return votes
