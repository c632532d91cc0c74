"""Three 1-D convolutional backbones. Each ends in a mean over time and a linear map to the global features."""

from collections.abc import Set
from itertools import pairwise

from pydantic import Field
from torch import Tensor, nn

from seabench.backbones.base import Backbone, Features, register
from seabench.backbones.noise import Dropout
from seabench.backbones.settings import BaseSettings


def _normalised(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """Convolution and BatchNorm. All padding is on the left, so no output depends on a later step."""
    return nn.Sequential(
        nn.ZeroPad1d(((kernel - 1) * dilation, 0)),
        nn.Conv1d(inputs, outputs, kernel, stride, dilation=dilation, bias=False),
        nn.BatchNorm1d(outputs),
    )


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _normalised(inputs, outputs, kernel, stride, dilation),
            nn.ReLU(),
            _normalised(outputs, outputs, kernel, dilation=dilation),
        )
        self.shortcut = nn.Identity() if (inputs, stride) == (outputs, 1) else _normalised(inputs, outputs, 1, stride)

    def forward(self, values: Tensor) -> Tensor:
        return (self.body(values) + self.shortcut(values)).relu()


class _Convolutional(Backbone):
    provides = frozenset({"batch norm"})

    class Settings(BaseSettings):
        channels: int = Field(32, ge=1, le=1024, description="channels of the first layer")
        kernel: int = Field(5, ge=1, le=255, description="kernel size (of the first layer, in resnet18)")
        features: int = Field(64, ge=1, le=4096, description="global features")
        dropout: float = Field(0.1, ge=0, lt=1, description="dropout before the global features")

    def __init__(self, sensors: int, length: int, settings: Settings) -> None:
        super().__init__(sensors, length, settings)
        layers, channels = self.layers(sensors, settings.channels, settings.kernel)
        self.width = settings.features
        self.body = nn.Sequential(*layers)
        self.project = nn.Sequential(Dropout(settings.dropout), nn.Linear(channels, self.width))

    @staticmethod
    def layers(sensors: int, channels: int, kernel: int) -> tuple[list[nn.Module], int]:
        """The layers, and how many channels the last one gives."""
        raise NotImplementedError

    @classmethod
    def activations(cls, sensors: int, length: int, settings: Settings) -> int:
        return length * (2 * sensors + 24 * settings.channels)

    def forward(self, windows: Tensor, wanted: Set[str] = frozenset()) -> Features:
        return Features(self.project(self.body(windows).mean(-1)))


@register
class Cnn(_Convolutional):
    """Three blocks of convolution, BatchNorm, ReLU and max pooling."""

    name = "cnn"

    @staticmethod
    def layers(sensors: int, channels: int, kernel: int) -> tuple[list[nn.Module], int]:
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([sensors, channels, 2 * channels, 2 * channels]):
            layers += [_normalised(inputs, outputs, kernel), nn.ReLU(), nn.MaxPool1d(2, ceil_mode=True)]
        return layers, 2 * channels


@register
class Tcn(_Convolutional):
    """Three residual blocks of causal convolutions, dilated by 1, 2 and 4."""

    name = "tcn"

    @staticmethod
    def layers(sensors: int, channels: int, kernel: int) -> tuple[list[nn.Module], int]:
        inputs = (sensors, channels, channels)
        return [_Residual(size, channels, kernel, dilation=2**depth) for depth, size in enumerate(inputs)], channels


@register
class ResNet18(_Convolutional):
    """ResNet-18 in one dimension: a strided stem and four pairs of residual blocks."""

    name = "resnet18"

    @staticmethod
    def layers(sensors: int, channels: int, kernel: int) -> tuple[list[nn.Module], int]:
        layers = [_normalised(sensors, channels, kernel, stride=2), nn.ReLU(), nn.MaxPool1d(3, 2, padding=1)]
        for inputs, outputs in pairwise([channels, channels, 2 * channels, 4 * channels, 8 * channels]):
            layers += [_Residual(inputs, outputs, 3, stride=outputs // inputs), _Residual(outputs, outputs, 3)]
        return layers, 8 * channels
