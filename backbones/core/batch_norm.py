"""BatchNorm that sees each domain by itself."""

from typing import Any

import torch
from torch import Tensor, nn

from seabench.backbones.core.layers import takes_fast_form, time_first, time_last


def _mean_by_domain(values: Tensor) -> Tensor:
    """Over windows and then over time, and repeated for each time: summed so, the values come from the cache."""
    return values.mean(2, keepdim=True).mean(0, keepdim=True).expand(len(values), -1, -1, -1)


class DomainBatchNorm(nn.BatchNorm1d):
    """In training, normalises the source's windows and the target's apart, as two passes through the network would.

    Both update one set of running statistics, the target last. Until `separate_domains`, it is a plain BatchNorm.
    """

    windows_per_domain: int | None = None

    def forward(self, input: Tensor) -> Tensor:
        normalise = super().forward
        if not self.training:
            return normalise(input)
        size = self.windows_per_domain or len(input)
        if takes_fast_form(self, input) and self._is_usual() and len(input) % size == 0:
            return time_last(self._all_at_once(time_first(input).unflatten(1, (-1, size))).flatten(1, 2))
        if size == len(input):
            return normalise(input)
        return torch.cat([normalise(domain) for domain in input.split(size)])

    def _is_usual(self) -> bool:
        return self.affine and self.track_running_stats and self.momentum is not None

    def _all_at_once(self, values: Tensor) -> Tensor:
        """On (time, domains, windows, channels)."""
        means = _mean_by_domain(values)
        centred = values - means
        variances = _mean_by_domain(centred.square())
        count = values.shape[0] * values.shape[2]
        running: Any = self
        for mean, variance in zip(means[0, :, 0].detach(), variances[0, :, 0].detach()):
            running.running_mean.add_(running.momentum * (mean - running.running_mean))
            running.running_var.add_(running.momentum * (variance * count / (count - 1) - running.running_var))
            running.num_batches_tracked.add_(1)
        # Stacked, the factors are computed once. Otherwise compiled code would take the root again for every value.
        factors, shifts = torch.stack([self.weight * (variances + self.eps).rsqrt(), self.bias.expand_as(means)])
        return centred * factors + shifts


def separate_domains(network: nn.Module, windows_per_domain: int) -> None:
    """Tell each `DomainBatchNorm` in `network` that its batches hold `windows_per_domain` windows of each domain."""
    for layer in network.modules():
        if isinstance(layer, DomainBatchNorm):
            layer.windows_per_domain = windows_per_domain
