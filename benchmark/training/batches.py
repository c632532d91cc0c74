"""Recordings resident on the device, and each run's own stream of batches from them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seabench.datasets.windows import Windows
from seabench.training.settings import TrainingSettings

CHUNK = 128
SPREAD_WINDOWS = 200


class Unlabelled(NamedTuple):
    """All that training may know of a target."""

    signal: np.ndarray
    starts: np.ndarray
    length: int
    domains: Tensor | None = None
    """Of a source: the number of the domain that each window is from."""

    @classmethod
    def of(cls, windows: Windows) -> Unlabelled:
        return cls(windows.signal, windows.starts, windows.length)

    def spreads(self) -> np.ndarray:
        """Each sensor's standard deviation, over evenly spaced windows."""
        starts = self.starts[:: max(1, len(self.starts) // SPREAD_WINDOWS)]
        return self.signal[starts[:, None] + np.arange(self.length)].std((0, 1), dtype=float).astype(self.signal.dtype)


class Examples(NamedTuple):
    source: Unlabelled
    labels: Tensor
    target: Unlabelled | None


def chunks(windows: Windows | Unlabelled, device: str | torch.device) -> Iterator[Tensor]:
    """All the windows in order, as (at most CHUNK, sensors, length)."""
    signal, starts = (
        torch.from_numpy(array).to(device, non_blocking=True) for array in (windows.signal, windows.starts)
    )
    every = signal.unfold(0, windows.length, 1)
    return (every[chosen] for chosen in starts.split(CHUNK))


class _Shuffled:
    """Endless indices, in which every epoch is a new permutation."""

    def __init__(self, size: int, seed: Sequence[int]) -> None:
        self.size, self.random, self.waiting = size, np.random.default_rng(seed), np.empty(0, np.int64)

    def take(self, steps: int, batch_size: int) -> np.ndarray:
        count = steps * batch_size
        if (epochs := math.ceil((count - len(self.waiting)) / self.size)) > 0:
            self.waiting = np.concatenate([self.waiting, *(self.random.permutation(self.size) for _ in range(epochs))])
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        return taken.reshape(steps, batch_size)


class _Levels:
    """A random level for each sensor of each window. Runs of one seed share their draws, as they do their orders."""

    def __init__(self, sides: list[list[Unlabelled]], seeds: Sequence[int], jitter: float, device: str) -> None:
        distinct = sorted(set(seeds))
        self.streams = [np.random.default_rng([seed, side, 1]) for seed in distinct for side in range(len(sides[0]))]
        self.stream_of_run = torch.tensor([distinct.index(seed) for seed in seeds], device=device)
        sizes = jitter * np.array([[side.spreads() for side in of_run] for of_run in sides])
        self.sizes = torch.from_numpy(sizes)[:, :, None].to(device)

    def take(self, steps: int, batch_size: int) -> Iterator[Tensor]:
        """(runs, windows, sensors, 1), for each of the next steps."""
        _, sides, _, sensors = self.sizes.shape
        shape = steps, batch_size, sensors
        draws = np.stack([stream.standard_normal(shape, np.float32) for stream in self.streams], 1)
        for step in torch.from_numpy(draws).to(self.sizes.device).unflatten(1, (-1, sides)):
            yield (step.index_select(0, self.stream_of_run) * self.sizes).flatten(1, 2)[..., None]


class Batches:
    """Batches for one or more runs. They depend on the run's seed and data alone, so all methods see the same."""

    def __init__(self, runs: Sequence[Examples], seeds: Sequence[int], settings: TrainingSettings, device: str) -> None:
        self.runs, self.batch_size, self.device = runs, settings.batch_size, device
        self.sides = [[side for side in (run.source, run.target) if side is not None] for run in runs]
        self.orders = [
            [_Shuffled(len(side.starts), [seed, index]) for index, side in enumerate(sides)]
            for sides, seed in zip(self.sides, seeds)
        ]
        self.levels = _Levels(self.sides, seeds, settings.jitter, device) if settings.jitter else None
        signals = {id(side.signal): side.signal for sides in self.sides for side in sides}
        self.offsets = dict(zip(signals, np.cumsum([0, *map(len, signals.values())])))
        bank = torch.cat([torch.from_numpy(signal) for signal in signals.values()]).to(device)
        self.shape = (runs[0].source.length, bank.shape[1])
        # Each row is a view of one window, so drawing a batch is one contiguous copy per window.
        self.windows = bank.flatten().unfold(0, self.shape[0] * self.shape[1], self.shape[1])

    def take(self, steps: int) -> Iterator[tuple[Tensor, Tensor]]:
        """(runs, windows, sensors, length) and (runs, source labels), for each of the next steps."""
        starts, labels = [], []
        for run, sides, orders in zip(self.runs, self.sides, self.orders):
            picks = [order.take(steps, self.batch_size) for order in orders]
            starts.append(
                np.hstack([side.starts[pick] + self.offsets[id(side.signal)] for side, pick in zip(sides, picks)])
            )
            labels.append(run.labels[picks[0]])
        all_starts = torch.from_numpy(np.stack(starts, 1)).to(self.device).flatten(1)
        levels = self.levels.take(steps, self.batch_size) if self.levels else None
        for rows, values in zip(all_starts, torch.stack(labels, 1).to(self.device)):
            windows = self.windows.index_select(0, rows).view(len(self.runs), -1, *self.shape).mT
            yield windows.add_(next(levels)) if levels else windows, values
