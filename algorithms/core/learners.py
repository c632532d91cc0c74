"""The learners of Kernel and Trees, which are also Auto's members."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from seabench.algorithms.core.forest import Forest, Tree
from seabench.algorithms.core.losses import squared_distances
from seabench.algorithms.core.shallow import Learner, bands_of, sample_of, seed

CENTRES = 1000
RIDGE = 0.1
LOGITS = 8
"""Turns a score of about 0 to 1 into a logit."""
TREES = 100
DEPTH = 18
ROWS_PER_TREE = 5000


class KernelRidge(Learner):
    """Ridge regression on Gaussian kernels around a sample of the rows (Nyström's method). All rows train."""

    centres: Tensor
    width: Tensor
    coefficients: Tensor
    baseline: Tensor

    def __init__(self) -> None:
        super().__init__("centres", "width", "coefficients", "baseline")

    def kernels(self, rows: Tensor) -> Tensor:
        return (-squared_distances(rows.double(), self.centres.double()) / self.width).exp()

    def fit(self, rows: Tensor, labels: Tensor, outputs: int) -> None:
        chosen = sample_of(bands_of(labels), CENTRES)
        self.centres = rows[chosen].float()
        self.width = 2 * self.centres.double().var(0, correction=0).sum() + 1e-9
        if labels.is_floating_point():
            self.width, self.baseline = 2 * self.width, labels.double().mean()[None]
            targets = labels.double()[:, None] - self.baseline
        else:
            self.baseline = torch.zeros(outputs, dtype=torch.float64)
            targets = LOGITS * (F.one_hot(labels, outputs).double() - 1 / outputs)
        system = RIDGE * self.kernels(self.centres) + 1e-6 * torch.eye(len(chosen))
        moments = targets.new_zeros(len(chosen), outputs)
        for part, wanted in zip(rows.split(2048), targets.split(2048)):
            kernels = self.kernels(part)
            system, moments = system + kernels.T @ kernels, moments + kernels.T @ wanted
        self.coefficients = torch.linalg.solve(system, moments)

    def forward(self, rows: Tensor) -> Tensor:
        return self.kernels(rows) @ self.coefficients + self.baseline


class ExtraTrees(Forest, Learner):
    def fit(self, rows: Tensor, labels: Tensor, outputs: int) -> None:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        options = {"n_estimators": TREES, "max_depth": DEPTH, "random_state": seed()}
        if len(rows) > ROWS_PER_TREE:
            options |= {"bootstrap": True, "max_samples": ROWS_PER_TREE}
        if labels.is_floating_point():
            forest = ExtraTreesRegressor(min_samples_leaf=5, max_features=min(40, rows.shape[1] // 3 + 1), **options)
        else:
            forest = ExtraTreesClassifier(min_samples_leaf=2, **options)
        forest.fit(rows.numpy(), labels.numpy())
        trees = []
        for tree in (estimator.tree_ for estimator in forest.estimators_):
            value = np.zeros((tree.node_count, outputs), np.float32)
            value[:, getattr(forest, "classes_", [0])] = tree.value[:, 0]
            left, right = tree.children_left, tree.children_right
            trees.append(Tree(tree.feature, tree.threshold, left, right, left < 0, value))
        self.plant(trees, (TREES,))

    def forward(self, rows: Tensor) -> Tensor:
        mean = self.leaf_values(rows).double().mean(1)
        if mean.shape[1] == 1:
            return mean
        logits = 1.5 * (mean + 0.02).log()
        return logits - logits.mean(1, keepdim=True)
