"""`torch.compile` for the few hot functions that all methods share.

Compiling these, rather than each method's whole step, costs one compilation per shape. Small terms stay eager.
"""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch

from seabench.backbones.runtime.stacked import StackedCalls

_enabled = ContextVar("compiling", default=False)
_stacked: ContextVar[StackedCalls | None] = ContextVar("stacked", default=None)
_failures: list[str] = []
_OPTIONS: dict[str, Any] = {
    "compile_threads": 1,
    "cpp.enable_floating_point_contract_flag": "fast",
    # Choosing GPU kernels by their timings would make the rounding differ from one compilation to the next.
    "deterministic": True,
    "triton.autotune_pointwise": False,
}


def _compile[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    # One process may meet many shapes and variants; past the limit PyTorch would silently run eagerly.
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 4096
    warnings.filterwarnings("ignore", category=FutureWarning, module="torch._inductor")  # about its own code
    return torch.compile(function, dynamic=False, options=_OPTIONS)


@contextmanager
def compiling(enabled: bool, stacked: bool = False) -> Iterator[None]:
    """With `stacked`, the compilable functions are called under `vmap`."""
    tokens = _enabled.set(enabled), _stacked.set(StackedCalls(_compile) if stacked else None)
    try:
        yield
    finally:
        _enabled.reset(tokens[0])
        _stacked.reset(tokens[1])


def compiler_works() -> bool:
    return not _failures


def compilable[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` compiled inside `compiling(True)`, and as written elsewhere.

    It must have no side effects, and stop gradients by `detach`: a stack's trace does not see `no_grad`.
    """
    compiled = functools.cache(lambda: _compile(function))

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if not _failures and _enabled.get():
            stacked = _stacked.get()
            try:
                return stacked(function, args, kwargs) if stacked else compiled()(*args, **kwargs)
            except torch._dynamo.exc.BackendCompilerFailed as error:
                _failures.append(str(error).strip().splitlines()[0])
                warnings.warn(f"Cannot compile, so training runs eagerly and slower: {_failures[0]}", stacklevel=1)
        return function(*args, **kwargs)

    return call


def compilable_on_a_cpu[R](method: Callable[..., R]) -> Callable[..., R]:
    """As `compilable`, for a network's method on windows that updates buffers. A stack runs it as written."""
    compiled = compilable(method)

    @functools.wraps(method)
    def call(network: torch.nn.Module, windows: torch.Tensor, *more: Any) -> R:
        alone = windows.is_cpu and not _stacked.get()
        return (compiled if alone and network.training else method)(network, windows, *more)

    return call


def relu(values: torch.Tensor) -> torch.Tensor:
    """Compiled, `relu` keeps a boolean mask for its gradient, and writing that takes a quarter of a CPU step."""
    return (values + values.abs()) / 2 if torch.compiler.is_compiling() else values.relu()


def maximum(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """As `relu`, without boolean masks."""
    return first + relu(second - first) if torch.compiler.is_compiling() else first.maximum(second)


def softmax(scores: torch.Tensor) -> torch.Tensor:
    """Over the last axis. Spelled out, it compiles to one pass less over memory."""
    if not torch.compiler.is_compiling():
        return scores.softmax(-1)
    powers = (scores - scores.detach().amax(-1, keepdim=True)).exp()
    return powers * powers.sum(-1, keepdim=True).reciprocal()
