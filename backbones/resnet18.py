from itertools import pairwise

from torch import nn

from seabench.backbones.core.base import register
from seabench.backbones.core.convolutional import Convolutional, Residual, normalised
from seabench.backbones.core.layers import Relu


@register
class ResNet18(Convolutional):
    """ResNet-18 in one dimension: a strided stem and four pairs of residual blocks."""

    name = "resnet18"

    @staticmethod
    def layers(sensors: int, channels: int, kernel: int) -> tuple[list[nn.Module], int]:
        layers = [normalised(sensors, channels, kernel, stride=2), Relu(), nn.MaxPool1d(3, 2, padding=1)]
        for inputs, outputs in pairwise([channels, channels, 2 * channels, 4 * channels, 8 * channels]):
            layers += [Residual(inputs, outputs, 3, stride=outputs // inputs), Residual(outputs, outputs, 3)]
        return layers, 8 * channels
