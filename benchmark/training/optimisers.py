"""A stage's optimiser, and the schedule of its learning rate."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from seabench.algorithms import Part
from seabench.training.settings import Schedule, TrainingSettings

SCHEDULES: dict[Schedule, Callable[[Tensor], Tensor]] = {
    "cosine": lambda progress: (1 + torch.cos(torch.pi * progress)) / 2,
    "step": lambda progress: 0.1 ** (3 * progress).floor(),
    "inverse": lambda progress: (1 + 10 * progress) ** -0.75,  # Ganin et al., JMLR 2016
}
"""The share of the learning rate that is left, from the share of a stage's steps that are done."""


class Optimiser:
    def __init__(
        self, parts: Sequence[tuple[Part, list[Tensor]]], settings: TrainingSettings, device: str, replay: bool
    ) -> None:
        """`parts` are the stage's, each with its parameters. With `replay`, a CUDA graph will record the steps."""
        self.schedule = SCHEDULES.get(settings.schedule)
        self.first_rates = [settings.learning_rate * part.rate for part, _ in parts]
        groups: list[dict[str, Any]] = []
        for (part, parameters), rate in zip(parts, self.first_rates):
            averaging = {"momentum": part.betas[0]} if settings.optimiser == "sgd" else {"betas": part.betas}
            # A recorded step keeps the numbers that it was given, but reads a tensor afresh.
            learning_rate = torch.tensor(rate, device=device) if self.schedule else rate
            groups.append({"params": parameters, "lr": learning_rate, **averaging})

        self.inner: torch.optim.Optimizer
        if settings.optimiser == "sgd":
            self.inner = torch.optim.SGD(groups, weight_decay=settings.weight_decay, fused=True)
            # Fused SGD starts all its momenta at once, and a stage's first update may move only some parameters.
            for parameter in (parameter for _, parameters in parts for parameter in parameters):
                self.inner.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        else:
            kind = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
            self.inner = kind(groups, weight_decay=settings.weight_decay, fused=True, capturable=replay)

    def follow_schedule(self, step: Tensor, steps: range) -> None:
        """Set the learning rates for `step`, which is one of the stage's `steps`."""
        if self.schedule:
            share = self.schedule((step - steps.start) / len(steps))
            for group, first_rate in zip(self.inner.param_groups, self.first_rates):
                group["lr"].copy_(first_rate * share)

    def apply(self, parameters: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> None:
        for parameter, gradient in zip(parameters, gradients):
            # Fused optimisers pair up raw memory, so a gradient must be laid out like its parameter.
            parameter.grad = None if gradient is None else gradient.contiguous()
        self.inner.step()
        for parameter in parameters:
            parameter.grad = None  # or a later update, which must leave it alone, would apply it again
