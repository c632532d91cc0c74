"""CUDA graphs. A step is hundreds of tiny kernels, and launching them from Python takes longer than running them."""

import warnings
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from seabench.algorithms import Batch

WARM_UP = 2
"""The first step compiles and allocates. The second is like all later ones."""


class Replayed:
    """A training step that is recorded once, and from then on replayed with new inputs.

    A step that waits for the GPU, as `.item()` does, cannot be recorded, and keeps running as written.
    """

    def __init__(self, step: Callable[[Batch], Tensor], generators: Iterable[torch.Generator]) -> None:
        self.step, self.generators = step, set(generators)
        self.calls, self.waits = 0, False
        self.stream = torch.cuda.Stream()
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, batch: Batch) -> Tensor:
        self.calls += 1
        if self.calls <= WARM_UP:
            return self._warm_up(batch)
        if self.waits:
            return self.step(batch)
        if self.graph is None:
            self.graph = self._record(batch)
        for recorded, new in zip(self.inputs, batch[:-1]):
            recorded.copy_(new)
        self.graph.replay()
        return self.outputs.clone()

    def _warm_up(self, batch: Batch) -> Tensor:
        """On the stream that will record, as autograd and cuBLAS keep state per stream."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with warnings.catch_warnings(record=True, action="always") as caught, torch.cuda.stream(self.stream):
            torch.cuda.set_sync_debug_mode("warn")
            try:
                values = self.step(batch)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        torch.cuda.current_stream().wait_stream(self.stream)
        self.waits = any("called a synchronizing" in str(warning.message) for warning in caught or ())
        return values

    def _record(self, batch: Batch) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        for generator in self.generators:
            graph.register_generator_state(generator)
        recorded = Batch(batch.windows.clone(), batch.labels.clone(), batch.step.clone(), batch.progress.clone())
        with torch.cuda.graph(graph, stream=self.stream):
            self.inputs, self.outputs = recorded[:-1], self.step(recorded)
        return graph
