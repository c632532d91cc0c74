"""Labels as the network sees them: class numbers from 0, or values from 0 to 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Labels:
    """Between the data's labels and the network's outputs. Only the labels that train define it."""

    classes: list[float] | None
    """The data set's indices of the classes that the network knows."""
    low: float = 0.0
    high: float = 1.0
    clip: bool = False

    @classmethod
    def of(cls, labels: np.ndarray, task: str, clip: bool) -> Labels:
        if task == "classification":
            return cls(np.unique(labels).tolist())
        return cls(None, float(labels.min()), float(labels.max()), clip)

    def encode(self, labels: np.ndarray) -> Tensor:
        if self.classes:
            return torch.from_numpy(np.searchsorted(self.classes, labels))
        return torch.from_numpy((labels - self.low) / ((self.high - self.low) or 1)).float()

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        if self.classes:
            return np.array(self.classes)[outputs.argmax(1)]
        return self.in_units(outputs.astype(float))

    def in_units(self, outputs: Any) -> Any:
        """From a regression's (windows, 1) outputs, as an array or a tensor, to values in the labels' units."""
        values = outputs[:, 0]
        return self.low + (self.high - self.low) * (values.clip(0, 1) if self.clip else values)
