"""Small networks and training devices that several methods share."""

import copy
from itertools import chain, pairwise
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call


def mlp(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def ramp(progress: Tensor) -> Tensor:
    """2 / (1 + exp(-10 p)) - 1: from 0 to nearly 1."""
    return (5 * progress).tanh()


def reverse(values: Tensor, strength: Tensor | float) -> Tensor:
    """The identity, whose gradient is multiplied by `-strength`."""
    fixed = values.detach()
    return fixed + (fixed - values) * strength


def domain_losses(logits: Tensor) -> Tensor:
    """Each row's binary cross-entropy, where the first half of the rows is the source (1) and the rest the target."""
    source, target = logits.flatten().chunk(2)
    return F.softplus(torch.cat([-source, target]))


def without_learning(network: nn.Module, values: Tensor) -> Tensor:
    """Apply `network` so that the gradient reaches `values` but not the network's weights."""
    return functional_call(network, {name: p.detach() for name, p in network.named_parameters()}, values)


def confusion_terms(discriminator: nn.Module, features: Tensor) -> dict[str, Tensor]:
    """`domain` trains only the discriminator; `confusion`, with the labels swapped, only what made the features."""
    return {
        "domain": domain_losses(discriminator(features.detach())).mean(),
        "confusion": domain_losses(-without_learning(discriminator, features)).mean(),
    }


class Follower(nn.Module):
    """A copy of a network that takes no gradient and is always in evaluation mode: a teacher, or a frozen model."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return self

    @torch.no_grad()
    def forward(self, *inputs: Any) -> Any:
        return self.network(*inputs)

    @torch.no_grad()
    def follow(self, leader: nn.Module, rate: Tensor | float = 1.0) -> None:
        """Move the weights and statistics `rate` of the way to the leader's."""
        ours, theirs = (chain(network.parameters(), network.buffers()) for network in (self.network, leader))
        for following, leading in zip(ours, theirs, strict=True):
            if following.is_floating_point():
                following.copy_(following.lerp(leading, rate))


class Predictor(nn.Module):
    """An encoder and a head as one network, for methods that copy or perturb both."""

    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder(windows).pooled
        return features, self.head(features)


class SpectralMixer(nn.Module):
    """The lowest modes of a real FFT, with the sensors mixed by one learned complex matrix per mode."""

    def __init__(self, sensors: int, modes: int) -> None:
        super().__init__()
        self.modes = modes
        self.real, self.imaginary = (nn.Parameter(torch.randn(modes, sensors, sensors) / sensors**0.5) for _ in "ri")

    def forward(self, signals: Tensor) -> tuple[Tensor, Tensor]:
        """(n, sensors, length) -> the real and imaginary parts, each (n, sensors, modes)."""
        spectrum = torch.fft.rfft(signals, norm="ortho")[..., : self.modes].permute(2, 0, 1)
        parts = torch.cat([spectrum.real, spectrum.imag], -1)
        rows = torch.cat([self.real, self.imaginary], -1), torch.cat([-self.imaginary, self.real], -1)
        real, imaginary = (parts @ torch.cat(rows, -2)).permute(1, 2, 0).chunk(2, 1)
        return real, imaginary


def amplitude(real: Tensor, imaginary: Tensor) -> Tensor:
    return (real.square() + imaginary.square() + 1e-12).sqrt()
