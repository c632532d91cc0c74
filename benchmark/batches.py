"""Recordings resident on the device, and each run's own stream of batches from them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seabench.datasets.windows import Windows

CHUNK = 128


class Unlabelled(NamedTuple):
    """All that training may know of a target."""

    signal: np.ndarray
    starts: np.ndarray
    length: int

    @classmethod
    def of(cls, windows: Windows) -> "Unlabelled":
        return cls(windows.signal, windows.starts, windows.length)


class Examples(NamedTuple):
    source: Unlabelled
    labels: Tensor
    target: Unlabelled | None


def chunks(windows: Windows | Unlabelled, device: str | torch.device) -> Iterator[Tensor]:
    """All the windows in order, as (at most CHUNK, sensors, length)."""
    signal, starts = (torch.from_numpy(own).to(device, non_blocking=True) for own in (windows.signal, windows.starts))
    every = signal.unfold(0, windows.length, 1)
    return (every[chosen] for chosen in starts.split(CHUNK))


class _Shuffled:
    """Endless indices, in which every epoch is a new permutation."""

    def __init__(self, size: int, seed: Sequence[int]) -> None:
        self.size, self.random, self.waiting = size, np.random.default_rng(seed), np.empty(0, np.int64)

    def take(self, steps: int, batch_size: int) -> np.ndarray:
        count = steps * batch_size
        if epochs := max(0, -((len(self.waiting) - count) // self.size)):
            self.waiting = np.concatenate([self.waiting, *(self.random.permutation(self.size) for _ in range(epochs))])
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        return taken.reshape(steps, batch_size)


class Batches:
    """Batches for one or more runs. They depend on the run's seed and data alone, so all methods see the same."""

    def __init__(self, runs: Sequence[Examples], seeds: Sequence[int], batch_size: int, device: str) -> None:
        self.runs, self.batch_size, self.device = runs, batch_size, device
        self.sides = [[side for side in (run.source, run.target) if side is not None] for run in runs]
        self.orders = [
            [_Shuffled(len(side.starts), [seed, index]) for index, side in enumerate(sides)]
            for sides, seed in zip(self.sides, seeds)
        ]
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
        for rows, values in zip(all_starts, torch.stack(labels, 1).to(self.device)):
            yield self.windows.index_select(0, rows).view(len(self.runs), -1, *self.shape).mT, values
