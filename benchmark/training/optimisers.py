"""A stage's optimiser, and the schedule of its learning rate."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from seabench.algorithms import Part
from seabench.training.settings import Schedule, TrainingSettings

SCHEDULES: dict[Schedule, Callable[[Tensor], Tensor]] = {
    "cosine": lambda progress: (1 + torch.cos(torch.pi * progress)) / 2,
    "step": lambda progress: 0.1 ** (3 * progress).floor(),
    "inverse": lambda progress: (1 + 10 * progress) ** -0.75,  # Ganin et al., JMLR 2016
}
"""The share of the learning rate that is left, from the share of a stage's steps that are done."""


class _Group:
    """The parameters of one `Part`, each with what the optimiser remembers of it."""

    def __init__(self, part: Part, parameters: list[Tensor], settings: TrainingSettings, device: str) -> None:
        self.betas, self.parameters, self.first_rate = part.betas, parameters, settings.learning_rate * part.rate
        # A recorded step keeps the numbers that it was given, but reads a tensor afresh.
        self.rate: Any = self.first_rate if settings.schedule == "constant" else torch.tensor(0.0, device=device)
        self.means = [torch.zeros_like(parameter) for parameter in parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in parameters]
        self.counts = [torch.zeros((), device=device) for _ in parameters]


class Optimiser:
    """PyTorch's fused updates, called as functions: its optimiser classes import the compiler, which takes a second."""

    def __init__(
        self, parts: Sequence[tuple[Part, list[Tensor]]], settings: TrainingSettings, device: str, replay: bool
    ) -> None:
        """`parts` are the stage's, each with its parameters. With `replay`, a CUDA graph will record the steps."""
        self.settings, self.replay = settings, replay
        self.groups = [_Group(part, parameters, settings, device) for part, parameters in parts]

    def follow_schedule(self, step: Tensor, steps: range) -> None:
        """Set the learning rates for `step`, which is one of the stage's `steps`."""
        if schedule := SCHEDULES.get(self.settings.schedule):
            share = schedule((step - steps.start) / len(steps))
            for group in self.groups:
                group.rate.copy_(group.first_rate * share)

    def apply(self, parameters: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> None:
        """Move those of `parameters` that have a gradient."""
        # Fused updates pair up raw memory, so a gradient must be laid out like its parameter.
        given = {id(each): pull.contiguous() for each, pull in zip(parameters, gradients) if pull is not None}
        for group in self.groups:
            rows = zip(group.parameters, group.means, group.squares, group.counts)
            if moving := [(each, given[id(each)], *state) for each, *state in rows if id(each) in given]:
                with torch.no_grad():
                    self._update(group, *map(list, zip(*moving)))

    def _update(self, group: _Group, *columns: list[Any]) -> None:
        parameters, gradients, means, squares, counts = columns
        kind, (beta1, beta2) = self.settings.optimiser, group.betas
        usual: Any = {"lr": group.rate, "weight_decay": self.settings.weight_decay, "fused": True, "maximize": False}
        if kind == "sgd":
            sgd(parameters, gradients, means, momentum=beta1, dampening=0, nesterov=False, **usual)
            return
        usual |= {"capturable": self.replay, "decoupled_weight_decay": kind == "adamw", "amsgrad": False}
        adam(parameters, gradients, means, squares, [], counts, beta1=beta1, beta2=beta2, eps=1e-8, **usual)
