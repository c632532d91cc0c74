"""Random numbers from the current run's own stream, whether the run trains alone or in a stack."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class _Streams(NamedTuple):
    generators: Sequence[torch.Generator | None] = (None,)
    stacked: Tensor | None = None
    dropout: bool = True


_current = ContextVar("streams", default=_Streams())  # noqa: B039  (immutable)


@contextmanager
def _using(streams: _Streams) -> Iterator[None]:
    token = _current.set(streams)
    try:
        yield
    finally:
        _current.reset(token)


def streams(generators: Sequence[torch.Generator], stacked: Tensor | None = None) -> Any:
    """Draw from `generators`, one a run. Under `vmap`, `stacked` is any tensor that is mapped over the runs."""
    return _using(_Streams(generators, stacked))


def in_a_stack() -> bool:
    """Whether the caller runs under `vmap`, where some of PyTorch's operations do not work."""
    return _current.get().stacked is not None


def without_dropout() -> Any:
    """For passes that must differ by their input alone."""
    return _using(_current.get()._replace(dropout=False))


class _DrawPerRun(torch.autograd.Function):
    """`vmap` has one generator for all its slices. This rule gives each slice its own."""

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(info: Any, in_dims: Any, stacked: Tensor, draw: Callable[..., Tensor]) -> tuple[Tensor, int]:
        generators = _current.get().generators
        drawn = {generator: draw(generator) for generator in set(generators)}  # runs of one seed share a stream
        return torch.stack([drawn[generator] for generator in generators]), 0


def _draw(sampler: Callable[..., Tensor], shape: Sequence[int], like: Tensor) -> Tensor:
    def draw(generator: torch.Generator | None) -> Tensor:
        return sampler(tuple(shape), generator=generator, device=like.device, dtype=like.dtype)

    generators, stacked, _ = _current.get()
    return draw(generators[0]) if stacked is None else _DrawPerRun.apply(stacked, draw)


def uniform(shape: Sequence[int], like: Tensor) -> Tensor:
    return _draw(torch.rand, shape, like)


def normal(shape: Sequence[int], like: Tensor) -> Tensor:
    return _draw(torch.randn, shape, like)


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def mask(self, shape: Sequence[int], like: Tensor) -> Tensor | None:
        """Factors of 0 and 1 / (1 - rate), or None where nothing is dropped."""
        if not (self.training and self.rate and _current.get().dropout):
            return None
        return (uniform(shape, like) + (1 - self.rate)).floor().clamp(max=1) / (1 - self.rate)

    def forward(self, values: Tensor) -> Tensor:
        mask = self.mask(values.shape, values)
        return values if mask is None else values * mask
