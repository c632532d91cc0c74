"""BatchNorm that sees each domain by itself."""

import torch
from torch import Tensor, nn


class DomainBatchNorm(nn.BatchNorm1d):
    """In training, normalises the source's windows and the target's apart, as two passes through the network would.

    Both update one set of running statistics, the target last. Until `separate_domains`, it is a plain BatchNorm.
    """

    windows_per_domain: int | None = None

    def forward(self, input: Tensor) -> Tensor:
        normalise = super().forward
        if not self.training or self.windows_per_domain in (None, len(input)):
            return normalise(input)
        return torch.cat([normalise(domain) for domain in input.split(self.windows_per_domain)])


def separate_domains(network: nn.Module, windows_per_domain: int) -> None:
    """Tell each `DomainBatchNorm` in `network` that its batches hold `windows_per_domain` windows of each domain."""
    for layer in network.modules():
        if isinstance(layer, DomainBatchNorm):
            layer.windows_per_domain = windows_per_domain
