import torch
from torch import Tensor, nn

from seabench.algorithms.core.base import TrainingData, register
from seabench.algorithms.source import Source


@register
class AdaBn(Source):
    """Trains on the source, then gives each BatchNorm layer the target's exact statistics."""

    name = "AdaBN"
    paper = "Li et al., arXiv 1603.04779"
    needs = frozenset({"batch norm"})
    uses_target = True

    def finish(self, data: TrainingData) -> None:
        # First layer first: each layer's input depends on the statistics of those before it.
        for layer in self.encoder.modules():
            if isinstance(layer, nn.BatchNorm1d) and layer.running_mean is not None and layer.running_var is not None:
                count, total, squares = self.input_sums(layer, data)
                layer.running_mean.copy_(total / count)
                layer.running_var.copy_((squares / count - (total / count).square()).clamp(min=0))

    def input_sums(self, layer: nn.Module, data: TrainingData) -> Tensor:
        sums = []

        def record(_: nn.Module, inputs: tuple[Tensor]) -> None:
            values = inputs[0].transpose(0, 1).flatten(1).double()
            sums.append(torch.stack([torch.ones_like(values).sum(1), values.sum(1), values.square().sum(1)]))

        with layer.register_forward_pre_hook(record):
            for windows in data.target():
                self.encoder(windows)
        return torch.stack(sums).sum(0)
