"""Which of a method's tensors a model file holds: those that predict, and no discriminator, teacher or queue."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from seabench.algorithms import Algorithm


class _TensorsUsed(TorchFunctionMode):
    """Notes the id of every tensor that a PyTorch function receives."""

    def __init__(self) -> None:
        super().__init__()
        self.ids: set[int] = set()

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for argument in (*args, *(kwargs or {}).values()):
            self.ids.update(map(id, argument if isinstance(argument, list | tuple) else [argument]))
        return function(*args, **(kwargs or {}))


def predicting_state(algorithm: Algorithm) -> dict[str, Tensor]:
    """The state of each of the method's networks and buffers that a prediction touches."""
    state = algorithm.state_dict(keep_vars=True)
    # A plug-in may choose its path by the data, so one trial prediction would not show all that it needs.
    if not (algorithm.has_network and type(algorithm).__module__.startswith("seabench.")):
        return state
    device = next(algorithm.parameters()).device
    with torch.no_grad(), _TensorsUsed() as used:
        algorithm.eval()(torch.zeros(1, algorithm.problem.sensors, algorithm.problem.length, device=device))
    parts = {name.partition(".")[0] for name, tensor in state.items() if id(tensor) in used.ids}
    return {name: tensor for name, tensor in state.items() if name.partition(".")[0] in parts}


def checksum(tensors: Mapping[str, Tensor]) -> str:
    """The safetensors format has none of its own."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
