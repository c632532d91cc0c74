from torch import nn

from seabench.backbones.core.base import register
from seabench.backbones.core.convolutional import Convolutional, Residual


@register
class Tcn(Convolutional):
    """Three residual blocks of causal convolutions, dilated by 1, 2 and 4."""

    name = "tcn"

    @staticmethod
    def layers(sensors: int, channels: int, kernel: int) -> tuple[list[nn.Module], int]:
        inputs = (sensors, channels, channels)
        return [Residual(size, channels, kernel, dilation=2**depth) for depth, size in enumerate(inputs)], channels
