"""Auto tries itself on parts of the source that it was not fitted on, to weigh its members and to know its errors."""

from collections.abc import Callable

import torch
from torch import Tensor

from seabench.algorithms.core.committee.adapted import Adapted, HeldOut, Parts, Target
from seabench.algorithms.core.shallow import Labelled, bands_of, sample_of

FOLDS = 3
FITTED, HELD = 800, 500
"""The most windows on each side of a fold."""
FEWEST = 5
"""Windows that are held out, per fold."""


def blocks(labels: Tensor) -> Tensor:
    """A fold for each window of one domain, in runs, so that few held-out windows have a neighbour that trains."""
    if labels.is_floating_point():
        return torch.arange(len(labels)) * 2 * FOLDS // len(labels) % FOLDS
    sizes = labels.bincount()
    ranks = labels.argsort(stable=True).argsort() - (sizes.cumsum(0) - sizes)[labels]
    return ranks * FOLDS // sizes[labels]


def _some(sample: Labelled, mask: Tensor, most: int) -> Labelled:
    chosen = mask.nonzero()[:, 0][sample_of(bands_of(sample.labels[mask]), most)]
    return Labelled(sample.windows[chosen], sample.labels[chosen])


def rehearse(
    unfitted: Callable[[], Adapted], sample: Labelled, domains: Tensor, outputs: int, parts: Parts
) -> tuple[HeldOut | None, int]:
    """Hold out up to three whole domains in turn or, of a single one, blocks. Also returns how many domains."""
    sizes = domains.bincount()
    largest = [domain for domain in sizes.argsort(descending=True, stable=True)[:FOLDS] if sizes[domain] >= FEWEST]
    by_domain = len(largest) > 1
    folds = (
        [domains == domain for domain in largest] if by_domain else [blocks(sample.labels) == i for i in range(FOLDS)]
    )
    results = []
    for held in (fold for fold in folds if fold.sum() >= FEWEST and (~fold).sum() >= FEWEST):
        model = unfitted().fit_unrehearsed(_some(sample, ~held, FITTED), outputs)
        windows, labels = _some(sample, held, HELD)
        # Blocks of one domain need no scaling of their own.
        fitting = parts if by_domain else parts.model_copy(update={"rescale": False, "balance": False})
        model.adapt(Target.unlabelled(windows), fitting)
        rows = model.scalings(model.committee, windows)
        opinions = model.scalings.mix([model.committee.opinions(part).flatten(0, 1) for part in rows])
        opinions = opinions.unflatten(0, (-1, len(labels))).transpose(0, 1)
        results.append(HeldOut(labels, model(windows), opinions, model.committee.distances(rows[0])))
    if not results:
        return None, 0
    return HeldOut(*map(torch.cat, zip(*results))), len(largest) if by_domain else 1
