"""LSTM and GRU layers over (steps, rows, inputs). Unlike PyTorch's own, they compile and work under `vmap`."""

from typing import Any

import torch
from torch import Tensor, nn

from seabench.backbones.noise import in_a_stack

MOST_UNROLLED = 16
"""Compiling unrolls a sequence, and so takes longer with every step."""


def _tanh(values: Tensor) -> Tensor:
    return 2 * torch.sigmoid(2 * values) - 1  # PyTorch's tanh is several times slower on the CPU


class _Recurrent(nn.Module):
    gates: int

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.from_input = nn.Linear(inputs, self.gates * hidden)
        self.from_state = nn.Linear(hidden, self.gates * hidden, bias=False)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -(hidden**-0.5), hidden**-0.5)


class Lstm(_Recurrent):
    gates = 4

    def forward(self, sequence: Tensor) -> Tensor:
        possible = sequence.is_cpu and not (torch.compiler.is_compiling() or in_a_stack())
        pays = len(sequence) > (1 if self.training else MOST_UNROLLED)
        return self._in_one_call(sequence) if possible and pays else self._step_by_step(sequence)

    def _in_one_call(self, sequence: Tensor) -> Tensor:
        """PyTorch's own, which is faster than a loop in Python."""
        bias, start = self.from_input.bias, sequence.new_zeros(1, sequence.shape[1], self.hidden)
        weights = [self.from_input.weight, self.from_state.weight, bias, torch.zeros_like(bias)]
        plain: Any = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "bidirectional": False, "batch_first": False}
        return torch.lstm(sequence, (start, start), weights, train=torch.is_grad_enabled(), **plain)[0]

    def _step_by_step(self, sequence: Tensor) -> Tensor:
        weights = torch.cat([self.from_input.weight, self.from_state.weight], 1)
        states: list[Tensor] = []
        cell: Tensor | None = None
        for values in sequence.unbind(0):
            gates = torch.cat([values, states[-1]], 1) @ weights.T if states else values @ self.from_input.weight.T
            admit, keep, candidate, show = (gates + self.from_input.bias).chunk(4, 1)
            new = admit.sigmoid() * _tanh(candidate)
            cell = new if cell is None else keep.sigmoid() * cell + new
            states.append(show.sigmoid() * _tanh(cell))
        return torch.stack(states)


class Gru(_Recurrent):
    gates = 3

    def forward(self, sequence: Tensor) -> Tensor:
        states = [sequence.new_zeros(sequence.shape[1], self.hidden)]
        for values in self.from_input(sequence).unbind(0):
            reset, keep, candidate = values.chunk(3, 1)
            old_reset, old_keep, old_candidate = self.from_state(states[-1]).chunk(3, 1)
            new = _tanh(candidate + (reset + old_reset).sigmoid() * old_candidate)
            states.append(new + (keep + old_keep).sigmoid() * (states[-1] - new))
        return torch.stack(states[1:])
