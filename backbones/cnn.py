from itertools import pairwise

from torch import nn

from seabench.backbones.core.base import register
from seabench.backbones.core.convolutional import Convolutional, normalised
from seabench.backbones.core.layers import PairMaximum, Relu


@register
class Cnn(Convolutional):
    """Three blocks of convolution, BatchNorm, ReLU and max pooling."""

    name = "cnn"

    @staticmethod
    def layers(sensors: int, channels: int, kernel: int) -> tuple[list[nn.Module], int]:
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([sensors, channels, 2 * channels, 2 * channels]):
            layers += [normalised(inputs, outputs, kernel), PairMaximum(), Relu()]
        return layers, 2 * channels
