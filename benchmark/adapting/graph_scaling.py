"""A `Scaler` as tensor operations, so that an exported graph takes raw windows.

A graph sees one window at a time. So it fills gaps and spikes from within the window, where reading a table can also
use the rows around it.
"""

from itertools import zip_longest

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seabench.datasets.outliers import LONGEST_SPIKE
from seabench.datasets.scaling import LIMIT, Scaler


def _last_valid_step(valid: Tensor) -> Tensor:
    """For each step, the latest valid one up to it, or -1. ONNX has no running maximum, so the reach is doubled."""
    length = valid.shape[-1]
    steps = torch.where(valid, torch.arange(length), -1)
    for reach in (2**power for power in range((length - 1).bit_length())):
        steps = steps.maximum(F.pad(steps[..., :-reach], (reach, 0), value=-1))
    return steps


def _valid_neighbours(valid: Tensor) -> tuple[Tensor, Tensor]:
    """The nearest valid steps before and after each step. They lie just outside the window where there is none."""
    return _last_valid_step(valid), valid.shape[-1] - 1 - _last_valid_step(valid.flip(-1)).flip(-1)


def interpolated(values: Tensor, valid: Tensor) -> Tensor:
    """As `fill_gaps`, along the last axis. With no valid value, all are 0."""
    length, (before, after) = values.shape[-1], _valid_neighbours(valid)
    before, after = torch.where(before < 0, after, before), torch.where(after == length, before, after)
    known = torch.where(valid, values, 0)
    first, second = (known.gather(-1, steps.clamp(0, length - 1)) for steps in (before, after))
    return first + (second - first) * (torch.arange(length) - before) / (after - before).clamp(min=1)


class GraphScaling(nn.Module):
    offsets: Tensor
    scales: Tensor
    spike_limits: Tensor
    codes: Tensor

    def __init__(self, scaler: Scaler) -> None:
        super().__init__()
        self.per_window = scaler.method == "window"
        self.register_buffer("offsets", torch.tensor(scaler.offsets, dtype=torch.float64))
        self.register_buffer("scales", torch.tensor(scaler.scales, dtype=torch.float64))
        self.register_buffer("spike_limits", torch.tensor(scaler.spike_limits)[:, None])
        # Row by row, each sensor's next code, or NaN once it has no more.
        self.register_buffer("codes", torch.tensor(list(zip_longest(*scaler.codes, fillvalue=torch.nan))))

    def forward(self, windows: Tensor, conditions: Tensor | None = None) -> Tensor:
        """`conditions` is (windows, length): each step's index among the scaler's conditions."""
        if conditions is None:
            offsets, scales = self.offsets.T, self.scales.T
        else:
            offsets, scales = self.offsets[conditions].mT, self.scales[conditions].mT
        values = (windows.double() - offsets) / scales
        valid = windows.isfinite()
        for codes in self.codes:
            valid = valid & (windows != codes[:, None])
        if len(self.spike_limits):
            ordinary = ~(values.abs() > self.spike_limits)
            before, after = _valid_neighbours(ordinary)
            valid = valid & (ordinary | (after - before - 1 > min(LONGEST_SPIKE, windows.shape[-1] - 1)))
        values = interpolated(values, valid)
        if self.per_window:
            values = values - values.mean(2, keepdim=True)
            values = values / (values.square().mean(2, keepdim=True).sqrt() + 1e-8)
        return values.float().clamp(-LIMIT, LIMIT)
