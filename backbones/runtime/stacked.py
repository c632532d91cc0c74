"""Compiles a function that is called under `vmap`, where `torch.compile` itself does not work.

A `vmap` rule receives the tensors of all runs. There the mapped function is traced to plain operations, which compile.
"""

from collections.abc import Callable
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap
from torch.utils import _pytree as pytree


class _OutsideVmap(torch.autograd.Function):
    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(info: Any, in_dims: Any, run: Callable[..., Any], *tensors: Tensor) -> tuple[tuple[Tensor, ...], int]:
        return tuple(run(in_dims[1:], tensors)), 0


class _Call(nn.Module):
    """A call as a function of tensors alone: those among its arguments, and those of the modules among them."""

    def __init__(self, function: Callable[..., Any], arguments: Any) -> None:
        super().__init__()
        self.function = function
        self.leaves, self.layout = pytree.tree_flatten(arguments)
        self.owners = nn.ModuleList(leaf for leaf in self.leaves if isinstance(leaf, nn.Module))
        self.state = dict(chain(self.named_parameters(), self.named_buffers()))
        self.tensors = [*self.state.values(), *filter(torch.is_tensor, self.leaves)]

    def forward(self, *tensors: Tensor) -> Any:
        args, kwargs = pytree.tree_unflatten(_with_tensors(self.leaves, tensors), self.layout)
        return self.function(*args, **kwargs)

    def of(self, *tensors: Tensor) -> Any:
        return functional_call(self, dict(zip(self.state, tensors)), tensors[len(self.state) :])


def _without_tensors(leaves: list[Any]) -> list[Any]:
    return [Tensor if torch.is_tensor(leaf) else leaf for leaf in leaves]


def _with_tensors(leaves: list[Any], tensors: Any) -> list[Any]:
    remaining = iter(tensors)
    return [next(remaining) if leaf is Tensor else leaf for leaf in _without_tensors(leaves)]


class StackedCalls:
    """The compiled calls of one stack."""

    def __init__(self, compile: Callable[..., Any]) -> None:
        self.compile = compile
        self.graphs: dict[Any, Callable[..., Any]] = {}
        self.results: dict[Any, tuple[list[Any], Any]] = {}

    def __call__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        from torch.fx.experimental.proxy_tensor import make_fx

        call = _Call(function, (args, kwargs))
        key = function, *_without_tensors(call.leaves), *((tensor.shape, tensor.stride()) for tensor in call.tensors)

        def flat(*tensors: Tensor) -> list[Tensor]:
            leaves, layout = pytree.tree_flatten(call.of(*tensors))
            self.results[key] = _without_tensors(leaves), layout
            return list(filter(torch.is_tensor, leaves))

        def run(axes: Any, tensors: tuple[Tensor, ...]) -> Any:
            if (key, axes) not in self.graphs:
                with torch.no_grad():
                    # Without a table, PyTorch 2.16 traces `detach` as an alias, which lets the gradient through.
                    traced = make_fx(lambda *given: vmap(flat, axes)(*given), decomposition_table={})(*tensors)
                self.graphs[key, axes] = self.compile(traced)
            return self.graphs[key, axes](*tensors)

        tensors = _OutsideVmap.apply(run, *call.tensors)
        leaves, layout = self.results[key]
        return pytree.tree_unflatten(_with_tensors(leaves, tensors), layout)
