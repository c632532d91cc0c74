"""What a trained model makes of a sample of both domains, kept small enough to go in the run's file."""

import base64
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Compact:
    """An array as text. It keeps three significant digits, which is enough to draw it."""

    shape: tuple[int, ...]
    scale: float
    halves: str
    """The values over `scale`, as float16 in base64."""

    @classmethod
    def of(cls, values: np.ndarray) -> Compact:
        largest = np.abs(values[np.isfinite(values)]).max(initial=0)
        scale = 2.0 ** np.frexp(largest)[1].item()  # a power of two, so that class numbers stay whole
        return cls(values.shape, scale, base64.b64encode((values / scale).astype("<f2").tobytes()).decode())

    def array(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.halves), "<f2").reshape(self.shape).astype(float) * self.scale


@dataclass(frozen=True)
class Snapshot:
    sources: int
    """How many of the windows are the source's. They come first."""
    labels: Compact
    """NaN where a window has none."""
    features: Compact
    initial_features: Compact
    """(windows, features): what the head reads, after training and before it."""
    edges: Compact | None = None
    """(2, sensors, sensors): the source's and the target's mean graph, for a method that aligns graphs."""
