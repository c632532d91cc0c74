"""scikit-learn's fitted trees as plain tensors, so that they are saved without pickle and can be exported."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from seabench.algorithms.core.fitted import Fitted


class Tree(NamedTuple):
    """One entry per node; the root is node 0."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    is_leaf: np.ndarray
    value: np.ndarray


class Forest(Fitted):
    """Trees, padded to one number of nodes. A leaf points to itself, so all can take the same number of steps."""

    feature: Tensor
    threshold: Tensor
    left: Tensor
    right: Tensor
    value: Tensor

    def __init__(self, *buffers: str) -> None:
        super().__init__("feature", "threshold", "left", "right", "value", *buffers)
        self.depth = 0

    def plant(self, trees: Sequence[Tree], shape: tuple[int, ...]) -> None:
        """Take over `trees`, arranged in `shape`."""

        def stacked(arrays: list[np.ndarray], dtype: torch.dtype) -> Tensor:
            tensors = [torch.from_numpy(np.array(array)).to(dtype) for array in arrays]
            return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True).unflatten(0, shape)

        self.feature = stacked([np.where(tree.is_leaf, 0, tree.feature) for tree in trees], torch.long)
        self.left = stacked([np.where(t.is_leaf, np.arange(len(t.left)), t.left) for t in trees], torch.long)
        self.right = stacked([np.where(t.is_leaf, np.arange(len(t.left)), t.right) for t in trees], torch.long)
        self.threshold = stacked([tree.threshold for tree in trees], torch.float64)
        self.value = stacked([tree.value for tree in trees], torch.from_numpy(trees[0].value[:0].copy()).dtype)
        self.depth = self._deepest()

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self.depth = self._deepest()

    def _deepest(self) -> int:
        if not self.left.numel():
            return 0
        left, right = self.left.flatten(0, -2), self.right.flatten(0, -2)
        trees = torch.arange(len(left))
        nodes = torch.zeros_like(trees)
        for depth in range(left.shape[1]):
            forks = left[trees, nodes] != nodes
            if not forks.any():
                return depth
            trees, nodes = trees[forks], nodes[forks]
            trees, nodes = trees.repeat(2), torch.cat([left[trees, nodes], right[trees, nodes]])
        return left.shape[1]

    def leaf_values(self, features: Tensor) -> Tensor:
        """The value of the leaf that each row of `features` reaches: (rows, *the trees' shape, *a value's shape)."""
        *shape, size = self.left.shape
        feature, threshold, left, right = (t.flatten() for t in (self.feature, self.threshold, self.left, self.right))
        roots = torch.arange(0, len(left), size, device=features.device)
        nodes = roots.expand(features.shape[0], -1)
        for _ in range(self.depth):
            below = features.gather(1, feature[nodes]).double() <= threshold[nodes]
            nodes = roots + torch.where(below, left[nodes], right[nodes])
        return self.value.flatten(0, len(shape))[nodes].unflatten(1, shape)
