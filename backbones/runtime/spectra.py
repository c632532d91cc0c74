"""Convolution as products of spectra, which needs a third of the arithmetic at a kernel of 8.

The signal is cut into overlapping tiles. Each tile's Fourier transform, and the inverse, are small real matrices. A
frequency's complex product is made from three real ones, so that everything is a real matrix product.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

SHORTEST_KERNEL = 5
LEAST_REUSE = 100
"""Multiplications for each value read or written. Below it, moving the spectra costs more than they save."""
LONGEST_TILE = 20
"""In outputs. Longer tiles overlap less, but their transforms cost more."""


def spectra_pay(weight: Tensor, length: int) -> bool:
    """Whether they beat PyTorch's own convolution on a CPU, with these weights and a signal of this length."""
    outputs, inputs, kernel = weight.shape
    reuse = kernel * inputs * outputs / (inputs + outputs)
    return kernel >= SHORTEST_KERNEL and reuse >= LEAST_REUSE and length >= 2 * kernel


def _transforms(size: int, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Three (products, size) matrices, such that `inverse.T @ ((signal @ x) * (kernel @ w))` correlates x with w.

    With X = a + ib and W = c + id, X times the conjugate of W is k1 - k3 + i(k1 + k2), where k1 = (a + b) c,
    k2 = -a (c + d) and k3 = b (c - d). The lowest and the highest frequency are real, and need one product each.
    """
    steps = torch.arange(size, dtype=torch.float64)
    angles = torch.arange(1, (size + 1) // 2, dtype=torch.float64)[:, None] * steps * (2 * math.pi / size)
    real, imaginary = angles.cos(), -angles.sin()
    ends = (torch.arange(2 - size % 2, dtype=torch.float64)[:, None] * steps * math.pi).cos()
    signal = torch.cat([ends, real + imaginary, -real, imaginary])
    kernel = torch.cat([ends, real, real + imaginary, real - imaginary])
    inverse = torch.cat([ends / 2, real + imaginary, imaginary, -real]) * (2 / size)
    return signal.to(like), kernel.to(like), inverse.to(like)


def convolved(signal: Tensor, weight: Tensor, padding: tuple[int, int], dilation: int) -> Tensor:
    """As `conv1d` with a stride of 1, but from and to (time, windows, channels). `padding` is before and after."""
    (length, windows, _), (outputs, inputs, kernel) = signal.shape, weight.shape
    overlap = kernel - 1
    result_length = length + sum(padding) - dilation * overlap
    # Under dilation, the steps form that many interleaved signals, which are convolved like further windows.
    steps = math.ceil(result_length / dilation)
    count = math.ceil(steps / max(LONGEST_TILE, 2 * overlap))
    tile = max(math.ceil(steps / count), overlap)

    padded = F.pad(signal, (0, 0, 0, 0, padding[0], (count + 1) * tile * dilation - length - padding[0]))
    pieces = padded.reshape(count + 1, tile, -1).transpose(0, 1)
    tiles = torch.cat([pieces[:, :-1], pieces[:overlap, 1:]]).flatten(1)

    of_signal, of_kernel, inverse = _transforms(tile + overlap, signal)
    signal_spectra = (of_signal @ tiles).view(len(of_signal), -1, inputs)
    kernel_spectra = (of_kernel[:, :kernel] @ weight.permute(2, 1, 0).flatten(1)).view(-1, inputs, outputs)
    results = inverse.T[:tile] @ (signal_spectra @ kernel_spectra).flatten(1)
    return results.view(tile, count, -1).transpose(0, 1).reshape(-1, windows, outputs)[:result_length]
