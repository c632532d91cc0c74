"""Several runs of one method, called as one: their weights are stacked, and the method's code is mapped over them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from seabench.algorithms import Algorithm, Batch
from seabench.backbones import noise


class _Caller(nn.Module):
    def __init__(self, algorithm: Algorithm) -> None:
        super().__init__()
        self.algorithm = algorithm

    def forward(self, function: Callable[[Batch], Any], batch: Batch) -> Any:
        return function(batch)


class Stack:
    """Each member's tensors become views of the stacked ones, so a member is always a whole, current model."""

    def __init__(self, members: Sequence[Algorithm], generators: Sequence[torch.Generator]) -> None:
        self.members, self.generators = members, generators
        self._caller = _Caller(members[0])
        self._state: dict[str, Tensor] = {}
        self._stacked: dict[int, Tensor] = {}
        if len(members) > 1:
            callers = [_Caller(member) for member in members]
            tensors = [dict(chain(caller.named_parameters(), caller.named_buffers())) for caller in callers]
            for name, first in tensors[0].items():
                stacked = torch.stack([of_member[name].detach() for of_member in tensors])
                for of_member, view in zip(tensors, stacked):
                    of_member[name].data = view
                self._state[name] = self._stacked[id(first)] = stacked.requires_grad_(first.requires_grad)

    def leaves(self, parameters: Iterable[Tensor]) -> list[Tensor]:
        """What to differentiate and optimise in place of these parameters of the first member."""
        return [self._stacked.get(id(parameter), parameter) for parameter in parameters if parameter.requires_grad]

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        """Calls made inside leave no trace in the buffers or the random streams."""
        state = list(self._state.values()) or [*self._caller.parameters(), *self._caller.buffers()]
        saved = [(tensor, tensor.clone()) for tensor in state if not tensor.requires_grad]
        generators = self.generators
        self.generators = [torch.Generator(generators[0].device).manual_seed(0)] * len(generators)
        try:
            yield
        finally:
            self.generators = generators
            for tensor, before in saved:
                tensor.copy_(before)

    def call(self, function: Callable[[Batch], Tensor | None], batch: Batch) -> Tensor:
        """Apply a function of the first member to every run. Windows, labels and results have runs on axis 0."""

        def alone(function: Callable[[Batch], Tensor | None], batch: Batch) -> Tensor:
            result = function(batch)
            return batch.progress if result is None else result

        if len(self.members) == 1:
            with noise.streams(self.generators):
                return alone(function, batch._replace(windows=batch.windows[0], labels=batch.labels[0]))[None]

        def mapped(state: dict[str, Tensor], batch: Batch) -> Tensor:
            with noise.streams(self.generators, stacked=batch.labels):
                return alone(lambda batch: functional_call(self._caller, state, (function, batch)), batch)

        axes: Any = Batch(0, 0, None, None, (0,) * len(batch.probed))  # type: ignore[arg-type]
        return vmap(mapped, (0, axes))(self._state, batch)
