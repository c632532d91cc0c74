"""What the figures need of a trained model, beyond its scores. All of it is measured after training."""

import numpy as np
import torch
from torch import Tensor

from seabench.datasets.domain import Dataset
from seabench.datasets.windows import Windows, pool
from seabench.storage.snapshot import Compact, Snapshot
from seabench.training.model import Model

WINDOWS = 120
"""Of each domain."""
MOST_FEATURES = 32
LARGEST_GRAPH = 256


def _sample(dataset: Dataset, names: tuple[str, ...]) -> Windows:
    """Test windows, where a domain has any."""
    domains = [dataset.domains[name] for name in names]
    return pool([domain.test if len(domain.test) else domain.train for domain in domains]).sample(WINDOWS)


def _features(model: Model, sides: list[Windows]) -> np.ndarray:
    """Wide features are cut down to their principal components, as t-SNE's users do anyway."""
    features = np.concatenate([model.apply(model.algorithm.embed, side).reshape(len(side), -1) for side in sides])
    centred = np.nan_to_num(features - features.mean(0), posinf=0, neginf=0)
    if centred.shape[1] <= MOST_FEATURES:
        return centred
    left, sizes, _ = torch.linalg.svd(torch.from_numpy(centred).double(), full_matrices=False)
    return (left * sizes)[:, :MOST_FEATURES].numpy()


def _mean_graph(model: Model, windows: Windows) -> np.ndarray:
    def summed(chunk: Tensor) -> Tensor:
        return model.algorithm.encoder(chunk, {"edges"}).edges.mean(0).sum(0, keepdim=True)

    return model.apply(summed, windows).sum(0) / len(windows)


def snapshot(model: Model, initial: Model, dataset: Dataset) -> Snapshot | None:
    """Of `model`, and of `initial`, which is the same before training. `dataset` is scaled for their scenario."""
    sides = [_sample(dataset, model.run.sources), _sample(dataset, (model.run.target,))]
    if min(map(len, sides)) < 2:
        return None
    method = model.algorithm
    reads_edges = "edges" in method.reads() & method.encoder.provides
    has_graph = reads_edges and len(dataset.sensors) <= LARGEST_GRAPH
    return Snapshot(
        sources=len(sides[0]),
        labels=Compact.of(np.concatenate([side.labels for side in sides])),
        features=Compact.of(_features(model, sides)),
        initial_features=Compact.of(_features(initial, sides)),
        edges=Compact.of(np.array([_mean_graph(model, side) for side in sides])) if has_graph else None,
    )
