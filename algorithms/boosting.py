from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seabench.algorithms.core.base import Algorithm, Stage, TrainingData, register
from seabench.algorithms.core.settings import BaseSettings, setting


def window_features(windows: Tensor) -> Tensor:
    """Per sensor: a quadratic Legendre fit, the mean of the last 10 steps, and two measures of spread."""
    length = windows.shape[-1]
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, length), 2)
    signals = windows.double()  # so that no rounding, which varies with the batch, can change a tree's path
    fit = signals @ torch.from_numpy(np.linalg.pinv(basis).T).to(signals)
    changes = signals.diff().abs().sum(-1) / max(1, length - 1)
    others = torch.stack([signals[..., -10:].mean(-1), signals.std(-1, correction=0), changes], -1)
    return torch.cat([fit, others], -1).flatten(1).to(windows.dtype)


class Forest(nn.Module):
    """scikit-learn's fitted trees as plain tensors, so that they are saved and loaded without pickle."""

    feature: Tensor
    left: Tensor
    right: Tensor
    threshold: Tensor
    value: Tensor
    baseline: Tensor

    def __init__(self, rounds: int, outputs: int, leaves: int) -> None:
        super().__init__()
        shape = (rounds, outputs, 2 * leaves - 1)
        for name in ("feature", "left", "right"):
            self.register_buffer(name, torch.zeros(shape, dtype=torch.long))
        for name, size in (("threshold", shape), ("value", shape), ("baseline", (outputs,))):
            self.register_buffer(name, torch.zeros(size, dtype=torch.float64))

    def adopt(self, fitted: Any) -> None:
        # With two classes scikit-learn fits one logit; it becomes the second output, and the first stays 0.
        first = len(self.baseline) - fitted.n_trees_per_iteration_
        self.baseline[first:] = torch.tensor(fitted._baseline_prediction.ravel())
        for index, trees in enumerate(fitted._predictors):
            for output, tree in enumerate(trees, first):
                nodes, itself = tree.nodes, np.arange(len(tree.nodes))
                for tensor, values in (
                    (self.feature, nodes["feature_idx"]),
                    (self.left, np.where(nodes["is_leaf"], itself, nodes["left"])),
                    (self.right, np.where(nodes["is_leaf"], itself, nodes["right"])),
                    (self.threshold, nodes["num_threshold"]),
                    (self.value, nodes["value"]),
                ):
                    tensor[index, output, : len(nodes)] = torch.from_numpy(values.copy())

    def forward(self, features: Tensor) -> Tensor:
        nodes = self.left.new_zeros(*self.left.shape[:2], len(features))
        rows = torch.arange(len(features), device=features.device)
        for _ in range(self.left.shape[2]):
            below = features[rows, self.feature.gather(2, nodes)] <= self.threshold.gather(2, nodes)
            previous, nodes = nodes, torch.where(below, self.left.gather(2, nodes), self.right.gather(2, nodes))
            if torch.equal(previous, nodes):  # leaves point to themselves
                break
        return (self.value.gather(2, nodes).sum(0).T + self.baseline).to(features.dtype)


@register
class Boosting(Algorithm):
    """Gradient boosting on simple window features, with no adaptation and no backbone: the floor to beat."""

    name = "Boosting"
    paper = "scikit-learn's HistGradientBoosting"
    uses_target = False
    passes = 0.3
    cpu_only = True

    class Settings(BaseSettings):
        rounds: int = setting(100, "boosting rounds", ge=1, le=10_000)
        leaves: int = setting(31, "leaves per tree", search=(4, 64), ge=2, le=1024)
        shrinkage: float = setting(0.1, "the trees' learning rate", search=(0.02, 0.3), gt=0)

    def build(self) -> None:
        self.head = Forest(self.settings.rounds, self.outputs, self.settings.leaves)

    def embed(self, windows: Tensor) -> Tensor:
        return window_features(windows)

    def stages(self) -> list[Stage]:
        return []

    def estimator(self) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = HistGradientBoostingClassifier if self.problem.classes else HistGradientBoostingRegressor
        return kind(
            max_iter=self.settings.rounds,
            max_leaf_nodes=self.settings.leaves,
            learning_rate=self.settings.shrinkage,
            max_features=0.3,
            early_stopping=False,
            random_state=torch.initial_seed() % 2**32,
        )

    def finish(self, data: TrainingData) -> None:
        from threadpoolctl import threadpool_limits

        features = torch.cat([self.embed(windows) for windows in data.source()])
        estimator = self.estimator()
        with threadpool_limits(1):
            estimator.fit(features.cpu().numpy(), data.labels.cpu().numpy())
        assert isinstance(self.head, Forest)
        self.head.adopt(estimator)
