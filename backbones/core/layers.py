"""PyTorch's 1-d layers, each with a faster form for training on a CPU. Weights and results are the same.

The faster forms keep the shape (windows, channels, time), but lay it out with time first and channels last in memory.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from seabench.backbones.runtime.compiling import maximum, relu
from seabench.backbones.runtime.spectra import convolved, spectra_pay


def time_first(values: Tensor) -> Tensor:
    return values.permute(2, 0, 1)


def time_last(values: Tensor) -> Tensor:
    return values.permute(1, 2, 0)


def takes_fast_form(layer: nn.Module, values: Tensor) -> bool:
    """For a layer that follows a convolution: whether that one has laid out its results for it."""
    return layer.training and values.is_cpu and values.ndim == 3 and time_first(values).is_contiguous()


class Convolution(nn.Conv1d):
    """Without a bias, as BatchNorm follows. `margins` are the zeros before and after the signal."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, margins: tuple[int, int], stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, dilation=dilation, bias=False)
        self.margins = margins

    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.is_cpu:
            signal = time_first(input)
            if self.stride == (1,) and spectra_pay(self.weight, len(signal)):
                return time_last(convolved(signal, self.weight, self.margins, self.dilation[0]))
            if torch.compiler.is_compiling():
                return time_last(self._as_one_product(F.pad(signal, (0, 0, 0, 0, *self.margins))))
        return super().forward(F.pad(input, self.margins))

    def _as_one_product(self, signal: Tensor) -> Tensor:
        """Each output's inputs stand side by side. This keeps time first for the layers that follow."""
        [kernel], [stride], [dilation] = self.kernel_size, self.stride, self.dilation
        starts = len(signal) - dilation * (kernel - 1)
        inputs = torch.cat([signal[tap * dilation :][:starts:stride] for tap in range(kernel)], -1)
        return inputs @ self.weight.permute(2, 1, 0).flatten(0, 1)


class Relu(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return relu(values)


class PairMaximum(nn.MaxPool1d):
    """Max pooling by 2. A last step without a partner is kept, and with `padding=1` so is the first."""

    def __init__(self, padding: int = 0) -> None:
        super().__init__(2, padding=padding, ceil_mode=True)
        self.lead = padding

    def forward(self, input: Tensor) -> Tensor:
        if not takes_fast_form(self, input):
            return super().forward(input)
        steps = time_first(input)
        first, paired, last = steps.split([self.lead, (len(steps) - self.lead) // 2 * 2, (len(steps) - self.lead) % 2])
        earlier, later = paired.unflatten(0, (-1, 2)).unbind(1)
        return time_last(torch.cat([first, maximum(earlier, later), last]))
